package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
)

// order is one launch of a [family]'s kernel. It goes by value, since a pointer
// that is passed through an interface would be allocated.
type order struct {
	Product
	s      *driver.Stream
	config Config
	split  Split
	table  memory.Buffer[int32] // of groups
}

// launch enqueues the kernel itself, on operands that it takes as they are.
func (p Product) launch(s *driver.Stream, config Config, split Split) error {
	table, err := p.groupTable(s, config)
	if err != nil {
		return err
	}
	defer table.Close()
	return familyOf(config).launch(order{p, s, config, split, table})
}

func (o *order) processors() int { return o.s.Context().Device().Processors }

// withBuffers launches a kernel whose threads read A and B, with a block for so many tiles.
func (o *order) withBuffers(tiles int) error {
	v, args := o.variant(o.s.Context(), o.config), kit.Args()
	o.passFrame(args, o.config.Band, o.table)
	o.A.Data.Pass(args)
	o.B.Data.Pass(args)
	args.AddInts(o.A.Stride, o.B.Stride)
	o.passResult(args, v)
	return kit.Run(o.s, v.kernel(), kit.Grid(o.s, kit.CeilDiv(o.places(o.config), tiles)), args)
}

// withTensors launches a kernel that reads A and B by TMA, with at most so many blocks.
// The grid is persistent, so that one tile's loads and stores overlap the next one's arithmetic.
func (o *order) withTensors(blocks int) error {
	v, r := o.variant(o.s.Context(), o.config), o.config.rounds(blocks, o.places(o.config))
	slices := r.last * o.split.Slices
	w, err := newWorkspace(o.s, o.config, slices)
	defer w.close()
	if err != nil {
		return err
	}
	if r.full == 0 {
		r.workers = min(r.workers, r.last+slices)
	}
	// TMA takes an item's number, not its offset. Layers are all in the one matrix.
	items, stepA, stepB := o.items(), o.Batch.A, o.Batch.B
	if o.layer > 0 {
		stepA, stepB = 0, 0
	}
	o.Batch.A, o.Batch.B = min(stepA, 1), min(stepB, 1)

	args := kit.Args()
	o.passFrame(args, o.config.Band, o.table)
	for i, t := range [...]launch.TensorArg{tensorOf(o.A, v.batched, items, stepA), tensorOf(o.B, v.batched, items, stepB)} {
		if args.AddTensor(t); v.Family != Hopper {
			continue
		}
		if alongK := [...]bool{!v.form.TransA, v.form.TransB}; alongK[i] {
			t = t.Edge()
		}
		args.AddTensor(t) // see [supply]
	}
	if v.byTMA {
		args.AddTensor(tensorOf(o.C, v.batched, items, o.Batch.C))
	}
	if v.split = slices > 0; v.split {
		args.AddInts(o.split.Slices, o.split.Steps)
		launch.AddBuffer(args, w.sums)
		launch.AddBuffer(args, w.flags)
	}
	o.passResult(args, v)
	return kit.Run(o.s, v.kernel(), launch.Grid(r.workers*v.Cluster), args)
}

func tensorOf(m view.Matrix, batched bool, items, step int) launch.TensorArg {
	count, length := m.Lines()
	dims, strides := []int{items, count, length}, []int{step, m.Stride, 1}
	switch {
	case !batched:
		dims, strides = dims[1:], strides[1:]
	case step == 0:
		dims[0], strides[0] = 1, m.Stride
	}
	return m.Data.Tensor(dims, strides)
}
