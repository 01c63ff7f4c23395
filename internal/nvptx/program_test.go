package nvptx

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Package ptx tests the instructions, as its builder makes them far more easily.

func TestParameters(t *testing.T) {
	k := &ir.Kernel{Name: "2×2", Body: new(ir.Block), Params: []*ir.Param{
		{Type: ir.Bool, Value: &ir.Value{Type: ir.Bool}},
		{Type: ir.Index, Value: &ir.Value{Type: ir.Index}},
		{Kind: ir.BufferParam, Type: ir.F16, Array: &ir.Array{Elem: ir.F16}},
		{Kind: ir.TensorParam, Type: ir.F16, Array: &ir.Array{Elem: ir.F16}},
	}}
	for width, v := range map[int]ir.Variant{4: {}, 8: {Wide: true}} {
		p, err := Print(k, v, archs[len(archs)-1])
		require.NoError(t, err)
		assert.Equal(t, "k_2_2", p.Entry)
		assert.Equal(t, []Param{{0, Bits, 1}, {1, Bits, width}, {2, Address, 8}, {2, Bits, width}, {3, TensorMap, 128}}, p.Params)
	}
}

func TestSharedArraysBecomeDynamic(t *testing.T) {
	for _, c := range []struct {
		lengths []int
		want    int
	}{{[]int{48 << 10}, 0}, {[]int{48 << 10, 1}, 48<<10 + 1}, {[]int{0, 5}, 16}} {
		k := &ir.Kernel{Body: new(ir.Block)}
		for _, n := range c.lengths {
			k.Arrays = append(k.Arrays, &ir.Array{Space: ir.Shared, Elem: ir.U8, Len: n, Align: 16})
		}
		p, err := Print(k, ir.Variant{}, archs[0])
		require.NoError(t, err)
		assert.Equal(t, c.want, p.DynamicShared, "%v", c.lengths)
	}
}
