package emu_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/minifloat"
)

// layout is a CuTe layout: pairs of a size and a stride, fastest first. Tests state
// fragments and shared-memory tiles this way, as CUTLASS and the PTX ISA publish
// them, so that they share no formula with the emulator.
type layout []int

func (l layout) at(i int) (offset int) {
	for ; len(l) > 0; l = l[2:] {
		offset, i = offset+i%l[0]*l[1], i/l[0]
	}
	return offset
}

func typeSize(name string) int {
	return map[string]int{"f64": 8, "f32": 4, "s32": 4, "tf32": 4, "f16": 2, "bf16": 2, "s8": 1, "u8": 1, "e4m3": 1, "e5m2": 1}[name]
}

// encode returns the bytes of a small integer in a type.
func encode(t *testing.T, name string, x int) []byte {
	bits := uint64(x)
	small, isSmall := map[string]minifloat.Format{"f16": minifloat.F16, "bf16": minifloat.BF16, "e4m3": minifloat.E4M3, "e5m2": minifloat.E5M2}[name]
	switch {
	case isSmall:
		bits = uint64(small.FromFloat64(float64(x)))
	case name == "f64":
		bits = f64(float64(x))
	case name == "f32":
		bits = f32(float32(x))
	case name == "tf32":
		bits = f32(float32(x)) | 0x1FFF // bits that it must ignore
	}
	return le(t, bits)[:typeSize(name)]
}

func randomMatrix(rng *rand.Rand, name string, n int) []int {
	m := make([]int, n)
	for i := range m {
		m[i] = rng.IntN(8) - choose(name == "u8", 0, 4)
	}
	return m
}

// addProduct returns c + sign·a·bᵀ. All are column-major, and a has m rows.
func addProduct(c, a, b []int, m, sign int) []int {
	d, n := slices.Clone(c), len(c)/m
	for i := range d {
		for k := range len(a) / m {
			d[i] += sign * a[i%m+k*m] * b[i/m+k*n]
		}
	}
	return d
}

// fragments returns each thread's values in turn, as words.
func fragments(t *testing.T, name string, matrix []int, threads int, l layout) []uint32 {
	var b []byte
	for thread := range threads {
		for v := range len(matrix) / threads {
			b = append(b, encode(t, name, matrix[l.at(thread+v*threads)])...)
		}
	}
	return words(b)
}

func words(b []byte) []uint32 {
	w := make([]uint32, len(b)/4)
	for i, x := range b {
		w[i/4] |= uint32(x) << (i % 4 * 8)
	}
	return w
}

// fragmentIO returns code that declares registers and loads them from the words
// that fragments gave, at an offset in src, then their list, and code that stores them to dst.
func fragmentIO(prefix, name string, data []uint32, threads, offset int) (loads, list, stores string) {
	size := max(typeSize(name), 4)
	n := 4 * len(data) / threads / size
	loads = fmt.Sprintf(".reg .b%d %s<%d>; mad.wide.u32 x0, tid, %d, src;\n", 8*size, prefix, n, n*size)
	stores = fmt.Sprintf("mad.wide.u32 x0, tid, %d, dst;\n", n*size)
	for i := range n {
		loads += fmt.Sprintf("ld.global.b%d %s%d, [x0+%d];\n", 8*size, prefix, i, 4*offset+i*size)
		stores += fmt.Sprintf("st.global.b%d [x0+%d], %s%d;\n", 8*size, i*size, prefix, i)
	}
	return loads, registers(prefix, n), stores
}

