package emu_test

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scalarCase is instructions that leave their result in p, h0, r0 or x0,
// whichever the last one names first. Float literals stand for float32 unless the
// instruction is .f64.
type scalarCase struct {
	code string
	want uint64
}

func f32(x float32) uint64 { return uint64(math.Float32bits(x)) }
func f64(x float64) uint64 { return math.Float64bits(x) }

const (
	nan32  = 0x7FFFFFFF
	minus1 = math.MaxUint64
)

var resultName = regexp.MustCompile(`\b(p|h0|r0|x0)\b`)

// checkScalars runs each case twice: in a whole warp, and in one lane of it.
func checkScalars(t *testing.T, cases []scalarCase) {
	t.Helper()
	var body strings.Builder
	for i, c := range cases {
		last := c.code[strings.LastIndex(c.code, ";")+1:]
		widen := map[string]string{
			"p": "selp.u64 x0, 1, 0, p;", "h0": "cvt.u64.u16 x0, h0;", "r0": "cvt.u64.u32 x0, r0;",
		}[resultName.FindString(last)]
		fmt.Fprintf(&body, "%s; %s st.global.u64 [dst+%d], x0;\n", c.code, widen, 8*i)
	}
	for _, prefix := range []string{"", "setp.ne.u32 q, tid, 5; @q bra END;\n"} {
		tr := trial{body: prefix + body.String() + "END: ret;", words: 2 * len(cases)}
		got, err := tr.run(t)
		require.NoError(t, err)
		for i, c := range cases {
			assert.Equal(t, fmt.Sprintf("%#x", c.want), fmt.Sprintf("%#x", uint64(got[2*i+1])<<32|uint64(got[2*i])), c.code)
		}
	}
	assemble(t, trial{body: body.String()}.text())
}

func TestIntegers(t *testing.T) {
	checkScalars(t, []scalarCase{
		{"add.u32 r0, 0xFFFFFFFF, 2", 1},
		{"add.u32 r1, 0xFFFFFFFF, 2; shr.u32 r0, r1, 1", 0}, // the carry must not come back
		{"add.sat.s32 r0, 2147483647, 1", 0x7FFFFFFF},
		{"sub.sat.s32 r0, -2147483647, 5", 0x80000000},
		{"sub.u16 h0, 1, 2", 0xFFFF},
		{"mul.lo.s32 r0, -3, 5", 0xFFFFFFF1},
		{"mul.hi.s32 r0, -3, 5", 0xFFFFFFFF},
		{"mul.hi.u32 r0, -3, 5", 4},
		{"mul.hi.u16 h0, 0xFFFF, 0xFFFF", 0xFFFE},
		{"mul.hi.u64 x0, -1, -1", minus1 - 1},
		{"mul.hi.s64 x0, -1, -1", 0},
		{"mul.hi.s64 x0, -4611686018427387904, 8", minus1 - 1},
		{"mul.wide.s32 x0, -3, 5", minus1 - 14},
		{"mul.wide.u32 x0, -1, 2", 0x1FFFFFFFE},
		{"mul.wide.s16 r0, -2, 3", 0xFFFFFFFA},
		{"mad.wide.u32 x0, 0x80000000, 2, 7", 0x100000007},
		{"mad.hi.u32 r0, 0x80000000, 4, 7", 9},
		{"div.s32 r0, -7, 2", 0xFFFFFFFD},
		{"rem.s32 r0, -7, 2", 0xFFFFFFFF},
		{"div.u32 r0, -7, 2", 0x7FFFFFFC},
		{"div.s64 x0, 0x8000000000000000, -1", 1 << 63},
		{"mov.u32 r1, 0; div.u32 r0, 7, r1", 0xFFFFFFFF},
		{"rem.u64 x0, -1, 10", 5},
		{"abs.s16 h0, -5", 5},
		{"neg.s64 x0, 1", minus1},
		{"min.s32 r0, -1, 1", 0xFFFFFFFF},
		{"min.u32 r0, -1, 1", 1},
		{"max.s16 h0, -1, 1", 1},
		{"dp4a.s32.u32 r0, 0xFF020304, 0xFF010101, 1000", 754},
	})
}

