package store

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// A long run of duplicates is summed from a pyramid. Its lowest level is the sorted
// values, and each element of the next is the sum of an aligned group. A run takes its
// ragged ends from each level and the rest from above, so it costs the logarithm of its length.
const (
	group    = 16
	shortRun = 2 * group // is summed from one level, in order
)

// collect sets the entries from the given values.
func (from source) collect(s *driver.Stream, entries, given array.Array) error {
	switch {
	case from.order.Type == 0:
		return memory.Copy(s, entries.Bytes, given.Bytes)
	case from.runs.Type == 0:
		return index.Gather(s, entries, given, from.order)
	}
	n := from.order.Len()
	pyramid, err := array.Scratch(s, given.Type, n+n/(group-1))
	if err != nil {
		return err
	}
	defer pyramid.Close()
	if err := index.Gather(s, pyramid.Slice(0, n), given, from.order); err != nil {
		return err
	}
	for start, length := 0, n; length > shortRun; start, length = start+length, length/group {
		err := kernel.With(pyramid).Ints(start, length).Run(s, kernel.Of(stacker{given.Type}), kit.For(length/group))
		if err != nil {
			return err
		}
	}
	return kernel.With(entries, pyramid, from.runs).Ints(n).
		Run(s, kernel.Of(summer{given.Type, from.runs.Type}), kit.For(entries.Len()))
}

// newSum starts from -0, which unlike +0 changes nothing that is added to it.
func newSum[F field.Real](f field.Field[F]) field.Var[F] {
	zero := math.Copysign(0, -1)
	return field.NewVar(f.Const(complex(zero, zero)))
}

func addRange[F field.Real](sum field.Var[F], x field.Array[F], from, to ptx.Int) {
	k := from.Builder()
	for i := range k.Stride(from, to, k.Int(1)) {
		sum.Set(sum.Get().Add(x.At(i)))
	}
}

// stacker adds a level to a pyramid.
type stacker struct{ value array.Type }

func (v stacker) Name() string { return "stack_" + v.value.String() }

func (v stacker) Define(k *ptx.Builder) { kernel.InField(k, v.value, stack[float32], stack[float64]) }

func stack[F field.Real](f field.Field[F]) {
	pyramid, start, length := f.InOut(), kernel.Int(f.K), kernel.Int(f.K)
	for i := range f.K.GridStride(length.DivC(group)) {
		sum, from := newSum(f), start.Add(i.MulC(group))
		addRange(sum, pyramid, from, from.AddC(group))
		pyramid.Set(start.Add(length).Add(i), sum.Get())
	}
}

// summer sums each run from a pyramid.
type summer struct{ value, index array.Type }

func (v summer) Name() string { return "sum_runs_" + v.value.String() + "_" + v.index.String() }

func (v summer) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, sumRuns[float32](v.index), sumRuns[float64](v.index))
}

func sumRuns[F field.Real](t array.Type) func(field.Field[F]) {
	return func(f field.Field[F]) {
		k := f.K
		entries, pyramid, runs, n := f.InOut(), f.In(), kernel.In(k, t), kernel.Int(k)
		for i := range k.GridStride(runs.Len.SubC(1)) {
			sum, start, length := newSum(f), ptx.NewVar(k.Int(0)), ptx.NewVar(n)
			from, to := ptx.NewVar(runs.At(i)), ptx.NewVar(runs.At(i.AddC(1)))
			add := func(from, to ptx.Int) { addRange(sum, pyramid, start.Get().Add(from), start.Get().Add(to)) }
			for range k.While(func() ptx.Bool { return to.Get().Sub(from.Get()).GtC(shortRun) }) {
				low, high := from.Get().AddC(group-1).DivC(group), to.Get().DivC(group)
				add(from.Get(), low.MulC(group))
				add(high.MulC(group), to.Get())
				from.Set(low)
				to.Set(high)
				start.Set(start.Get().Add(length.Get()))
				length.Set(length.Get().DivC(group))
			}
			add(from.Get(), to.Get())
			entries.Set(i, sum.Get())
		}
	}
}

// conjugate replaces complex numbers with their conjugates.
func conjugate(s *driver.Stream, x array.Array) error {
	return kernel.With(x).Ints(x.Len()).Run(s, kernel.Of(conjugator{x.Type}), kit.For(x.Len()))
}

type conjugator struct{ value array.Type }

func (v conjugator) Name() string { return "conjugate_" + v.value.String() }

func (v conjugator) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, conjugateAll[float32], conjugateAll[float64])
}

func conjugateAll[F field.Real](f field.Field[F]) {
	x, n := f.InOut(), kernel.Int(f.K)
	for i := range f.K.GridStride(n) {
		x.Set(i, x.At(i).Conj())
	}
}
