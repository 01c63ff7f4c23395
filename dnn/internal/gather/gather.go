// Package gather computes each element of a [batch, channels, ...] tensor from a box
// of elements in the same channel of another. Pooling and resizing are that, and so are
// their gradients, which therefore need no atomics.
package gather

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Space is the first spatial dimension.
const Space = 2

// Rule says which elements of the source make each of the destination, along one dimension.
// It is compiled into a kernel, and so must be comparable.
type Rule interface {
	fmt.Stringer
	// Declare declares one dimension's parameters, and returns the taps of a position.
	Declare(k *ptx.Builder) func(i ptx.Int) Taps
}

// Taps is the elements that make one, along a dimension.
type Taps struct {
	Count   ptx.Int // which is not read if the job is Exact
	At      func(t ptx.Int) Tap
	Divisor *kernel.Float // of their sum; optional
}

// Tap is one of them.
type Tap struct {
	Position ptx.Int
	Weight   *kernel.Float // in a sum; optional
	Counts   *ptx.Bool     // in a sum; optional
}

// Fold is how taps combine.
type Fold uint8

// The folds.
const (
	Sum   Fold = iota
	Max        // and its place in the plane goes to Indices, if they are present
	Route      // the sum of those whose Indices name the destination's place
)

// Job is an operation on checked tensors.
type Job struct {
	Dst, Src, Indices view.Tensor
	Rule              Rule
	Fold              Fold
	Taps              [3]int // the most, along each spatial dimension
	Exact             bool   // every count is just that
}

const (
	blockShift = 8
	threads    = 1 << blockShift
)

// Tuning is the constants that only affect speed.
var Tuning = struct {
	Unroll  int // taps that a thread loads at once
	Share   int // the fewest taps of a row that are worth a thread
	Threads int // for each processor, beyond which rows are not shared
}{Unroll: 9, Share: 4, Threads: 1024}

// Shapes returns an error unless two tensors differ only in their one to three spatial sizes.
func Shapes(yName, xName string, y, x *view.Tensor) error {
	if x.Rank <= Space || x.Rank > Space+3 || y.Rank != x.Rank || [Space]int(y.Shape[:]) != [Space]int(x.Shape[:]) {
		return view.Invalid("%s has the shape %s, and %s %s; both need the same batch and channels, and then one to three spatial dimensions", yName, y.Describe(), xName, x.Describe())
	}
	if x.Len() == 0 && y.Len() > 0 {
		return view.Invalid("%s has the shape %s, which has no elements to make %s of; its spatial sizes must be positive", xName, x.Describe(), yName)
	}
	return nil
}

// Plane returns the number of elements in one channel of one item.
func Plane(t *view.Tensor) int {
	size, _, _ := t.Merged(Space, t.Rank)
	return size
}

// variant returns the job's kernel, for threads that work alone.
func (j *Job) variant() variant {
	v := variant{rule: j.Rule, fold: j.Fold, dst: j.Dst.Data.Type, src: j.Src.Data.Type, indices: j.Indices.Data.Type, rank: j.Dst.Rank - Space, exact: j.Exact}
	channels := j.Dst.Shape[1]
	v.lanes = 16 / min(v.dst.Size(), v.src.Size())
	v.vector = channels%v.lanes == 0 && j.Dst.Aligned(1, 16) && j.Src.Aligned(1, 16) && (j.Indices.Absent() || j.Indices.Aligned(1, 16))
	if !v.vector {
		v.lanes = min(channels, 4) // which share the work of finding the taps
	}
	room := Tuning.Unroll
	for dim := v.rank - 1; dim >= 0; dim-- {
		v.unroll[dim] = max(min(j.Taps[dim], 4), 1)
		if !j.Exact && v.unroll[dim] > room {
			v.unroll[dim] = 1
		}
		if room /= v.unroll[dim]; j.Taps[dim] > v.unroll[dim] {
			room = 1 // so that the taps come in row-major order
		}
	}
	return v
}

// Kernel returns the job's kernel, for threads that work alone or in teams.
func (j *Job) Kernel(teams bool) *ptx.Kernel {
	v := j.variant()
	v.teams = teams
	return kernel.Of(v)
}

// team returns the logarithm of the number of threads that share each row of taps.
func (j *Job) team(s *driver.Stream, items int) int {
	last := j.Src.Rank - 1
	most := min(j.Taps[last-Space]/Tuning.Share, threads)
	if j.Exact || most < 2 {
		return 0
	}
	wanted := kit.CeilDiv(Tuning.Threads*s.Context().Device().Processors, items)
	if j.Src.Strides[last] == 1 {
		wanted = max(wanted, 32) // so that neighbours read neighbours
	}
	return bits.Len(uint(max(min(wanted, most), 1))) - 1
}

// Run enqueues the job. Pass adds the arguments of the rule for each spatial dimension, from 0.
func (j *Job) Run(s *driver.Stream, pass func(call kernel.Call, dim int)) error {
	if j.Dst.Len() == 0 {
		return nil
	}
	v := j.variant()
	groups := kit.CeilDiv(j.Dst.Shape[1], v.lanes)
	items := j.Dst.Shape[0] * groups * Plane(&j.Dst)
	if items > math.MaxInt32 {
		return fmt.Errorf("%w: a result of %s is too large; split the batch", driver.ErrLimit, j.Dst.Describe())
	}
	team := j.team(s, items)
	v.teams = team > 0

	call := kernel.NewCall()
	call.AddStrided(j.Dst, j.Src, j.Indices)
	indexed := &j.Src
	if j.Fold == Route {
		indexed = &j.Dst
	}
	call.AddInts(items, j.Dst.Shape[1], Plane(indexed)) // the last only so that a ptx.Int holds any place
	call.AddInts(indexed.Dims()[Space+1:]...)
	inner, spacing := 1, 0
	if j.Src.Strides[1] == 1 {
		inner, spacing = groups, blockShift-team
	}
	call.AddDivisors(inner, groups/inner)
	for dim := range v.rank {
		call.AddDivisors(j.Dst.Shape[Space+dim])
		pass(call, dim)
	}
	if v.teams {
		call.AddInts(team, spacing)
	}
	return call.Run(s, kernel.Of(v), kit.Grid(s, kit.CeilDiv(items, threads>>team)))
}
