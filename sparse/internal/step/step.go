// Package step has the small kernels of which an analysis is made: each does one thing
// for every item of some arrays of int32.
package step

import (
	"iter"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// Step is a kernel, and the numbers that it is to be given.
type Step struct {
	*ptx.Kernel
	ints []int
}

// New defines a step. Its body declares arrays, then numbers, and loops over [Params.Items].
func New(name string, body func(Params)) Step {
	return Step{Kernel: ptx.Define("sparse_"+name, func(k *ptx.Builder, items ptx.Int) { body(Params{k, items}) })}
}

// With returns s with arguments for [Params.Number].
func (s Step) With(numbers ...int) Step { return Step{s.Kernel, numbers} }

// Run enqueues s for so many items, unless the job has failed.
func (s Step) Run(j *Job, items int, arrays ...array.Array) {
	j.Do(func() error {
		return kernel.With().Ints(items).Arrays(arrays...).Ints(s.ints...).Run(j.Stream, s.Kernel, kit.For(items))
	})
}

// Params declares a step's parameters.
type Params struct {
	*ptx.Builder
	items ptx.Int
}

// In declares an array that is only read.
func (p Params) In() kernel.Indices { return kernel.In(p.Builder, array.Int32) }

// Out declares an array that is written too.
func (p Params) Out() kernel.Indices { return kernel.InOut(p.Builder, array.Int32) }

// Number declares an integer.
func (p Params) Number() ptx.Int { return kernel.Int(p.Builder) }

// Items is a device loop over the thread's share of the items.
func (p Params) Items() iter.Seq[ptx.Int] { return p.GridStride(p.items) }

// Job is an analysis under way. Its arrays are freed with it, but for those that it is told to keep.
type Job struct{ array.Arena }

// Ints returns n uninitialised integers.
func (j *Job) Ints(n int) array.Array { return j.Scratch(array.Int32, n) }

// Zeros returns n zeros.
func (j *Job) Zeros(n int) array.Array { return j.Alloc(array.Int32, n) }

// Copy copies src into dst, starting at an element.
func (j *Job) Copy(dst array.Array, at int, src array.Array) {
	j.Do(func() error { return memory.Copy(j.Stream, dst.Slice(at, at+src.Len()).Bytes, src.Bytes) })
}

// Convert copies indices into an array of either type.
func (j *Job) Convert(dst, src array.Array) {
	if dst.Type == src.Type {
		j.Copy(dst, 0, src)
	} else {
		Step{Kernel: kernel.Of(converter{dst.Type, src.Type})}.Run(j, dst.Len(), dst, src)
	}
}

type converter struct{ to, from array.Type }

func (c converter) Name() string { return "convert_" + c.from.String() + "_" + c.to.String() }

func (c converter) Define(k *ptx.Builder) {
	n, dst, src := kernel.Int(k), kernel.InOut(k, c.to), kernel.In(k, c.from)
	for i := range k.GridStride(n) {
		dst.Set(i, src.At(i))
	}
}

// Scan turns counts, which have a spare element at the end, into offsets. It waits for the stream, and returns their sum.
func (j *Job) Scan(counts array.Array) (sum int) {
	j.Do(func() error { return index.Scan(j.Stream, counts) })
	j.Do(func() (err error) { sum, err = index.Last(j.Stream, counts); return err })
	return sum
}

// Greatest is [index.Greatest].
func (j *Job) Greatest(x array.Array) (greatest int) {
	j.Do(func() (err error) { greatest, err = index.Greatest(j.Stream, x); return err })
	return greatest
}

// Lines returns the line of each of so many entries.
func (j *Job) Lines(offsets array.Array, entries int) array.Array {
	lines := j.Ints(entries)
	j.Do(func() error { return index.Expand(j.Stream, lines, offsets) })
	return lines
}

// Group sorts keys, which are below limit, with their items. It returns where each key starts.
func (j *Job) Group(keys, items array.Array, limit int) (offsets array.Array) {
	offsets = j.Ints(limit + 1)
	j.Do(func() error { return index.Sort(j.Stream, keys, items, limit) })
	j.Do(func() error { return index.Compress(j.Stream, offsets, keys) })
	return offsets
}

// Keep moves arrays of integers into one allocation that outlives the job, and returns that. A
// kernel can then take them all, even on a device that binds few buffers.
func (j *Job) Keep(arrays ...*array.Array) (all array.Array) {
	const alignment = 32 // a cache line
	room := func(x *array.Array) int { return kit.CeilDiv(x.Len(), alignment) * alignment }
	n := 0
	for _, x := range arrays {
		n += room(x)
	}
	all, at := j.Lasting(array.Int32, n), 0
	for _, x := range arrays {
		if j.Copy(all, at, *x); j.Err == nil {
			*x, at = all.Slice(at, at+x.Len()), at+room(x)
		}
	}
	return all
}

// Lasting returns n zeros that outlive the job.
func (j *Job) Lasting(t array.Type, n int) (x array.Array) {
	j.Do(func() (err error) { x, err = array.Alloc(j.Stream, t, n); return err })
	return x
}
