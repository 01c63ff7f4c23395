package tensor_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// linearMaps take two square matrices to a third. Their rules pass gradients on, view them, and sum into them in place.
func linearMaps(constant T) []func(a, b T) T {
	return []func(a, b T) T{
		func(a, b T) T { return a.Add(b) },
		func(a, b T) T { return a.Sub(b.T()) },
		func(a, _ T) T { return a.T().Reshape(-1).Reshape(2, 2) },
		func(a, b T) T { return a.Mul(constant).Add(b.Sum(0)) },
		func(a, b T) T { return a.Sum().Expand(2, 2).Add(b.Diagonal(0)) },
		func(a, b T) T { return tensor.Stack(1, a.At(1), b.Select(1, 0)) },
		func(a, b T) T { return tensor.Concat(0, a.Chunk(0, 2)[1], b.Chunk(0, 2)[0]) },
		func(a, _ T) T { return tensor.Concat(1, a.Chunk(1, 2)...) },
		func(a, _ T) T { return reversed(0, a.Chunk(0, 2)) },
		func(a, b T) T { p := tensor.Concat(0, a, b).Chunk(0, 2); return p[0].Add(p[1]) },
		func(a, b T) T { return a.LinearWith(constant, b.At(0), tensor.LinearConfig{Residual: b}) },
		func(a, b T) T { return constant.MatMul(a).Add(b.Flip(0)) },
		func(a, b T) T {
			return tensor.Checkpoint(func(in ...T) T { return in[0].Mul(constant).Add(in[1]) }, a, b)
		},
	}
}

// TestRandomGraphs holds the gradient of a linear function to its values at the unit matrices. All are whole numbers, and exact.
func TestRandomGraphs(t *testing.T) {
	e := briskEngine(t)
	matrix := func(values ...float32) T { return tensor.From(e, values, 2, 2) }
	maps, dy := linearMaps(matrix(1, -1, 2, 1)), matrix(1, 2, -3, 5)
	for seed := range uint64(25) {
		f := func(x T) T {
			return e.Tidy(func() T {
				r, made := rand.New(rand.NewPCG(seed, 0)), v{x}
				recent := func() T { return made[len(made)-1-r.IntN(min(len(made), 3))] }
				for range 8 {
					made = append(made, maps[r.IntN(len(maps))](recent(), recent()))
				}
				return made[8].Add(made[7])
			})
		}
		require.NoError(t, e.Scope(func() error {
			var want []float64
			for _, unit := range tensor.Eye(e, tensor.Float32, 4, 4).Chunk(0, 4) {
				want = append(want, dot(read(t, f(unit.Reshape(2, 2))), read(t, dy)))
			}
			x := matrix(0, 0, 0, 0).RequireGrad()
			y, config := f(x), tensor.BackwardConfig{Gradient: dy, Retain: true}
			require.Equal(t, want, read(t, y.Gradients(config, x)[0]), "seed %d", seed)
			require.NoError(t, y.Mul(dy).Sum().Backward())
			require.Equal(t, want, read(t, x.Grad()), "seed %d", seed)
			return nil
		}))
	}
	equal(t, dy, 1, 2, -3, 5)
}