func TestBits(t *testing.T) {
	checkScalars(t, []scalarCase{
		{"and.b32 r0, 12, 10", 8},
		{"or.b64 x0, 12, 10", 14},
		{"xor.b16 h0, 12, 10", 6},
		{"not.b32 r0, 1", 0xFFFFFFFE},
		{"shl.b32 r0, 1, 32", 0},
		{"shl.b64 x0, 1, 63", 1 << 63},
		{"shr.s32 r0, -8, 100", 0xFFFFFFFF},
		{"shr.u16 h0, -8, 1", 0x7FFC},
		{"shf.l.wrap.b32 r0, 0x80000000, 1, 33", 3},
		{"shf.r.clamp.b32 r0, 5, 7, 40", 7},
		{"popc.b32 r0, -1", 32},
		{"clz.b32 r0, 0", 32},
		{"clz.b64 r0, 1", 63},
		{"brev.b32 r0, 3", 0xC0000000},
		{"brev.b64 x0, 1", 1 << 63},
		{"bfind.u32 r0, 0", 0xFFFFFFFF},
		{"bfind.s32 r0, -8", 2},
		{"bfind.shiftamt.u32 r0, 1", 31},
		{"bfe.u32 r0, 0xABCD, 4, 8", 0xBC},
		{"bfe.s32 r0, 0xABCD, 4, 8", 0xFFFFFFBC},
		{"bfe.s32 r0, 0x80000000, 28, 8", 0xFFFFFFF8},
		{"bfe.u32 r0, -1, 28, 8", 0xF},
		{"bfe.s32 r0, -1, 3, 0", 0},
		{"bfi.b32 r0, 0xF12, 0xAAAA, 4, 8", 0xA12A},
		{"prmt.b32 r0, 0x33221100, 0x77F65544, 0xE604", 0xFFF60044},
		{"lop3.b32 r0, 0xF0, 0xCC, 0xAA, 0x96", 0x96},
		{"lop3.b32 r0, 0xF0, 0xCC, 0xAA, 0x1B", 0xFFFFFF1B},
		{"mov.b16 h1, -1; mov.b16 h2, 2; mov.b32 r0, {h1, h2}", 0x2FFFF},
		{"mov.b64 x1, 0x0004000300020001; mov.b64 {h1, h2, h0, h3}, x1", 3},
		{"mov.b64 x1, 0x500000006; mov.b64 {_, r0}, x1", 5},
	})
}

func TestComparisons(t *testing.T) {
	checkScalars(t, []scalarCase{
		{"setp.lt.s32 p, -1, 1", 1},
		{"setp.lt.u32 p, -1, 1", 0},
		{"setp.hs.u64 p, -1, 1", 1},
		{"setp.le.s16 p, 1, 1", 1},
		{"setp.gt.s64 p, 1, -1", 1},
		{"setp.ne.b32 p, -1, 0xFFFFFFFF", 0},
		{"setp.eq.u32 q|p, 1, 2", 1},
		{"setp.eq.u32 q, 1, 1; setp.eq.and.u32 p, 1, 1, !q", 0},
		{"setp.eq.u32 q, 1, 1; setp.eq.or.u32 p, 1, 2, q", 1},
		{"setp.eq.u32 q, 1, 1; xor.pred p, q, q", 0},
		{"mov.pred q, 0; not.pred p, q", 1},
		{"setp.ne.f32 p, 0f7FC00000, 1.0", 0},
		{"setp.neu.f32 p, 0f7FC00000, 1.0", 1},
		{"setp.num.f64 p, 1.0, 2.0", 1},
		{"setp.nan.f64 p, 1.0, 2.0", 0},
		{"setp.eq.f32 p, 0f80000000, 0.0", 1},
		{"setp.eq.ftz.f32 p, 0f00000001, 0.0", 1},
		{"mov.b32 r1, 0x40000000; mov.b32 r2, 0x3C003C00; setp.gt.f16x2 q|p, r1, r2", 1},
		{"set.gt.f16x2.f16x2 r0, r1, r2", 0x3C000000},
		{"set.lt.u32.f32 r0, 1.0, 2.0", 0xFFFFFFFF},
		{"setp.eq.u32 q, 1, 2; selp.b32 r0, 3, 4, q", 4},
		{"testp.subnormal.f32 p, 0f00000001", 1},
		{"testp.finite.f32 p, 0f7FC00000", 0},
		{"testp.infinite.f64 p, 0dFFF0000000000000", 1},
	})
}

