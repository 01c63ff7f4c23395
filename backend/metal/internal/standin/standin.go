// Package standin builds and controls a library that stands in for Metal in tests.
// It proves the back end's logic and its messages, and nothing about Apple's code.
package standin

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx/shim"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

const libraryVariable = "OXICUDA_LIBMETAL"

// Library is a loaded stand-in. The names of its variables are at the top of metal.c.
type Library struct{ get, set dynlib.Func }

// Use points this process at a stand-in, or skips the test where there can be none. It
// builds one unless OXICUDA_LIBMETAL names it. That stays loaded, so it is never undone.
func Use(t testing.TB) *Library {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" || dynlib.Unavailable() != nil {
		t.Skip("the stand-in for Metal needs linux/amd64, and a build that can load libraries")
	}
	if os.Getenv(libraryVariable) == "" {
		if err := os.Setenv(libraryVariable, build(t)); err != nil { //nolint:usetesting // it must outlast the test
			t.Fatal(err)
		}
	}
	lib, err := dynlib.Open(os.Getenv(libraryVariable))
	if err != nil {
		t.Fatalf("loading the stand-in: %v", err)
	}
	return &Library{lib.Func("standin_get"), lib.Func("standin_set")}
}

func build(t testing.TB) (path string) {
	t.Helper()
	script := filepath.Join(testenv.Root(t), "backend", "metal", "internal", "standin", "testdata", "build.sh")
	path = filepath.Join(t.TempDir(), "libmetal.so")
	if log, err := exec.Command("sh", script, shim.Require(t), path).CombinedOutput(); err != nil {
		t.Fatalf("building the stand-in: %v\n%s", err, log)
	}
	return path
}

// Get reads a variable.
func (l *Library) Get(name string) int { return int(l.get.Call(dynlib.String(name))) }

// Set changes a variable until the test ends.
func (l *Library) Set(t testing.TB, name string, value int) {
	set := func(value int) { l.set.Call(dynlib.String(name), dynlib.Int(value)) }
	old := l.Get(name)
	t.Cleanup(func() { set(old) })
	set(value)
}
