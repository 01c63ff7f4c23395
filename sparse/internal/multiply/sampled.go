package multiply

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// together is how many neighbouring entries a group of lanes samples at once.
const together = 4

// sample is [Sampled] on compressed rows, with operands that have been checked.
func sample(s *driver.Stream, alpha complex128, a, b array.Dense, beta complex128, c csr.Matrix) error {
	n, out := c.Entries(), result{array.Column(c.Values), alpha, beta}
	if n == 0 {
		return nil
	}
	if alpha == 0 || a.Cols == 0 {
		return out.scale(s)
	}
	b.Rows, b.Cols, b.ColMajor = b.Cols, b.Rows, !b.ColMajor // an entry is now the product of two rows
	var copies [2]array.Array
	defer func() { copies[0].Close(); copies[1].Close() }()
	for i, d := range [...]*array.Dense{&a, &b} {
		if worthCopying(*d, n) {
			copied, err := rowMajor(s, *d)
			if err != nil {
				return err
			}
			*d, copies[i] = copied, copied.Data
		}
	}
	rows, err := array.Scratch(s, c.Columns.Type, n)
	if err != nil {
		return err
	}
	defer rows.Close()
	if err := index.Expand(s, rows, c.Offsets); err != nil {
		return err
	}
	v := sampler{c.Values.Type, rows.Type, min(longestRun(a), longestRun(b)), 1}
	if s.Context().Device().Features.Has(kernel.Warps) {
		// A cache line at a time, or a warp for long rows that are too few to fill the device.
		most := min(warpSize, 128/(v.run*v.value.Size()))
		if n < 1<<16 {
			most = warpSize
		}
		v.lanes = lanesFor(a.Cols/v.run, most)
	}
	steps := kit.CeilDiv(n, together*threads/v.lanes)
	call := out.call().Arrays(rows, c.Columns).Ints(a.Cols, steps)
	return passOperand(passOperand(call, a), b).Run(s, kernel.Of(v), kit.Grid(s, steps))
}

type sampler struct {
	value, index array.Type
	run, lanes   int
}

func (v sampler) Name() string {
	return fmt.Sprintf("sample_%v_%v_by%d_lanes%d", v.value, v.index, v.run, v.lanes)
}

func (v sampler) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, func(f field.Field[float32]) { defineSampled(f, v) }, func(f field.Field[float64]) { defineSampled(f, v) })
}

func defineSampled[F field.Real](f field.Field[F], v sampler) {
	k := f.K
	k.SetBlock(threads)
	k.SetMinBlocks(resident(v.value) / threads)
	c, rows, columns, depth, steps := newTarget(f, true), kernel.In(k, v.index), kernel.In(k, v.index), kernel.Int(k), kernel.Int(k)
	a, b := newOperand(f), newOperand(f)
	lane, group := k.ThreadIdx().X.RemC(v.lanes), k.ThreadIdx().X.DivC(v.lanes)
	k.EndPrologue()
	for step := range kit.Blocks(k, steps) {
		first, sums := step.MulC(threads/v.lanes).Add(group).MulC(together), f.Zeros(together)
		var is, js [together]ptx.Int
		for e := range together { // every lane takes part in the shuffles, so those past the end repeat the last entry
			entry := first.AddC(e).Min(rows.Len.SubC(1))
			is[e], js[e] = rows.At(entry), columns.At(entry)
		}
		for at := range k.Stride(lane.MulC(v.run), depth, k.Int(v.lanes*v.run)) {
			for e, sum := range sums {
				left, right := a.load(is[e], at, v.run), b.load(js[e], at, v.run)
				for i, x := range left {
					sum.Set(x.MulAdd(right[i], sum.Get()))
				}
			}
		}
		for e, sum := range getAll(sums) {
			for distance := 1; distance < v.lanes; distance *= 2 {
				sum = sum.Add(shuffled(sum, ptx.ShuffleXor, k.Int(distance)))
			}
			k.If(lane.EqC(e%v.lanes).And(first.AddC(e).Lt(rows.Len)), func() { c.set(first.AddC(e), k.Int(0), sum) })
		}
	}
}