func TestMMA(t *testing.T) {
	var (
		c16   = layout{4, 32, 8, 1, 2, 16, 2, 8}
		c8    = layout{4, 16, 8, 1, 2, 8}
		aHalf = layout{4, 32, 8, 1, 2, 16, 2, 8, 2, 128}
		bHalf = layout{4, 16, 8, 1, 2, 8, 2, 64}
		aWord = layout{4, 16, 8, 1, 2, 8, 4, 64}
		bWord = layout{4, 8, 8, 1, 4, 32}
		aByte = layout{4, 64, 8, 1, 4, 16, 2, 8, 2, 256}
		bByte = layout{4, 32, 8, 1, 4, 8, 2, 128}
	)
	for _, c := range []struct {
		m, k    int
		types   string
		a, b, c layout
	}{
		{16, 16, "f32.f16.f16", aHalf, bHalf, c16},
		{16, 16, "f16.f16.f16", aHalf, bHalf, c16},
		{16, 8, "f32.bf16.bf16", aHalf, bHalf, c16},
		{16, 8, "f32.tf32.tf32", aWord, bWord, c16},
		{16, 32, "s32.s8.u8", aByte, bByte, c16},
		{8, 16, "s32.u8.s8", bByte, bByte, c8},
		{16, 32, "f32.e4m3.e5m2", aByte, bByte, c16},
		{8, 4, "f64.f64.f64", bWord, bWord, c8},
		{16, 16, "f64.f64.f64", aWord, bWord, c16},
	} {
		names := strings.Split(c.types, ".")
		op := fmt.Sprintf("mma.sync.aligned.m%dn8k%d.row.col.%s.%s", c.m, c.k, c.types, names[0])
		t.Run(op, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(5, 6))
			matrices := [][]int{randomMatrix(rng, names[0], c.m*8), randomMatrix(rng, names[1], c.m*c.k), randomMatrix(rng, names[2], 8*c.k)}
			var tr trial
			var lists, stores [3]string
			for i, l := range []layout{c.c, c.a, c.b} {
				var loads string
				data := fragments(t, names[i], matrices[i], 32, l)
				loads, lists[i], stores[i] = fragmentIO("cab"[i:i+1], names[i], data, 32, len(tr.in))
				tr.body, tr.in = tr.body+loads, append(tr.in, data...)
			}
			want := fragments(t, names[0], addProduct(matrices[0], matrices[1], matrices[2], c.m, 1), 32, c.c)
			tr.body += fmt.Sprintf("%s %s, %s, %s, %[2]s;\n%[5]s", op, lists[0], lists[1], lists[2], stores[0])
			tr.words = len(want)
			tr.expect(t, func(i int) int { return int(want[i]) })
		})
	}
}

func TestMatrixMoves(t *testing.T) {
	// Element c of row r of matrix j is 64j+8r+c, and the rows lie in reverse order.
	const setup = `.shared .align 16 .b8 s[512]; mad.wide.u32 x0, tid, 16, src; mad.wide.u32 x1, tid, 16, dst;
		mov.u32 r6, s; mad.lo.u32 r6, tid, -16, r6; ld.global.v4.u32 {r0, r1, r2, r3}, [x0];`
	const finish = "st.global.v4.u32 [x1], {r0, r1, r2, r3};"
	rows := make([]uint32, 128)
	for i := range rows {
		rows[i] = uint32(2*i | (2*i+1)<<16)
	}
	for suffix, l := range map[string]layout{"": {2, 1, 4, 64, 4, 2, 8, 8}, ".trans": {2, 8, 4, 64, 4, 16, 8, 1}} {
		fragment := make([]uint32, 128)
		for i := range fragment {
			fragment[i] = uint32(l.at(2*i) | l.at(2*i+1)<<16)
		}
		trial{in: rows, words: 128, body: setup + "st.shared.v4.u32 [r6+496], {r0, r1, r2, r3}; bar.warp.sync -1;" +
			"ldmatrix.sync.aligned.m8n8.x4" + suffix + ".shared.b16 {r0, r1, r2, r3}, [r6+496];" + finish,
		}.expect(t, func(i int) int { return int(fragment[i]) })
		trial{in: fragment, words: 128, body: setup + "stmatrix.sync.aligned.m8n8.x4" + suffix + ".shared.b16 [r6+496], {r0, r1, r2, r3};" +
			"bar.warp.sync -1; ld.shared.v4.u32 {r0, r1, r2, r3}, [r6+496];" + finish,
		}.expect(t, func(i int) int { return int(rows[i]) })
	}
	_, err := trial{threads: 20, body: ".shared .align 16 .b8 s[16]; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r0}, [s];"}.run(t)
	require.ErrorContains(t, err, "needs all 32 lanes")
}
