// Package hiptest builds a stand-in for ROCm's libraries, whose GPUs compute on the CPU.
package hiptest

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx/shim"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// The stand-in's GPUs.
const (
	GFX942 = iota
	GFX1100
	GFX1201
	GFX90A
	GFX1030
	Unknown // to the compiler
)

// Source returns the path of one of the stand-in's files.
func Source(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(testenv.Root(t), "backend", "rocm", "internal", "hiptest", "testdata", name)
}

// Build returns the path of a new copy of the library, which has a state of its own.
func Build(t testing.TB) string {
	t.Helper()
	if runtime.GOOS != "linux" || dynlib.Unavailable() != nil {
		t.Skip("the stand-in for HIP needs Linux, and a build that loads libraries")
	}
	dir := shim.Require(t)
	return testenv.CompileC(t, Source(t, "software.c"), Source(t, "common.c"),
		"-shared", "-fPIC", "-pthread", "-Wall", "-Werror", "-Wl,-Bsymbolic", "-I", dir, "-L", dir, "-lshim", "-Wl,-rpath,"+dir)
}
