// Package shim runs HIP and Metal source on the CPU, for tests. It compiles the source
// with g++ against models of AMD's builtins and of metal_stdlib, and runs each thread of
// a block as a fibre. That proves a kernel's logic, and nothing about a vendor's compiler.
// Nothing checks a kernel's accesses to buffers, so a wild one can crash the process.
//
// A test double in C includes shim.h and links libshim.so, both from the folder that
// [Build] returns or that testdata/build.sh fills. One in Go calls [Compile].
package shim

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

//go:embed testdata
var sources embed.FS

// Require is [Build] for a test, which it skips unless this is Linux, with g++ and shared libraries.
func Require(t testing.TB) (dir string) {
	t.Helper()
	if runtime.GOOS != "linux" || dynlib.Unavailable() != nil {
		t.Skip("the shim is a shared library for Linux")
	}
	testenv.Tool(t, "g++")
	dir, err := Build()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Build returns the folder that holds libshim.so and shim.h. It is in the user's
// cache, and is built once for each version of the sources.
func Build() (dir string, err error) { return built() }

var built = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	dir := filepath.Join(cache, "oxicuda-shim", version())
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := buildInto(dir); err != nil {
		return "", fmt.Errorf("building the shim: %w", err)
	}
	return dir, nil
})

func version() string {
	sum := sha256.New()
	names, _ := fs.Glob(sources, "testdata/*") // the pattern is well formed
	for _, name := range names {
		text, _ := sources.ReadFile(name) // it was just listed
		sum.Write(text)
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// buildInto makes dir appear whole, since other processes may be doing the same.
func buildInto(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), "build")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.CopyFS(work, sources); err != nil {
		return err
	}
	out := filepath.Join(work, "out")
	if log, err := exec.Command("sh", filepath.Join(work, "testdata", "build.sh"), out).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, log)
	}
	if err := os.Rename(out, dir); err != nil && !os.IsExist(err) {
		return err
	}
	return nil
}
