// Package hiprtctest gives tests the real hiprtc that `make tools` installs.
package hiprtctest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/hiprtc"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// Folder returns where ROCm's libraries are. It skips the test if they are missing.
func Folder(t testing.TB) string {
	t.Helper()
	if err := dynlib.Unavailable(); err != nil {
		t.Skip(err)
	}
	return filepath.Join(testenv.Header(t, "amd_comgr/amd_comgr.h"), "..", "..", "..", "lib")
}

// Compiler loads the compiler.
func Compiler(t testing.TB) *hiprtc.Compiler {
	t.Helper()
	open := func(name string) *dynlib.Library {
		lib, err := dynlib.Open(filepath.Join(Folder(t), name))
		require.NoError(t, err)
		return lib
	}
	c, err := hiprtc.New(open("libhiprtc.so"), open("libamd_comgr.so"))
	require.NoError(t, err)
	return c
}
