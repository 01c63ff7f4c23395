package emu_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// Short significands make products and sums that land on, and just beside, ties.
func TestFMARoundsOnce(t *testing.T) {
	const n = 4096
	rng := rand.New(rand.NewPCG(3, 4))
	in := make([]uint32, 4*n)
	for i := range in {
		spread := []int{4, 4, 120, 1}[i%4]
		x := math.Ldexp(float64(4096+rng.IntN(4096)), rng.IntN(spread)-spread*3/4-12)
		in[i] = math.Float32bits(float32(x)) | rng.Uint32()&(1<<31)
	}
	for suffix, mode := range map[string]big.RoundingMode{
		"rn": big.ToNearestEven, "rz": big.ToZero, "rm": big.ToNegativeInf, "rp": big.ToPositiveInf,
	} {
		got, err := trial{blocks: n / 32, in: in, body: fmt.Sprintf(`
			mad.lo.u32 r0, cta, 32, tid; mad.wide.u32 x0, r0, 16, src; ld.global.v4.f32 {r1, r2, r3, r4}, [x0];
			fma.%s.f32 r0, r1, r2, r3;`, suffix) + keep}.run(t)
		require.NoError(t, err)
		for i, bits := range got {
			operand := func(j int) *big.Float { return big.NewFloat(float64(math.Float32frombits(in[4*i+j]))) }
			product := new(big.Float).Mul(operand(0), operand(1))
			want, _ := new(big.Float).SetPrec(24).SetMode(mode).Add(product, operand(2)).Float32()
			require.Equal(t, math.Float32bits(want), bits, "fma.%s of %#x", suffix, in[4*i:4*i+3])
		}
	}
}
