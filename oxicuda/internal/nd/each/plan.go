package each

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
)

const (
	threads = 256
	// few is the most elements that go one to a thread, whatever their layout. A launch
	// then takes longer than they do, and one kernel serves every layout of a rank.
	few = 1 << 15
	// most is the most elements in a launch, which keeps its divisions within a word.
	most = 1 << 29
)

// run chooses kernels for a job, and enqueues them.
func (j *job) run(s *driver.Stream) error {
	count, last := nd.Count(j.shape), len(j.shape)-1
	if count > most {
		dim := slices.Index(j.shape, slices.Max(j.shape))
		half := j.shape[dim] / 2
		if half > 256 {
			half &^= 255 // keeps both parts aligned
		}
		return j.cut(s, dim, half)
	}
	w := walker{frame: j.frame(), vector: 1, unroll: 1}
	if count > few {
		if t, across := j.tiler(s, w.frame); t.side > 0 {
			return j.runTiles(s, t, across)
		}
		if vector := j.vector(); j.shape[last]%vector == 0 {
			w.vector = vector
		} else if j.shape[last] > few {
			return j.cut(s, last, j.shape[last]/vector*vector)
		}
		j.tune(&w)
	}
	call := kernel.NewCall()
	j.pass(call, w.frame)
	for dim, size := range j.shape[1:] {
		if dim+1 == last {
			size /= w.vector
		}
		kit.AddDivisors(call.Args, size)
	}
	call.AddInts(count / w.vector)
	return call.Run(s, w, kit.Grid(s, kit.CeilDiv(count/w.vector, threads*w.unroll)))
}

// vector returns how many neighbours a thread takes: 16 bytes of the widest operand
// that runs along the rows, or fewer if the outputs' alignment requires it.
func (j *job) vector() int {
	widest, last := 1, len(j.shape)-1
	for i := range j.operands {
		if o := &j.operands[i]; o.typ != 0 && o.strides[last] == 1 {
			widest = max(widest, o.typ.Size())
		}
	}
	vector := 16 / widest
	for i := range j.outputs {
		for vector > 1 && !j.aligned(&j.operands[i], vector) {
			vector /= 2
		}
	}
	return vector
}

// aligned reports whether each row of an array is whole accesses of that many elements.
func (j *job) aligned(o *operand, vector int) bool {
	last := len(j.shape) - 1
	return o.typ != 0 && o.strides[last] == 1 && o.array().Data.Alignment() >= vector*o.typ.Size() &&
		!slices.ContainsFunc(o.strides[:last], func(stride int) bool { return stride%vector != 0 })
}

// tune says how each operand is reached, and unrolls until a thread has 32 bytes on
// their way from memory.
func (j *job) tune(w *walker) {
	loaded := 0
	for i := range j.operands {
		switch o := &j.operands[i]; {
		case o.typ == 0:
			continue
		case o.strides[w.rank-1] == 0:
			w.slots[i].reach = repeated
			continue
		case j.aligned(o, w.vector):
			w.slots[i].reach = straight
		}
		if i >= j.outputs {
			loaded += w.vector * j.operands[i].typ.Size()
		}
	}
	for w.unroll < 4 && w.unroll*loaded < 32 && w.unroll*w.vector < 16 {
		w.unroll *= 2
	}
}