func TestFloats(t *testing.T) {
	const halves = "mov.b32 r1, 0x40003C00; mov.b32 r2, 0xC4004200; " // (1, 2) and (3, -4) in f16
	checkScalars(t, []scalarCase{
		{"add.f32 r0, 1.5, 2.0", f32(3.5)},
		{"sub.rn.f32 r0, 0f7F800000, 0f7F800000", nan32},
		{"add.rp.f32 r0, 1.0, 0f00000001", f32(1) + 1},
		{"sub.rz.f32 r0, 1.0, 0f00000001", f32(1) - 1},
		{"add.rm.f32 r0, 1.0, -1.0", 1 << 31},
		{"add.rm.f32 r0, 0.0, 0.0", 0},
		{"mul.rz.f32 r0, 0f7F000000, 4.0", f32(math.MaxFloat32)},
		{"mul.ftz.f32 r0, 0f80800000, 0.5", 1 << 31},
		{"add.sat.f32 r0, 1.5, 2.0", f32(1)},
		{"add.sat.f32 r0, 0f7FC00000, 2.0", 0},
		// Rounding through float64 would give 0x3F801000.
		{"fma.rn.f32 r0, 0f3F800800, 0f3F800800, 0f0D800000", 0x3F801001},
		{"fma.rn.f64 x0, 0d3FF0000000000001, 0d3FEFFFFFFFFFFFFE, -1.0", f64(-0x1p-104)},
		{"div.rn.f32 r0, 1.0, 3.0", 0x3EAAAAAB},
		{"div.rz.f32 r0, 1.0, 3.0", 0x3EAAAAAA},
		{"div.rp.f64 x0, 1.0, 3.0", f64(1.0/3) + 1},
		{"div.rz.f64 x0, 1.0, 0.0", f64(math.Inf(1))},
		{"mul.rz.f64 x0, 1e300, 1e300", f64(math.MaxFloat64)},
		{"sqrt.rm.f64 x0, 2.0", f64(math.Sqrt2) - 1},
		{"sqrt.rn.f32 r0, -1.0", nan32},
		{"rcp.rn.f64 x0, 4.0", f64(0.25)},
		{"div.approx.f32 r0, 0f7F000000, 0f7F000000", 0},
		{"div.full.f32 r0, 0f7F000000, 0f7F000000", f32(1)},
		{"rsqrt.approx.ftz.f32 r0, 4.0", f32(0.5)},
		{"ex2.approx.f32 r0, 3.0", f32(8)},
		{"lg2.approx.f32 r0, 8.0", f32(3)},
		{"sin.approx.f32 r0, 1.0", f32(0.84147096)},
		{"cos.approx.f32 r0, 0.0", f32(1)},
		{"tanh.approx.f32 r0, 0fFF800000", f32(-1)},
		{"min.f32 r0, 0f7FC00000, 2.0", f32(2)},
		{"max.NaN.f32 r0, 0f7FC00000, 2.0", nan32},
		{"min.f32 r0, 0.0, 0f80000000", 1 << 31},
		{"abs.f64 x0, -2.0", f64(2)},
		{"neg.f32 r0, 0.0", 1 << 31},
		{"copysign.f32 r0, -1.0, 2.0", f32(-2)},
		{halves + "add.f16x2 r0, r1, r2", 0xC0004400},
		{halves + "fma.rn.relu.f16x2 r0, r1, r2, r1", 0x00004400},
		{halves + "neg.f16x2 r0, r2", 0x4400C200},
		{"mov.b16 h1, 0x4040; mul.bf16 h0, h1, h1", 0x4110},
		{"mov.b16 h1, 0x7BFF; add.f16 h0, h1, h1", 0x7C00},
	})
}

