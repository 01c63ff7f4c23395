// Package testenv finds the outside programs and files that tests use.
//
// A test whose tool is missing skips and names it, unless
// OXICUDA_REQUIRE_TOOLS is set, as it is in CI: then it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Root returns the folder that holds go.work, at or above the working directory.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.work")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			missing(t, "the project's checkout")
		}
		dir = parent
	}
}

// Tool returns the path of a program that `make tools` installed, or else of
// one on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	if path, ok := installed(t, "*", filepath.Join("bin", name)); ok {
		return path
	}
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, name)
	}
	return path
}

// Header returns the path of a C header that `make tools` installed.
func Header(t testing.TB, name string) string {
	t.Helper()
	for _, dir := range []string{"include", "targets/*/include"} {
		if path, ok := installed(t, "*", filepath.Join(dir, name)); ok {
			return path
		}
	}
	missing(t, name)
	return ""
}

func installed(t testing.TB, tool, pattern string) (string, bool) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(Root(t), ".tools", tool, pattern))
	if err != nil || len(paths) == 0 {
		return "", false
	}
	return paths[0], true
}

func missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("OXICUDA_REQUIRE_TOOLS") != "" {
		t.Fatalf("%s is missing; run `make tools`", what)
	}
	t.Skipf("%s is missing; `make tools` installs what tests use", what)
}

// Path returns the path of a file or folder that `make tools` installed for one tool.
func Path(t testing.TB, tool, pattern string) string {
	t.Helper()
	return file(t, tool, pattern)
}
