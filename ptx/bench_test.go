package ptx_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/ptx"
)

// BenchmarkDefine times what a kernel of about 4,000 operations adds to its first launch.
func BenchmarkDefine(b *testing.B) {
	for b.Loop() {
		_, err := define(nil, func(e env) {
			sum := ptx.NewVar(e.x)
			for i := range e.Range(e.n) {
				for j := range 700 {
					sum.Set(ptx.FMA(e.in.At(i.AddC(j)), e.x, sum.Get()))
				}
			}
			e.buf.Set(e.n, sum.Get())
		}).PTX("sm_80")
		require.NoError(b, err)
	}
}
