// Package urn draws categories in proportion to weights that are on the device.
//
// Each category gets a whole number of tickets, by a scale that gives all of them fewer
// than 2⁶⁴. Sums of those are exact, so a category without weight is never drawn, a small
// one is not lost beside a large sum, and every device draws the same.
package urn

import (
	"errors"
	"math"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/rand/internal/sample"
	"github.com/oxicuda-go/oxicuda/rand/internal/word"
)

// Urn has, for each category, the tickets of it and all before it.
type Urn struct{ words, lo, hi memory.Buffer[uint32] }

// New enqueues the filling of an urn. If a weight is negative or not finite, it gets no tickets.
func New[W dtype.Float](s *driver.Stream, weights memory.Buffer[W]) (*Urn, error) {
	n := weights.Len()
	padded := (n + 3) &^ 3
	words, err := memory.Scratch[uint32](s, 2*padded+1)
	if err != nil {
		return nil, err
	}
	u, top := &Urn{words, words.Slice(0, n), words.Slice(padded, padded+n)}, words.Slice(2*padded, 2*padded+1)
	spare, sum := bits.Len(uint(n-1)), primitives.Sum[uint32]()
	for _, step := range []func() error{
		func() error { return launch.Run(s, exponents[W](), grid(s, n), u.lo, weights) },
		func() error { return primitives.Reduce(s, top, u.lo, primitives.Max[uint32]()) },
		func() error { return launch.Run(s, lowWords[W](), grid(s, n), u.lo, weights, top, spare) },
		func() error { return primitives.InclusiveScan(s, u.lo, u.lo, sum) },
		func() error { return launch.Run(s, highWords[W](), grid(s, n), u.hi, u.lo, weights, top, spare) },
		func() error { return primitives.InclusiveScan(s, u.hi, u.hi, sum) },
	} {
		if err := step(); err != nil {
			return nil, errors.Join(err, u.Close())
		}
	}
	return u, nil
}

// Close frees the urn, in stream order.
func (u *Urn) Close() error { return u.words.Close() }

// Draw sets each element of dst to the category for two random words, or to all ones
// if there are no tickets.
func Draw[I primitives.Index](s *driver.Stream, dst memory.Buffer[I], u *Urn, random memory.Buffer[uint32]) error {
	return launch.Run(s, drawing[I](), grid(s, dst.Len()), dst, u.lo, u.hi, random)
}

// Tally adds one to a category's count for each two random words, if there are tickets.
func (u *Urn) Tally(s *driver.Stream, counts, random memory.Buffer[uint32]) error {
	return launch.Run(s, tally, grid(s, random.Len()/2), counts, u.lo, u.hi, random)
}

// Kernels returns representative kernels.
func Kernels() []*ptx.Kernel {
	return []*ptx.Kernel{exponents[float32](), lowWords[float32](), highWords[float32](), drawing[int32](), tally}
}

func grid(s *driver.Stream, n int) launch.Config {
	return launch.For(min(n, 256*min(s.Context().Device().MaxGrid[0], 1<<16)))
}

func define[T dtype.Number](step string, body any) *ptx.Kernel {
	type key string
	return kit.Cached(key(step), func() *ptx.Kernel { return ptx.Define("rand.categorical."+step+"."+word.Name[T](), body) })
}

// bad is the exponent of a weight that is negative or not finite.
const bad = math.MaxUint32

// split returns a weight's biased exponent, and its significand at the top of 64 bits.
func split[W dtype.Float](w ptx.Val[W]) (exponent word.Word, significand word.Pair) {
	var raw word.Pair
	width := 8
	if sample.Words[W]() == 2 {
		raw, width = word.Split(ptx.Bitcast[uint64](w)), 11
	} else {
		raw.Hi = ptx.Bitcast[uint32](ptx.Convert[float32](w))
		raw.Lo = word.Const(raw.Hi, 0)
	}
	size := raw.Hi.AndC(math.MaxInt32)
	exponent = size.ShrC(31 - width)
	significand.Lo = raw.Lo.ShlC(width)
	significand.Hi = size.ShlC(width).Or(raw.Lo.ShrC(32 - width)).AndC(math.MaxInt32).Or(exponent.MinC(1).ShlC(31))
	refused := exponent.EqC(1<<width - 1).Or(raw.Hi.Ne(size).And(size.Or(raw.Lo).NeC(0)))
	return ptx.Select(refused, word.Const(size, bad), exponent.MaxC(1)), significand
}

