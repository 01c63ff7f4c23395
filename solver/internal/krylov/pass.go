package krylov

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

const passDepth = 2

// pass is one trip through some vectors. It sets dst to the sum of the terms, if there are any.
type pass struct {
	dst   dense.Matrix
	terms []term
	sums  summing
	other dense.Matrix
	// scaled is set to other times dst, element by element, in a pass that is weighted.
	scaled dense.Matrix
	// backward starts from the end, which the cache still holds after a pass the other way.
	backward bool
}

// term is a scalar times a vector, which may be dst.
type term struct {
	by     cell
	vector dense.Matrix
}

// summing is the inner product that a pass leaves beside dst's squared norm.
type summing uint8

const (
	neither  summing = iota
	squared          // dstᴴ·dst again
	crossed          // otherᴴ·dst
	weighted         // scaledᴴ·dst
)

func (w *workspace) pass(p pass) {
	w.Do(func() error {
		direction := 0
		if p.backward && !w.oneWay {
			direction = 1
		}
		call := kernel.With().Ints(w.n, direction).Numbers(p.dst, w.cells)
		for _, t := range p.terms {
			call.Ints(int(t.by)).Numbers(t.vector)
		}
		call.Numbers([]dense.Matrix{w.sums, p.other, p.scaled}[:p.sums]...)
		grid := launch.Grid(w.blocks)
		if p.sums == neither {
			grid = kit.Grid(w.Stream, kit.CeilDiv(w.n, tileSize(w.t, passDepth)))
		}
		return call.Run(w.Stream, passer{w.t, len(p.terms), p.sums}, grid)
	})
}

type passer struct {
	t     dense.Type
	terms int
	sums  summing
}

func (v passer) Name() (string, dense.Type) {
	return fmt.Sprint("krylov_pass", v.terms, [...]string{"", "_squared", "_crossed", "_weighted"}[v.sums]), v.t
}
func (v passer) Single(f field.Field[float32]) { buildPass(f, v) }
func (v passer) Double(f field.Field[float64]) { buildPass(f, v) }

func buildPass[F field.Real](f field.Field[F], v passer) {
	k := f.K
	declareBlocks(k, v.t)
	k.EndPrologue()
	w := forward[F](v.t, passDepth, kernel.Int(k))
	w.backward = kernel.Int(k).NeC(0)
	dst, cells := f.InOut(), f.InOut()
	by, vectors := make([]field.Num[F], v.terms), make([]field.Array[F], v.terms)
	for i := range v.terms {
		by[i], vectors[i] = cells.At(kernel.Int(k)), f.InOut()
	}
	var partial, other, scaled field.Array[F]
	if v.sums >= squared {
		partial = f.InOut()
	}
	if v.sums >= crossed {
		other = f.In()
	}
	if v.sums == weighted {
		scaled = f.InOut()
	}

	sums := f.Zeros(int(min(v.sums, crossed)))
	w.each(func(p piece[F]) {
		var x, y []field.Num[F]
		if v.sums >= crossed {
			y = p.load(other)
		}
		if v.terms == 0 {
			x = p.load(dst)
		} else {
			x = weigh(p, by, vectors)
			p.store(dst, x)
		}
		if v.sums == weighted {
			for i := range y {
				y[i] = y[i].Mul(x[i])
			}
			p.store(scaled, y)
		}
		for i, sum := range sums {
			addProducts(sum, [][]field.Num[F]{x, y}[i], x)
		}
	})
	if v.sums != neither {
		scatter(f, partial, sums)
	}
}

// weigh returns a piece of a sum of multiples of vectors.
func weigh[F field.Real](p piece[F], by []field.Num[F], vectors []field.Array[F]) []field.Num[F] {
	sum := make([]field.Num[F], p.len())
	for j, vector := range vectors {
		for i, x := range p.load(vector) {
			if j == 0 {
				sum[i] = by[j].Mul(x)
			} else {
				sum[i] = by[j].MulAdd(x, sum[i])
			}
		}
	}
	return sum
}
