package wgsl_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/wgsl"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

var (
	target = wgsl.Target{Subgroups: true, MaxBindings: 3, MaxShared: 1024}
	layout = wgsl.Layout{Block: row(64)}
)

func text(t *testing.T, body any) string {
	t.Helper()
	p, err := wgsl.Print(build(t, body), ir.Variant{}, target, layout)
	require.NoError(t, err)
	return p.Text
}

func saxpy(k *ptx.Builder, a ptx.Val[float32], x ptx.In[float32], y ptx.InOut[float32]) {
	for i := range k.GridStride(y.Len()) {
		y.Set(i, a.Mul(x.At(i)).Add(y.At(i)))
	}
}

func TestText(t *testing.T) {
	assert.Equal(t, `// TestText

struct Args {
	first_block: vec4<i32>,
	grid: vec4<i32>,
	@size(8) arg0: f32,
	len1: i32,
	offset1: i32,
	len2: i32,
	offset2: i32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> buffer1: array<f32>;
@group(0) @binding(2) var<storage, read_write> buffer2: array<f32>;

@compute @workgroup_size(64, 1, 1)
fn main(
	@builtin(workgroup_id) block: vec3<u32>,
	@builtin(local_invocation_id) thread: vec3<u32>,
) {
	let v1 = args.len2;
	let v2 = args.first_block.x + i32(block.x);
	let v3 = i32(thread.x);
	let v4 = v2 * 64i;
	let v5 = v4 + v3;
	let v6 = args.grid.x;
	let v7 = v6 * 64i;
	var x8 = v5;
	loop {
		let v9 = x8;
		let v10 = v9 < v1;
		let v11 = !v10;
		if v11 {
			break;
		}
		let v12 = x8;
		let v13 = args.offset1 + v12;
		let v14 = buffer1[v13];
		let v15 = args.arg0 * v14;
		let v16 = args.offset2 + v12;
		let v17 = buffer2[v16];
		let v18 = v15 + v17;
		buffer2[v16] = v18;
		let v19 = v12 + v7;
		x8 = v19;
	}
}
`, text(t, saxpy))
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "100%d */ \n}\r\u2028\u0085\x00 fn é("
	k := ir.Clone(build(t, func(k *ptx.Builder) { k.Comment(hostile) }))
	k.Name = hostile
	p, err := wgsl.Print(k, ir.Variant{}, target, layout)
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(p.Text, `// 100%d */ \n}\r\u2028\u0085\x00 fn \u00e9(`+"\n"))
}

func TestRefusals(t *testing.T) {
	for want, body := range map[string]any{
		"float64":         func(*ptx.Builder, ptx.In[float64]) {},
		"int64":           func(*ptx.Builder, ptx.Val[uint64]) {},
		"memory-ordering": func(k *ptx.Builder) { k.Fence() },
		"subgroups":       func(k *ptx.Builder) { k.SubgroupBarrier() },
	} {
		_, err := wgsl.Print(build(t, body), ir.Variant{}, wgsl.Target{}, layout)
		require.ErrorIs(t, err, hal.ErrUnsupported)
		assert.ErrorContains(t, err, want)
	}
	_, err := wgsl.Print(build(t, saxpy), ir.Variant{Wide: true}, target, layout)
	require.ErrorContains(t, err, "int64")

	_, err = wgsl.Print(build(t, mirror[uint8](1)), ir.Variant{}, target, wgsl.Layout{Block: row(1), Shared: 1025})
	require.ErrorIs(t, err, hal.ErrLimit)
	assert.ErrorContains(t, err, "1040 bytes")
}

func TestWholeWordsAreStoredPlainly(t *testing.T) {
	vectors := text(t, mirror[dtype.BFloat16](8))
	assert.Contains(t, vectors, "array<vec4<u32>>")
	assert.NotContains(t, vectors, "atomic")
	assert.NotContains(t, vectors, "extractBits")
	assert.NotContains(t, vectors, "storageBarrier")
	assert.Contains(t, text(t, mirror[dtype.BFloat16](1)), "atomicAnd")
}

func TestBarrierCoversStorage(t *testing.T) {
	assert.Contains(t, text(t, func(k *ptx.Builder, x ptx.InOut[int32]) {
		for i := range k.Range(x.Len()) {
			k.Barrier()
			x.Set(i, x.At(k.ThreadIdx().X))
		}
	}), "storageBarrier();")
}

