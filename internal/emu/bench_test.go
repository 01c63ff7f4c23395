package emu_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const order = 256

// naiveGemm squares the matrix at in, with one thread for each element.
const naiveGemm = `
mov.f32 r0, 0f00000000; mov.u32 r1, 0;
L: mad.lo.u32 r2, cta, 256, r1; mul.wide.u32 x0, r2, 4; add.u64 x0, x0, src; ld.global.f32 r3, [x0];
mad.lo.u32 r2, r1, 256, tid; mul.wide.u32 x0, r2, 4; add.u64 x0, x0, src; ld.global.f32 r4, [x0];
fma.rn.f32 r0, r3, r4, r0;
add.u32 r1, r1, 1; setp.lt.u32 p, r1, 256; @p bra L;` + keep

// tiledGemm does the same through 16×16 tiles in shared memory.
func tiledGemm() string {
	var inner strings.Builder
	for k := range 16 {
		fmt.Fprintf(&inner, "ld.shared.f32 r3, [rowA+%d]; ld.shared.f32 r4, [colB+%d]; fma.rn.f32 r0, r3, r4, r0;\n", 4*k, 64*k)
	}
	return `.shared .f32 a[256], b[256]; .reg .b32 row, col, tx, ty, rowA, colB, toA, toB;
and.b32 tx, tid, 15; shr.u32 ty, tid, 4; and.b32 r1, cta, 15; mad.lo.u32 col, r1, 16, tx; and.b32 r1, cta, -16; add.u32 row, r1, ty;
mov.u32 r1, a; mad.lo.u32 rowA, ty, 64, r1; mad.lo.u32 toA, tid, 4, r1;
mov.u32 r1, b; mad.lo.u32 colB, tx, 4, r1; mad.lo.u32 toB, tid, 4, r1;
mov.f32 r0, 0f00000000; mov.u32 r1, 0;
L: add.u32 r2, r1, tx; mad.lo.u32 r2, row, 256, r2; mad.wide.u32 x0, r2, 4, src; ld.global.f32 r3, [x0]; st.shared.f32 [toA], r3;
add.u32 r2, r1, ty; mad.lo.u32 r2, r2, 256, col; mad.wide.u32 x0, r2, 4, src; ld.global.f32 r3, [x0]; st.shared.f32 [toB], r3;
bar.sync 0;
` + inner.String() + `bar.sync 0;
add.u32 r1, r1, 16; setp.lt.u32 p, r1, 256; @p bra L;
mad.lo.u32 r2, row, 256, col; mad.wide.u32 x0, r2, 4, dst; st.global.f32 [x0], r0;`
}

func gemmInput() (bits []uint32, values []float32) {
	for i := range order * order {
		x := float32(i*i%17 - 8)
		bits, values = append(bits, math.Float32bits(x)), append(values, x)
	}
	return bits, values
}

func squareInGo(a []float32) []float32 {
	c := make([]float32, len(a))
	for i := range order {
		for j := range order {
			var sum float32
			for k := range order {
				sum += a[i*order+k] * a[k*order+j]
			}
			c[i*order+j] = sum
		}
	}
	return c
}

func TestGemm(t *testing.T) {
	in, values := gemmInput()
	want := squareInGo(values)
	const rows = 16
	for _, body := range []string{naiveGemm, tiledGemm()} {
		trial{body: body, blocks: rows, threads: order, in: in}.expect(t, func(i int) int { return int(math.Float32bits(want[i])) })
	}
}

func BenchmarkGemm(b *testing.B) {
	in, values := gemmInput()
	b.Run("go", func(b *testing.B) {
		for b.Loop() {
			squareInGo(values)
		}
	})
	for name, body := range map[string]string{"naive": naiveGemm, "tiled": tiledGemm()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := trial{body: body, blocks: order, threads: order, in: in}.run(b)
				require.NoError(b, err)
			}
		})
	}
}
