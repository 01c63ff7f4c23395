package spirv_test

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func TestArgumentsSpillOnlyWhenTheyMust(t *testing.T) {
	// Each buffer takes 12 bytes, the base 4, and the spill's address 8.
	for buffers, want := range map[int][2]int{10: {124, 0}, 11: {128, 16}, 40: {128, 364}} {
		p := write(t, manyBuffers(buffers), ir.Variant{}, minimal)
		assert.Equal(t, want, [2]int{p.PushBytes, p.SpillBytes}, "%d buffers", buffers)
	}
	assert.Zero(t, write(t, manyBuffers(21), ir.Variant{}, generous).SpillBytes)
	assert.Zero(t, write(t, build("unused", func(s *sketch) { s.scalar(ir.U32) }), ir.Variant{}, minimal).PushBytes)
}

func TestPutArgs(t *testing.T) {
	const buffers = 11
	p, l := write(t, manyBuffers(buffers), ir.Variant{}, minimal), &hal.Launch{}
	for i := range buffers {
		l.Args = append(l.Args, hal.Arg{Bits: uint64(i), Span: hal.Span{Offset: 100 + i, Size: 4 * i}})
	}
	d := kernarg.Dispatch{Launch: l, Base: [3]int{6, 7, 8}, Spill: 2<<32 | 1, Address: func(s hal.Span) uint64 { return 9<<32 | uint64(s.Offset) }}
	data := make([]byte, p.PushBytes+p.SpillBytes)
	assert.Zero(t, testing.AllocsPerRun(1, func() { p.PutArgs(data[:p.PushBytes], data[p.PushBytes:], d) }))

	words := make([]uint32, len(data)/4)
	_, err := binary.Decode(data, binary.LittleEndian, words)
	require.NoError(t, err)
	assert.Equal(t, []uint32{1, 2, 7, 0, 0, 0, 101, 9, 1}, words[:9], "the spill, the base, an empty buffer and the next")
	assert.Equal(t, []uint32{9, 110, 9, 10}, words[p.PushBytes/4:])
}

func TestConstants(t *testing.T) {
	l := &hal.Launch{Block: [3]int{8, 4, 2}, Shared: 36}
	assert.Zero(t, write(t, control(l.Block, ir.GridDim), ir.Variant{}, minimal).Constants(l))

	vectors := build("vectors", func(s *sketch) { s.keep(s.load(s.array(ir.Shared, ir.F16, 0), s.scalar(ir.Index), 8)...) })
	p := write(t, vectors, ir.Variant{}, minimal)
	assert.Equal(t, spirv.Constants{8, 4, 2, 64, 18, 3}, p.Constants(l))
	l.Shared = 0
	assert.Equal(t, spirv.Constants{8, 4, 2, 64, 0, 1}, p.Constants(l), "no array is empty")
}
