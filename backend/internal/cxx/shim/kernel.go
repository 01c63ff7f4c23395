package shim

import (
	"bytes"
	"errors"
	"path/filepath"
	"sync"
	"testing"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

const logBytes = 4096

// Kernel is compiled source. It lasts as long as the process, and any goroutine may run it.
type Kernel struct {
	handle uintptr
	run    dynlib.Func
}

// Compile compiles the kernel called entry for a target such as "gfx90a" or "metal3.1".
// The error holds the compiler's words.
func Compile(t testing.TB, target, source, entry string) (*Kernel, error) {
	t.Helper()
	lib, err := dynlib.Open(filepath.Join(Require(t), "libshim.so"))
	if err != nil {
		return nil, err
	}
	log := new([logBytes]byte)
	handle := lib.Func("shim_compile").Call(dynlib.String(target), dynlib.String(source), dynlib.String(entry), dynlib.Ptr(log), dynlib.Int(logBytes))
	if handle == 0 {
		return nil, failure(log)
	}
	return &Kernel{handle, lib.Func("shim_run")}, nil
}

// Launch is one run of a kernel.
type Launch struct {
	Grid, Block [3]int
	Shared      int    // bytes of HIP's dynamic shared memory, or of Metal's threadgroup memory 0
	Args        []byte // HIP's one argument, or Metal's buffer 0; addresses in it are the host's
}

// call is shim_launch, and room for an error.
type call struct {
	grid, block      [3]uint32
	shared, argBytes uint32
	args             *byte
	log              [logBytes]byte
}

var calls = sync.Pool{New: func() any { return new(call) }}

// Run runs a launch to its end. It fails if the launch does not fit the kernel, or if
// the kernel traps, deadlocks, reads a lane that is not there or writes past its shared memory.
func (k *Kernel) Run(l Launch) error {
	c := calls.Get().(*call)
	defer calls.Put(c)
	for i := range 3 {
		c.grid[i], c.block[i] = uint32(l.Grid[i]), uint32(l.Block[i])
	}
	c.shared, c.argBytes, c.args = uint32(l.Shared), uint32(len(l.Args)), unsafe.SliceData(l.Args)
	if int32(k.run.Call(dynlib.Int(k.handle), dynlib.Ptr(c), dynlib.Ptr(&c.log), dynlib.Int(logBytes))) != 0 {
		return failure(&c.log)
	}
	return nil
}

func failure(log *[logBytes]byte) error {
	text, _, _ := bytes.Cut(log[:], []byte{0})
	return errors.New(string(text))
}
