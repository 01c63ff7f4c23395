//go:build (linux || darwin) && !nodynlib

package dynlib

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

func TestCalls(t *testing.T) {
	require.NoError(t, Unavailable())
	lib, err := Open(testenv.CompileC(t, "testdata/lib.c", "-shared", "-fPIC", "-pthread"))
	require.NoError(t, err)
	assert.Zero(t, lib.Func("absent"))

	digits, measure := lib.Func("digits"), lib.Func("measure")
	assert.Equal(t, uintptr(1234567890), digits.Call(Int(1), Int(2), Int(3), Int(4), Int(5), Int(6), Int(7), Int(8), Int(9), Int(0)))

	var length int32
	text := String("héllo")
	assert.Zero(t, testing.AllocsPerRun(100, func() { measure.Call(text, Ptr(&length)) }))
	assert.Equal(t, int32(6), length)

	got := make(chan uintptr, 1)
	lib.Func("on_new_thread").Call(Int(NewCallback(func(arg uintptr) { got <- arg })), Int(42))
	assert.Equal(t, uintptr(42), <-got)
}

func TestOpenSaysWhy(t *testing.T) {
	_, err := Open(filepath.Join(t.TempDir(), "absent.so"))
	assert.Regexp(t, "(?i)no such file", err)
}

func BenchmarkCall(b *testing.B) {
	lib, err := Open(testenv.CompileC(b, "testdata/lib.c", "-shared", "-fPIC", "-pthread"))
	require.NoError(b, err)
	digits, n := lib.Func("digits"), Int(1)
	for b.Loop() {
		digits.Call(n, n, n, n, n, n, n, n, n, n)
	}
}
