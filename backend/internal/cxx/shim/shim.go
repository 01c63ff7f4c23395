// Package shim runs HIP and Metal source on the CPU, for tests. It compiles the source
// with g++ against models of AMD's builtins and of metal_stdlib, and runs each thread of
// a block as a fibre. That proves a kernel's logic, and nothing about a vendor's compiler.
// Nothing checks a kernel's accesses to buffers, so a wild one can crash the process.
//
// A test double in C includes shim.h and links libshim.so, both from the folder that
// [Require] returns and testdata/build.sh prints. One in Go calls [Compile].
package shim

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// Require returns the folder that holds libshim.so and shim.h, which it builds if need
// be. It skips the test unless this is Linux, with g++ and shared libraries.
func Require(t testing.TB) (dir string) {
	t.Helper()
	if runtime.GOOS != "linux" || dynlib.Unavailable() != nil {
		t.Skip("the shim is a shared library for Linux")
	}
	testenv.Tool(t, "g++")
	sources := filepath.Join(testenv.Root(t), "backend", "internal", "cxx", "shim", "testdata")
	if _, err := os.ReadDir(sources); err != nil { // so that a change to them reruns the test
		t.Fatal(err)
	}
	var log strings.Builder
	build := exec.Command("sh", filepath.Join(sources, "build.sh"))
	build.Stderr = &log
	out, err := build.Output()
	if err != nil {
		t.Fatalf("building the shim: %v\n%s", err, &log)
	}
	return strings.TrimSpace(string(out))
}
