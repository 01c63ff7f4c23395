package each

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// tiler is the kernel for inputs that lie across the output's rows. A block takes a
// square of the last two dimensions, and turns those inputs in shared memory.
type tiler struct {
	frame
	side int
}

// tiler returns that kernel, and the dimension that its turned inputs run along. Its
// side is zero if there are none, or if most of each square would be empty.
func (j *job) tiler(s *driver.Stream, f frame) (t tiler, across int) {
	const narrowest, mostWords = 12, 3 // three words of 32×33 fit any device
	last, words := len(j.shape)-1, 0
	for i := j.outputs; i < f.arrays() && j.shape[last] >= narrowest; i++ {
		o := &j.operands[i]
		dim := slices.Index(o.strides[:last], 1)
		if dim >= 0 && o.strides[last] > 1 && j.shape[dim] >= narrowest && (words == 0 || dim == across) && words+wordsIn(o.typ) <= mostWords {
			f.slots[i].reach, across, words = turned, dim, words+wordsIn(o.typ)
		}
	}
	switch {
	case words == 0:
		return tiler{}, 0
	case words == 1 && min(j.shape[across], j.shape[last]) > 32 && s.Context().Device().MaxShared >= 32<<10:
		return tiler{f, 64}, across
	}
	return tiler{f, 32}, across
}

func (j *job) runTiles(s *driver.Stream, t tiler, across int) error {
	rows := t.rank - 2
	j.swap(across, rows)
	defer j.swap(across, rows)
	var room [nd.MaxRank]int
	tiles := append(room[:0], j.shape...)
	tiles[rows], tiles[rows+1] = kit.CeilDiv(tiles[rows], t.side), kit.CeilDiv(tiles[rows+1], t.side)
	call := kernel.NewCall()
	j.pass(call, t.frame)
	kit.AddDivisors(call.Args, tiles[1:]...)
	call.AddInts(j.shape[rows], j.shape[rows+1], nd.Count(tiles))
	return call.Run(s, t, kit.Grid(s, nd.Count(tiles)))
}

func (j *job) swap(a, b int) {
	j.shape[a], j.shape[b] = j.shape[b], j.shape[a]
	for i := range j.operands {
		strides := &j.operands[i].strides
		strides[a], strides[b] = strides[b], strides[a]
	}
}

func (t tiler) Name() string { return t.name(fmt.Sprintf("%dd_t%d", t.rank, t.side)) }

func (t tiler) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	p, tiles := t.declare(k), kernel.NewDivisors(k, t.rank-1)
	height, width, count := kernel.Int(k), kernel.Int(k), kernel.Int(k)
	pitch, step := t.side+1, threads/t.side // an odd pitch spreads a column over the banks
	staged := make([]Buffer, len(p.in))
	for i, in := range p.in {
		if in.reach == turned {
			staged[i] = Shared(k, in.typ, t.side*pitch)
		}
	}
	near, far := k.ThreadIdx().X.RemC(t.side), k.ThreadIdx().X.DivC(t.side)
	k.EndPrologue()
	for tile := range kit.Blocks(k, count) {
		corner := unravel(tile, tiles)
		top, left := corner[t.rank-2].MulC(t.side), corner[t.rank-1].MulC(t.side)
		at := func(row, col ptx.Int) []ptx.Int { return append(slices.Clone(corner[:t.rank-2]), row, col) }
		for i, in := range p.in {
			if in.reach != turned {
				continue
			}
			// Past an edge it reads the edge again, so that no load is behind a branch.
			row, values := top.Add(near).Min(height.SubC(1)), []Value(nil)
			for col := 0; col < t.side; col += step {
				values = append(values, in.At(in.offset(at(row, left.Add(far).AddC(col).Min(width.SubC(1))), 0)))
			}
			for n, x := range values {
				staged[i].Set(far.AddC(n*step).MulC(pitch).Add(near), x)
			}
		}
		k.Barrier()
		k.If(left.Add(near).Lt(width), func() {
			for row := range k.Stride(far, height.Sub(top).MinC(t.side), k.Int(step)) {
				index, read := at(top.Add(row), left.Add(near)), make([]Value, len(p.in))
				for i, in := range p.in {
					if in.reach == turned {
						read[i] = staged[i].At(near.MulC(pitch).Add(row))
					} else {
						read[i] = in.At(in.offset(index, 0))
					}
				}
				for i, x := range p.compute(read, index, 0) {
					p.out[i].Set(p.out[i].offset(index, 0), x)
				}
			}
		})
		k.Barrier()
	}
}