func TestOnlyDoubtfulLoopsVote(t *testing.T) {
	loop := func(n func(*ptx.Builder, ptx.In[int32], ptx.InOut[int32]) ptx.Val[int32]) string {
		return text(t, func(k *ptx.Builder, in ptx.In[int32], out ptx.InOut[int32]) {
			for range k.Range(ptx.Convert[int](n(k, in, out))) {
				k.If(k.ThreadIdx().X.EqC(0), func() { out.Set(k.Int(1), in.At(k.Int(0))) })
				k.Barrier()
			}
			k.If(k.ThreadIdx().X.EqC(0), k.Return)
		})
	}
	assert.NotContains(t, loop(func(k *ptx.Builder, in ptx.In[int32], _ ptx.InOut[int32]) ptx.Val[int32] {
		return in.At(k.BlockIdx().X)
	}), "block_any")
	assert.Contains(t, loop(func(k *ptx.Builder, _ ptx.In[int32], out ptx.InOut[int32]) ptx.Val[int32] { return out.At(k.Int(0)) }), "block_any")
}

func TestSubgroupDirective(t *testing.T) {
	k := build(t, func(k *ptx.Builder, x ptx.Out[int32]) { x.Set(k.Lane(), ptx.Const[int32](k, 1)) })
	for _, naga := range []bool{false, true} {
		p, err := wgsl.Print(k, ir.Variant{}, wgsl.Target{Subgroups: true, Naga: naga}, layout)
		require.NoError(t, err)
		assert.Equal(t, !naga, strings.Contains(p.Text, "enable subgroups;"))
	}
}

// allocation is memory that is told apart by its number. Zero stands for none.
type allocation int

func (allocation) Close() error { return nil }

func fourBuffers(*ptx.Builder, ptx.In[uint8], ptx.Val[int8], ptx.In[float32], ptx.In[int16], ptx.Out[int32]) {
}

// launchOn passes fourBuffers 8 bytes at offset 1000 of each allocation.
func launchOn(a, b, c, out allocation) *hal.Launch {
	l := &hal.Launch{Grid: [3]int{70000, 2, 3}, Block: row(1)}
	for i, m := range []allocation{a, 0, b, c, out} {
		if l.Args = append(l.Args, hal.Arg{Bits: uint64(10 + i)}); m != 0 {
			l.Args[i].Span = hal.Span{Memory: m, Offset: 1000, Size: 8}
		}
	}
	return l
}

func plan(t *testing.T, l *hal.Launch) *wgsl.Program {
	t.Helper()
	k := build(t, fourBuffers)
	planned, err := target.Layout(k, l)
	require.NoError(t, err)
	p, err := wgsl.Print(k, ir.Variant{}, target, planned)
	require.NoError(t, err)
	return p
}

func TestBindings(t *testing.T) {
	read := func(params ...int) wgsl.Binding { return wgsl.Binding{Params: params} }
	write := func(params ...int) wgsl.Binding { return wgsl.Binding{Params: params, Writable: true} }
	assert.Equal(t, []wgsl.Binding{write(0, 4), read(2), read(3)}, plan(t, launchOn(1, 2, 2, 1)).Bindings, "only what is written must share")
	assert.Equal(t, []wgsl.Binding{read(0, 2, 3), write(4)}, plan(t, launchOn(1, 1, 1, 2)).Bindings, "too few bindings")
	assert.Equal(t, []wgsl.Binding{read(0), read(3), write(4)}, plan(t, launchOn(1, 0, 2, 3)).Bindings, "an empty buffer")

	_, err := target.Layout(build(t, fourBuffers), launchOn(1, 2, 3, 4))
	require.ErrorIs(t, err, hal.ErrLimit)
	assert.ErrorContains(t, err, "4 allocations")
}

func TestPlanningAllocatesNothing(t *testing.T) {
	k, l := build(t, fourBuffers), launchOn(1, 2, 2, 1)
	first, err := target.Layout(k, l)
	require.NoError(t, err)
	var again wgsl.Layout
	assert.Zero(t, testing.AllocsPerRun(10, func() { again, _ = target.Layout(k, l) }))
	assert.Equal(t, first, again)
}

func TestArguments(t *testing.T) {
	l := launchOn(1, 2, 2, 1)
	p := plan(t, l)
	data := p.AppendArgs([]byte{9}, l, []hal.Span{{Offset: 768}, {}, {Offset: 512}}, [3]int{65535, 1, 2})
	require.Len(t, data, 1+p.ArgsSize)
	words := make([]uint32, p.ArgsSize/4)
	_, err := binary.Decode(data[1:], binary.LittleEndian, words)
	require.NoError(t, err)
	assert.Equal(t, []uint32{65535, 1, 2, 0, 70000, 2, 3, 0, 10, 232, 11, 0, 12, 250, 13, 244, 14, 58, 0, 0}, words)
}
