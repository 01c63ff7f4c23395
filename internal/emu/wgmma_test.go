package emu_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/oxicuda-go/oxicuda/internal/emu"
)

const tileBytes = 32 << 10

// swizzle is CuTe's Swizzle<B,4,3>, for a span of 16<<B bytes.
func swizzle(addr, span int) int { return addr ^ (addr>>7)%max(span/16, 1)<<4 }

// sharedTile lays a column-major matrix out canonically, and returns that with its descriptor's other fields.
func sharedTile(t *testing.T, name string, matrix []int, rows, span int, transposed bool) (image []byte, desc uint64) {
	size, lbo, sbo := typeSize(name), 2048, 1024
	T, u := 16/size, max(span/16, 1)
	var along, deep layout // in bytes
	switch {
	case transposed && span == 0:
		lbo, sbo = 128, 256
		along, deep = layout{T, size, 32, sbo}, layout{8, 16, 2, lbo}
	case transposed:
		along, deep = layout{T, size, u, 16, 32, lbo}, layout{8, 16 * u, 2, sbo}
	case span == 0:
		lbo, sbo = 128, 256
		along, deep = layout{8, 16, 32, sbo}, layout{T, size, 2, lbo}
	default:
		along, deep = layout{8, 16 * u, 32, sbo}, layout{T, size, 2, 16}
	}
	image = make([]byte, tileBytes)
	for i, x := range matrix {
		copy(image[swizzle(along.at(i%rows)+deep.at(i/rows), span):], encode(t, name, x))
	}
	return image, uint64(lbo>>4)<<16 | uint64(sbo>>4)<<32 | map[int]uint64{128: 1, 64: 2, 32: 3}[span]<<62
}

type wgmmaCase struct {
	n, span              int
	types                string
	fromRegs, transposed bool
	accumulate, sign     int
}

func (c wgmmaCase) trial(t *testing.T) (tr trial, want []uint32) {
	names, rng := strings.Split(c.types, "."), rand.New(rand.NewPCG(7, 8))
	k := 32 / typeSize(names[1])
	sums, a, b := randomMatrix(rng, names[0], 64*c.n), randomMatrix(rng, names[1], 64*k), randomMatrix(rng, names[2], c.n*k)
	imageA, descA := sharedTile(t, names[1], a, 64, c.span, c.transposed)
	imageB, descB := sharedTile(t, names[2], b, c.n, c.span, c.transposed)
	tr = trial{globals: ".extern .shared .align 1024 .b8 s[];", threads: 128, shared: 2 * tileBytes, in: words(append(imageA, imageB...))}

	sumLayout := layout{4, 128, 8, 1, 4, 16, 2, 64, 2, 8, 32, 512}
	data := fragments(t, names[0], sums, 128, sumLayout)
	loads, d, stores := fragmentIO("d", names[0], data, 128, len(tr.in))
	tr.in = append(tr.in, data...)
	operandA, flags := "x1", ""
	if c.fromRegs {
		var loadA string
		data = fragments(t, names[1], a, 128, map[int]layout{
			8: {4, 64, 8, 1, 4, 16, 2, 8, 2, 256}, 16: sumLayout, 32: {4, 256, 8, 1, 4, 16, 4, 64, 2, 8, 2, 1024},
		}[k])
		loadA, operandA, _ = fragmentIO("a", names[1], data, 128, len(tr.in))
		loads, tr.in = loads+loadA, append(tr.in, data...)
	}
	if names[0] != "s32" {
		flags = fmt.Sprint(", 1, ", c.sign)
	}
	if k == 16 {
		flags += strings.Repeat(fmt.Sprint(", ", choose(c.transposed, 1, 0)), choose(c.fromRegs, 1, 2))
	}
	tr.body = loads + fmt.Sprintf(`mov.u32 r4, s; shl.b32 r5, tid, 4;
		L: mad.wide.u32 x0, r5, 1, src; ld.global.v4.u32 {r0, r1, r2, r3}, [x0]; add.u32 r6, r4, r5; st.shared.v4.u32 [r6], {r0, r1, r2, r3};
		add.u32 r5, r5, 2048; setp.lt.u32 p, r5, %d; @p bra L;
		fence.proxy.async; bar.sync 0;
		bfe.u32 r4, r4, 4, 14; mad.wide.u32 x1, r4, 1, %#x; mad.wide.u32 x2, r4, 1, %#x; setp.ne.u32 p, %d, 0;
		wgmma.fence.sync.aligned;
		wgmma.mma_async.sync.aligned.m64n%dk%d.%s %s, %s, x2, p%s;
		wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
		`, 2*tileBytes, descA, descB+tileBytes>>4, c.accumulate, c.n, k, c.types, d, operandA, flags) + stores
	if c.accumulate == 0 {
		clear(sums)
	}
	want = fragments(t, names[0], addProduct(sums, a, b, 64, c.sign), 128, sumLayout)
	tr.words = len(want)
	return tr, want
}

func TestWGMMA(t *testing.T) {
	cases := []wgmmaCase{
		{256, 128, "f32.bf16.bf16", true, false, 1, -1},
		{24, 64, "f16.f16.f16", true, true, 1, 1},
		{8, 32, "f32.tf32.tf32", true, false, 0, 1},
		{40, 128, "f32.tf32.tf32", false, false, 1, 1},
		{16, 0, "f32.e4m3.e5m2", true, false, 1, 1},
		{48, 64, "s32.s8.s8", false, false, 1, 1},
	}
	for _, span := range []int{0, 32, 64, 128} {
		cases = append(cases, wgmmaCase{136, span, "f32.f16.f16", false, false, 1, 1}, wgmmaCase{128, span, "f32.bf16.bf16", false, true, 0, 1})
	}
	for _, c := range cases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			tr, want := c.trial(t)
			tr.expect(t, func(i int) int { return int(want[i]) })
		})
	}
}

func TestWGMMAChecks(t *testing.T) {
	tr, want := wgmmaCase{32, 128, "f32.f16.f16", false, false, 1, 1}.trial(t)
	tr.without(t, "fence.proxy.async;").fault(t, emu.MissingFence)
	tr.without(t, "bar.sync 0;").fault(t, emu.Race)
	tr.without(t, "wgmma.commit_group.sync.aligned;").fault(t, emu.MissingWait)

	short, partial := tr, tr
	short.body = replace(t, tr.body, "mad.wide.u32 x2, r4, 1,", "add.u32 r4, r4, 2000; mad.wide.u32 x2, r4, 1,")
	short.fault(t, emu.OutOfBounds)
	partial.threads = 96
	partial.fault(t, emu.Illegal)

	// The reader may fence instead of the writer.
	tr.body = replace(t, tr.body, "fence.proxy.async; bar.sync 0;", "bar.sync 0; fence.proxy.async;")
	tr.expect(t, func(i int) int { return int(want[i]) })
}
