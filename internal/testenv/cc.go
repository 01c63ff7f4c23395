package testenv

import (
	"os/exec"
	"path/filepath"
	"testing"
)

// CompileC compiles a C file with the given flags, and returns the path of the
// result, which lasts as long as the test.
func CompileC(t testing.TB, source string, flags ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "out")
	args := append([]string{"-o", out, source}, flags...)
	if log, err := exec.Command(Tool(t, "cc"), args...).CombinedOutput(); err != nil {
		t.Fatalf("compiling %s: %v\n%s", source, err, log)
	}
	return out
}