func TestConversions(t *testing.T) {
	checkScalars(t, []scalarCase{
		{"cvt.s64.s32 x0, -1", minus1},
		{"cvt.u64.u32 x0, -1", 0xFFFFFFFF},
		{"mov.b32 r1, 0x180; cvt.s32.s8 r0, r1", 0xFFFFFF80},
		{"mov.b32 r1, 0x180; cvt.s8.s32 r0, r1", 0xFFFFFF80},
		{"cvt.sat.u8.s32 r0, -5", 0},
		{"cvt.sat.s16.u32 h0, -5", 0x7FFF},
		{"cvt.rni.s32.f32 r0, 2.5", 2},
		{"cvt.rmi.s32.f32 r0, -0.5", 0xFFFFFFFF},
		{"cvt.rpi.u32.f64 r0, 0.25", 1},
		{"cvt.rzi.u32.f32 r0, -3.0", 0},
		{"cvt.rzi.s32.f32 r0, 1e20", 0x7FFFFFFF},
		{"cvt.rzi.s64.f64 x0, -1e30", 1 << 63},
		{"cvt.rzi.u64.f64 x0, 1e19", 1e19},
		{"cvt.rzi.s32.f32 r0, 0f7FC00000", 0},
		{"cvt.rn.f32.s32 r0, -16777217", f32(-16777216)},
		{"cvt.rn.f32.u64 r0, 0x8000008000000001", f32(0x1p63) + 1},
		{"cvt.rz.f64.u64 x0, -1", f64(0x1p64) - 1},
		{"cvt.rm.f32.s64 r0, -16777217", f32(-16777218)},
		{"cvt.rni.f32.f32 r0, -0.5", 1 << 31},
		{"cvt.sat.f32.f32 r0, -2.0", 0},
		{"cvt.f64.f32 x0, 0f3FC00000", f64(1.5)},
		{"cvt.rz.f32.f64 r0, 1e300", f32(math.MaxFloat32)},
		{"cvt.rn.f16.f32 h0, 65520.0", 0x7C00},
		{"cvt.rz.f16.f32 h0, 65520.0", 0x7BFF},
		{"cvt.rn.satfinite.f16.f32 h0, 0fFF800000", 0xFBFF},
		{"cvt.rn.bf16.f32 h0, 0f7FC00000", 0x7FFF},
		{"cvt.rn.bf16x2.f32 r0, 1.0, 2.0", 0x3F804000},
		{"cvt.rn.relu.f16x2.f32 r0, -1.0, 2.0", 0x4000},
		{"mov.b16 h1, 0x0001; cvt.f32.f16 r0, h1", f32(0x1p-24)},
		{"mov.b16 h1, 0xBF80; cvt.f32.bf16 r0, h1", f32(-1)},
		{"cvt.rna.tf32.f32 r0, 0f3F801000", 0x3F802000},
		{"cvt.rn.tf32.f32 r0, 0f3F801000", 0x3F800000},
		{"cvt.rn.satfinite.e4m3x2.f32 h0, 1000.0, -1.0", 0x7EB8},
		{"mov.b32 r1, 0x7C003C00; cvt.rn.satfinite.e5m2x2.f16x2 h0, r1", 0x7B3C},
		{"mov.b16 h1, 0x7EB8; cvt.rn.f16x2.e4m3x2 r0, h1", 0x5F00BC00},
	})
}
