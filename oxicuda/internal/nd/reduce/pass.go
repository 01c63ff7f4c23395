package reduce

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
)

// few is the most elements for which one kernel serves every layout of a rank.
const few = 1 << 15

// pass is a launch of a folder.
type pass struct {
	folder
	out, in      []nd.Array
	kept, folded []kernel.Dim
	columns      bool // the innermost dimension is kept
	count        int  // of the elements in each result
	scalars      []float64
	along        kernel.Dim // what a vector's elements lie along
}

// run enqueues one launch, or two if there are too few results to fill a device.
func (p pass) run(s *driver.Stream) error {
	whole := slices.Clone(p.kept)
	p.vector, p.unroll = 1, 4
	if kernel.Steps(p.kept)*p.count > few {
		p.tune()
	}
	if err := cmp.Or(kernel.CheckWalk(whole), kernel.CheckWalk(p.folded)); err != nil {
		return err
	}
	results, rounds := kernel.Steps(p.kept), kernel.Cover(kernel.Steps(p.folded), p.unroll)
	t := newTeams(results, rounds, p.columns, 5)
	parts := t.parts(results, rounds)
	if parts == 1 {
		return p.launch(s, t, 1, 0)
	}

	// The parts' states lie as the elements did, in rows or in columns.
	last := pass{folder: folder{fold: p.fold, after: p.after, vector: 1, unroll: 4}, out: p.out, kept: whole, count: p.count, scalars: p.scalars}
	results = kernel.Steps(whole)
	stride, partStride := parts, 1
	if p.columns {
		stride, partStride = 1, results
	}
	p.along.Strides[0] = stride
	for dim, d := range slices.Backward(whole) {
		p.kept[dim].Strides[0] = stride * (d.Size / p.kept[dim].Size)
		whole[dim].Strides = [kernel.MaxOperands]int{d.Strides[0], stride}
		stride *= d.Size
	}
	last.folded = []kernel.Dim{{Size: parts, Strides: [kernel.MaxOperands]int{1: partStride}}}
	var states nd.Temporaries
	defer states.Close()
	for _, of := range p.types() {
		if _, err := states.New(s, of, results*parts); err != nil {
			return err
		}
	}
	p.after, p.out, last.in = nil, states, states
	if err := p.launch(s, t, parts, partStride); err != nil {
		return err
	}
	return last.launch(s, newTeams(results, kernel.Cover(parts, last.unroll), p.columns, 3), 1, 0)
}

// tune gives each thread 16 bytes of neighbours at a time, or as many as every input's alignment allows.
func (p *pass) tune() {
	inner, vector := &p.folded[len(p.folded)-1], 16
	if p.columns {
		inner, vector = &p.kept[len(p.kept)-1], 32/len(p.types())/max(p.first.Size(), p.second.Size(), 4) // each has a state in shared memory
	}
	vector = min(vector, inner.Size&-inner.Size)
	for i, a := range p.in {
		if stride := inner.Strides[1+i]; stride == 0 {
			p.repeated |= 1 << i
			continue
		} else if stride > 1 {
			vector = 1
		}
		vector = min(vector, min(a.Data.Alignment(), 16)/a.Type.Size())
		for _, dims := range [][]kernel.Dim{p.kept, p.folded} {
			for dim := range dims {
				if stride := dims[dim].Strides[1+i]; &dims[dim] != inner && stride > 0 {
					vector = min(vector, stride&-stride)
				}
			}
		}
	}
	if vector == 1 {
		p.unroll, p.repeated = 8, 0
	} else {
		p.vector, p.abreast, p.along, *inner = vector, p.columns, *inner, inner.Grouped(vector)
	}
	for p.unroll > 1 && p.unroll*len(p.in)*p.vector > 32 { // or they would not fit in registers
		p.unroll /= 2
	}
}

func (p pass) launch(s *driver.Stream, t teams, parts, partStride int) error {
	c, results := kernel.NewCall(), kernel.Steps(p.kept)
	p.keptRank, p.foldedRank, p.outType = len(p.kept), len(p.folded), p.out[0].Type
	t.pass(c, results, parts)
	for _, a := range p.out {
		each.Pass(c, a)
	}
	for i, a := range p.in {
		p.inTypes[i] = a.Type
		each.Pass(c, a)
	}
	for _, program := range []*each.Program{p.before, p.after} {
		if program != nil {
			program.Pass(c, p.scalars)
		}
	}
	c.AddWalk(p.kept, p.operands())
	c.AddWalk(p.folded, p.operands())
	c.AddInts(p.along.Strides[:p.operands()]...)
	c.AddInts(parts*t.lanes(), partStride, p.count)
	return c.Run(s, p.folder, kit.Grid(s, t.tiles(results)*parts))
}
