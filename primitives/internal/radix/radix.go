// Package radix is the stable radix sort, of one segment or of many at once.
//
// Each segment is sorted in the way that suits its length:
//
//   - In a tiny one, each key counts the keys that come before it (tiny.go).
//   - One that fits on chip has a block to itself (chip.go).
//   - The long ones are cut into pieces, and all take one pass together for each
//     digit (onesweep.go, or portable.go where blocks cannot wait for each other).
//
// Where offsets on the device give the lengths, a kernel first lists the work
// (pieces.go). Kernels know only the sizes of elements, so few are compiled.
package radix

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const (
	digitBits = 8
	digits    = 1 << digitBits
)

// Buffer is a buffer of elements of Size bytes. The zero value is an absent one.
type Buffer struct {
	Bytes memory.Buffer[byte]
	Size  int
}

// Len returns the number of elements.
func (b Buffer) Len() int { return b.Bytes.Len() / max(b.Size, 1) }

// Job is a sort whose arguments have been checked. Each source is the same as its
// destination, or apart from all that is written.
type Job struct {
	Order
	// Without Values, DstValues gets each key's place in its segment. Either
	// destination may be absent.
	Keys, DstKeys, Values, DstValues Buffer
	// Row is the length of every segment. If it is zero, Offsets cut the keys into them.
	Row     int
	Offsets Buffer
}

// Run enqueues the sort.
func (j Job) Run(s *driver.Stream, shape Shape) error {
	n := j.Keys.Len()
	if n == 0 {
		return nil
	}
	r := &run{s: s, shape: shape, scalars: scalars[int, uint32]{N: n, Row: j.Row, Origin: 1}}
	defer r.close()
	r.setOrder(j.Order, j.Keys.Size)
	r.data = data{keySize: j.Keys.Size, infinity: j.Infinity, listed: j.Row == 0, wide: shape.Wide || n >= 1<<30}
	r.buffers = [roles]Buffer{keys: j.Keys, dstKeys: j.DstKeys, values: j.Values, dstValues: j.DstValues, offsets: j.Offsets}
	// Positions cannot be fetched, so a device that cannot carry them refuses the launch.
	if j.Values.Size == 0 || r.carries(j.Values) && r.carries(j.DstValues) {
		r.valueSize = j.DstValues.Size
		r.sort()
	} else {
		r.sortAndGather()
	}
	return r.err
}

// run is a sort that is being enqueued. After an error its steps do nothing.
type run struct {
	s     *driver.Stream
	shape Shape
	data
	scalars[int, uint32]
	buffers [roles]Buffer
	owned   []Buffer
	err     error
}

// carries reports whether kernels can move b's elements along with the keys.
func (r *run) carries(b Buffer) bool {
	switch b.Size {
	case 0, 1, 2, 4:
		return b.Bytes.Alignment() >= b.Size
	case 8:
		return b.Bytes.Alignment() >= b.Size && r.s.Context().Device().Features.Has(ptx.FeatureInt64)
	}
	return false
}

func (r *run) sort() {
	longest := cmp.Or(r.Row, r.N)
	fits := r.shape.chipSize(len(r.shape.ChipItems) - 1)
	if longest > fits {
		r.Chunk = r.shape.pieceSize(r.data, r.N, r.Row)
	}
	if r.listed && longest > tinySize {
		r.list(fits)
	}
	if r.listed || longest <= tinySize {
		r.launch(tiny(r.data, r.buffers[offsets].Size), kit.CeilDiv(r.N, tinyStep))
	}
	for i, above := 0, tinySize; i < len(r.shape.ChipItems); i, above = i+1, r.shape.chipSize(i) {
		if longest > above && (r.listed || longest <= r.shape.chipSize(i)) {
			r.launch(onChip(r.data, r.shape.Warps, r.shape.ChipItems[i], above), r.resident(r.N/max(r.Row, above)))
		}
	}
	switch {
	case longest <= fits:
	case r.shape.Warps:
		r.onesweep(fits)
	default:
		r.portable(fits)
	}
}

// resident limits a grid whose blocks share work that only the device can count.
func (r *run) resident(blocks int) int {
	if r.listed {
		return min(blocks, max(16*r.s.Context().Device().Processors, 1024))
	}
	return blocks
}

// eachPass calls pass for each digit, with the buffers set so that the last one
// writes the destinations.
func (r *run) eachPass(pass func()) {
	passes, pairs := r.passes(), [][2]role{{keys, dstKeys}, {values, dstValues}}
	var targets [roles][2]Buffer // for when an even, or an odd, number of passes is left
	final := r.buffers
	for _, pair := range pairs {
		src, dst := r.buffers[pair[0]], r.buffers[pair[1]]
		size, moves := max(src.Size, dst.Size), passes%2 == 1 && memory.Overlap(src.Bytes, dst.Bytes)
		var spare Buffer
		if passes > 1 || moves {
			spare = r.scratch(r.N, size)
		}
		if moves { // the first pass would write what it reads
			r.copy(spare, src)
			r.buffers[pair[0]] = spare
		}
		if dst.Size == 0 && passes > 2 {
			dst = r.scratch(r.N, size)
		}
		targets[pair[1]] = [2]Buffer{dst, spare}
	}
	for r.Pass = range passes {
		left := passes - 1 - r.Pass
		for _, pair := range pairs {
			if r.Pass > 0 {
				r.buffers[pair[0]] = r.buffers[pair[1]]
			}
			if r.buffers[pair[1]] = targets[pair[1]][left%2]; left == 0 {
				r.buffers[pair[1]] = final[pair[1]]
			}
		}
		pass()
	}
}

func (r *run) take(alloc func(*driver.Stream, int) (memory.Buffer[byte], error), n, size int) Buffer {
	if r.err != nil || size == 0 {
		return Buffer{}
	}
	b := Buffer{Size: size}
	if b.Bytes, r.err = alloc(r.s, n*size); r.err == nil {
		r.owned = append(r.owned, b)
	}
	return b
}

func (r *run) scratch(n, size int) Buffer { return r.take(memory.Scratch[byte], n, size) }
func (r *run) zeros(n, size int) Buffer   { return r.take(memory.Alloc[byte], n, size) }

func (r *run) copy(dst, src Buffer) {
	if r.err == nil {
		r.err = memory.Copy(r.s, dst.Bytes, src.Bytes)
	}
}

func (r *run) close() {
	for _, b := range r.owned {
		b.Bytes.Close()
	}
}
