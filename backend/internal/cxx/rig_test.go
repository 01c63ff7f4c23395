package cxx_test

import (
	"os"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx"
	"github.com/oxicuda-go/oxicuda/backend/internal/cxx/shim"
	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/internal/bridge"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// targets has a target for each matrix unit, by the shim's name for it.
var targets = map[string]cxx.Target{
	"gfx90a":   cxx.AMD("gfx90a", 64),
	"gfx1100":  cxx.AMD("gfx1100", 32),
	"gfx1201":  cxx.AMD("gfx1201", 32),
	"metal3.2": {Dialect: cxx.Metal, SubgroupSize: 32, Unit: cxx.Simdgroup, Version: 32},
}

// dialects names a target for each dialect, and for each size of subgroup.
var dialects = []string{"gfx90a", "metal3.2"}

func build(t *testing.T, name string, body any) *ir.Kernel {
	t.Helper()
	k, err := bridge.KernelIR(ptx.Define(name, body))
	require.NoError(t, err)
	return k
}

// device runs kernels for one target, through the shim.
type device struct {
	*testing.T
	name   string
	target cxx.Target
}

func on(t *testing.T, names []string, test func(device)) {
	t.Helper()
	shim.Require(t)
	for _, name := range names {
		t.Run(name, func(t *testing.T) { test(device{t, name, targets[name]}) })
	}
}

// buffer passes a slice. The span's offset is its address.
func buffer[T any](data []T) hal.Arg {
	first := unsafe.SliceData(data)
	span := hal.Span{Offset: int(uintptr(unsafe.Pointer(first))), Size: len(data) * int(unsafe.Sizeof(*first))}
	return hal.Arg{Bits: uint64(len(data)), Span: span}
}

// pinned copies a slice to memory that stays where it is during the test.
func pinned[T any](t *testing.T, data []T) []T {
	t.Helper()
	var pin runtime.Pinner
	data = slices.Clone(data)
	pin.Pin(&data[0])
	t.Cleanup(pin.Unpin)
	return data
}

func oneBlock(threads int, args ...hal.Arg) kernarg.Dispatch {
	return kernarg.Dispatch{Launch: &hal.Launch{Grid: [3]int{1, 1, 1}, Block: [3]int{threads, 1, 1}, Args: args}}
}

func (d device) run(k *ir.Kernel, dispatch kernarg.Dispatch) {
	d.Helper()
	p, err := cxx.Print(k, ir.Variant{}, &d.target)
	require.NoError(d, err)
	compiled, err := shim.Compile(d, d.name, p.Source, cxx.Entry)
	require.NoError(d, err)
	l, args := dispatch.Launch, make([]byte, p.ArgBytes)
	dispatch.Address = func(s hal.Span) uint64 { return uint64(s.Offset) }
	p.PutArgs(args, dispatch)
	require.NoError(d, compiled.Run(shim.Launch{Grid: l.Grid, Block: l.Block, Shared: p.SharedBytes(l), Args: args}))
}

// slow skips a test that scripts/test-devices.sh runs.
func slow(t *testing.T) {
	t.Helper()
	if os.Getenv("OXICUDA_TEST_CXX") == "" {
		t.Skip("it compiles for seconds; set OXICUDA_TEST_CXX=1")
	}
}