// tickets scales a weight so that any with the exponent top leaves spare bits clear.
func tickets[W dtype.Float](w ptx.Val[W], top, spare word.Word) word.Pair {
	exponent, t := split(w)
	zero := word.Const(top, 0)
	by := ptx.Select(top.EqC(bad), word.Const(top, 64), top.Sub(exponent).Add(spare))
	within := ptx.Convert[int](by.AndC(31))
	hi, lo := t.Hi.Shr(within), t.Lo.Shr(within).Or(t.Hi.ShlC(1).Shl(top.Builder().Int(31).Sub(within)))
	return word.Pair{Lo: ptx.Select(by.LtC(32), lo, ptx.Select(by.LtC(64), hi, zero)), Hi: ptx.Select(by.LtC(32), hi, zero)}
}

func exponents[W dtype.Float]() *ptx.Kernel {
	return define[W]("exponents", func(k *ptx.Builder, dst ptx.Out[uint32], weights ptx.In[W]) {
		for i := range k.GridStride(dst.Len()) {
			exponent, _ := split(weights.At(i))
			dst.Set(i, exponent)
		}
	})
}

func lowWords[W dtype.Float]() *ptx.Kernel {
	return define[W]("low", func(k *ptx.Builder, lo ptx.Out[uint32], weights ptx.In[W], top ptx.In[uint32], spare word.Word) {
		for i := range k.GridStride(lo.Len()) {
			lo.Set(i, tickets(weights.At(i), top.At(k.Int(0)), spare).Lo)
		}
	})
}

// highWords adds a carry wherever the sum of the low words has wrapped. So two scans of
// words make one of 64 bits, which not every device has.
func highWords[W dtype.Float]() *ptx.Kernel {
	return define[W]("high", func(k *ptx.Builder, hi ptx.Out[uint32], sums ptx.In[uint32], weights ptx.In[W], top ptx.In[uint32], spare word.Word) {
		for i := range k.GridStride(hi.Len()) {
			t := tickets(weights.At(i), top.At(k.Int(0)), spare)
			hi.Set(i, t.Hi.Add(word.Flag(sums.At(i).Lt(t.Lo))))
		}
	})
}

// holder returns the category with draw i's ticket, or the number of them if none has any.
func holder(lo, hi, random ptx.In[uint32], i ptx.Int) ptx.Int {
	k, w := i.Builder(), random.Load(i.MulC(2), 2)
	through := func(c ptx.Int) word.Pair { return word.Pair{Lo: lo.At(c), Hi: hi.At(c)} }
	ticket := through(lo.Len().SubC(1)).MulHi(word.Pair{Lo: w[0], Hi: w[1]})
	from, to := ptx.NewVar(k.Int(0)), ptx.NewVar(lo.Len())
	for range k.While(func() ptx.Bool { return from.Get().Lt(to.Get()) }) {
		middle := from.Get().Add(to.Get()).ShrC(1)
		k.If(ticket.Lt(through(middle)), func() { to.Set(middle) }).Else(func() { from.Set(middle.AddC(1)) })
	}
	return from.Get()
}

func drawing[I primitives.Index]() *ptx.Kernel {
	return define[I]("draw", func(k *ptx.Builder, dst ptx.Out[I], lo, hi, random ptx.In[uint32]) {
		for i := range k.GridStride(dst.Len()) {
			c := holder(lo, hi, random, i)
			dst.Set(i, ptx.Select(c.Lt(lo.Len()), ptx.Convert[I](c), ptx.Const(k, ^I(0))))
		}
	})
}

var tally = ptx.Define("rand.categorical.tally", func(k *ptx.Builder, counts ptx.InOut[uint32], lo, hi, random ptx.In[uint32]) {
	for i := range k.GridStride(random.Len().ShrC(1)) {
		c := holder(lo, hi, random, i)
		k.If(c.Lt(lo.Len()), func() { counts.AtomicAdd(c, ptx.Const[uint32](k, 1)) })
	}
})
