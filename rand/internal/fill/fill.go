// Package fill has the kernels that fill a buffer from a generator.
//
// A generator is one sequence of words. A thread takes an aligned group of four at a
// time, and a sampler turns them into elements. So an element depends on its place
// in the sequence, and on nothing about the grid.
package fill

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/rand/internal/engine"
	"github.com/oxicuda-go/oxicuda/rand/internal/word"
)

const (
	group   = 4 // words
	threads = 256
	// A launch stays between two multiples of this many words. Its indices are then
	// narrow, and no counter in it carries.
	span = 1 << 29
)

// Params is a distribution's parameters, in an encoding that its sampler chooses.
type Params [8]uint32

// Sampler turns each Words words into Yield elements. Both are 1, 2 or 4.
type Sampler[T dtype.Number] struct {
	Name         string // tells it from every other sampler of T
	Words, Yield int
	Sample       func(params, words []word.Word) []ptx.Val[T]
}

// Cost returns the number of words that n elements take.
func (m Sampler[T]) Cost(n int) uint64 {
	return (uint64(n) + uint64(m.Yield) - 1) / uint64(m.Yield) * uint64(m.Words)
}

// perGroup returns the number of elements that a group gives.
func (m Sampler[T]) perGroup() int { return group / m.Words * m.Yield }

// Source is a place in the sequence of a generator.
type Source struct {
	Recurrence   *engine.Recurrence // nil for Philox
	Seed, Offset uint64
}

// Tuning is how launches are cut up. It changes no result.
type Tuning struct {
	Groups  int // for a thread of Philox
	Threads int // for a multiprocessor, of a recurrence
	MinRows int // for a thread of a recurrence, to be worth its jump
}

// Usual is the tuning for every device.
var Usual = Tuning{Groups: 4, Threads: 512, MinRows: 32}

// Run fills dst. The source's offset is a multiple of the sampler's Words.
func Run[T dtype.Number](s *driver.Stream, dst memory.Buffer[T], from Source, m Sampler[T], p Params, t Tuning) error {
	kernel, each := Kernel(from.Recurrence, m), m.Words/m.Yield
	for dst.Len() > 0 {
		n := min(dst.Len(), int(span-from.Offset%span)/each)
		skip := int(from.Offset%group) / each
		j := job{Source: from, Tuning: t, kernel: kernel, groups: (skip + n + m.perGroup() - 1) / m.perGroup()}
		whole := 0
		if skip == 0 {
			whole = n / m.perGroup()
		}
		j.args = []any{dst.Slice(0, n), j.groups, whole, skip, p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]}
		run := j.philox
		if from.Recurrence != nil {
			run = j.recurrence
		}
		if err := run(s); err != nil {
			return err
		}
		dst, from.Offset = dst.Slice(n, dst.Len()), from.Offset+m.Cost(n)
	}
	return nil
}

// job is one launch.
type job struct {
	Source
	Tuning
	kernel *ptx.Kernel
	groups int
	args   []any // those that every kernel starts with
}

// Kernel returns the kernel for a sampler and a recurrence, or Philox if that is nil.
func Kernel[T dtype.Number](r *engine.Recurrence, m Sampler[T]) *ptx.Kernel {
	type key struct {
		r    *engine.Recurrence
		name string
	}
	return kit.Cached(key{r, m.Name}, func() *ptx.Kernel { return define(r, m) })
}

// emitter builds the sampling and storing of the launch's group g.
type emitter func(g ptx.Int, words []word.Word)

func define[T dtype.Number](r *engine.Recurrence, m Sampler[T]) *ptx.Kernel {
	name := "." + m.Name + "." + word.Name[T]()
	if r == nil {
		return ptx.Define("rand.philox"+name, func(k *ptx.Builder, dst ptx.Out[T], groups, whole, skip ptx.Int,
			p0, p1, p2, p3, p4, p5, p6, p7, key0, key1, counter0, counter1, lane word.Word, each ptx.Int,
		) {
			emit := m.emitter(dst, whole, skip, p0, p1, p2, p3, p4, p5, p6, p7)
			philox(k, groups, each, word.Pair{Lo: key0, Hi: key1}, word.Pair{Lo: counter0, Hi: counter1}, lane, emit)
		})
	}
	return ptx.Define("rand."+r.Name+name, func(k *ptx.Builder, dst ptx.Out[T], groups, whole, skip ptx.Int,
		p0, p1, p2, p3, p4, p5, p6, p7 word.Word, table ptx.In[uint32], lead, rows ptx.Int,
	) {
		recurrence(k, r, groups, lead, rows, table, m.emitter(dst, whole, skip, p0, p1, p2, p3, p4, p5, p6, p7))
	})
}

// emitter stores the groups below whole in vectors. The others may hang over an end
// of dst, which starts skip elements into the first.
func (m Sampler[T]) emitter(dst ptx.Out[T], whole, skip ptx.Int, params ...word.Word) emitter {
	return func(g ptx.Int, words []word.Word) {
		var values []ptx.Val[T]
		for unit := range slices.Chunk(words, m.Words) {
			values = append(values, m.Sample(params, unit)...)
		}
		k, first := g.Builder(), g.MulC(len(values))
		k.If(g.Lt(whole), func() {
			n := min(len(values), 16/word.Size[T]())
			for i := 0; i < len(values); i += n {
				dst.Store(first.AddC(i), values[i:i+n]...)
			}
		}).Else(func() {
			for i, x := range values {
				at := first.Sub(skip).AddC(i)
				k.If(at.GeC(0).And(at.Lt(dst.Len())), func() { dst.Set(at, x) })
			}
		})
	}
}
