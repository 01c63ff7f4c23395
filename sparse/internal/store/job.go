package store

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// job is an arena from which arrays can be kept. Once it has failed, its methods do nothing.
type job struct {
	array.Arena
	made []array.Array
}

func newJob(s *driver.Stream) *job { return &job{Arena: array.Arena{Stream: s}} }

// zeros returns an array that [job.finish] can keep.
func (j *job) zeros(t array.Type, n int) (x array.Array) {
	if j.Err == nil {
		x, j.Err = array.Alloc(j.Stream, t, n)
		j.made = append(j.made, x)
	}
	return x
}

// finish frees every array, except those to keep if the job has succeeded.
func (j *job) finish(keep ...array.Array) error {
	j.Close()
	for _, x := range j.made {
		kept := x.Len() == 0 || slices.ContainsFunc(keep, func(y array.Array) bool { return memory.Overlap(x.Bytes, y.Bytes) })
		if j.Err != nil || !kept {
			x.Close()
		}
	}
	return j.Err
}

// fail ends the job with err, unless that is nil or the job has ended.
func (j *job) fail(err error) { j.Do(func() error { return err }) }

func (j *job) slice(x array.Array, from, to int) array.Array {
	if j.Err != nil {
		return array.Array{}
	}
	return x.Slice(from, to)
}

func (j *job) copy(dst, src array.Array) array.Array {
	j.Do(func() error { return memory.Copy(j.Stream, dst.Bytes, src.Bytes) })
	return dst
}

// clone returns a copy that can be kept.
func (j *job) clone(x array.Array) array.Array { return j.copy(j.zeros(x.Type, x.Len()), x) }

// gather returns the elements of src at some positions, in an array that can be kept.
func (j *job) gather(src, from array.Array) array.Array {
	dst := j.zeros(src.Type, from.Len())
	j.Do(func() error { return index.Gather(j.Stream, dst, src, from) })
	return dst
}

func (j *job) expand(lines, offsets array.Array) array.Array {
	j.Do(func() error { return index.Expand(j.Stream, lines, offsets) })
	return lines
}

// last waits for the stream, and returns x's last element.
func (j *job) last(x array.Array) (last int) {
	if j.Err == nil {
		last, j.Err = index.Last(j.Stream, x)
	}
	return last
}

// total turns counts, and one spare element, into offsets. It returns their sum.
func (j *job) total(counts array.Array) int {
	j.Do(func() error { return index.Scan(j.Stream, counts) })
	return j.last(counts)
}

// run launches a grid-stride kernel on n items.
func run[V kernel.Variant](j *job, v V, n int, arrays []array.Array, ints ...int) {
	j.Do(func() error {
		return kernel.With(arrays...).Ints(ints...).Run(j.Stream, kernel.Of(v), kit.For(n))
	})
}

type arrays = []array.Array

func closeAll(all ...array.Array) {
	for _, x := range all {
		x.Close()
	}
}
