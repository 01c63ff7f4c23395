package each

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Item is one set of operands for [RunList].
type Item struct{ Out, In []nd.Array }

const (
	// listed is the most elements of an item that shares a launch. A larger one keeps
	// the device busy for longer than its own launch takes.
	listed = 1 << 18
	// listBuffers is the most buffers in a launch. They fit 4 KiB of parameters.
	listBuffers = 128
)

// RunList is [RunAll] for each item, as an optimiser's step needs. Small items share
// launches, so none may write what another reads or writes. If one is refused, none runs.
func RunList(s *driver.Stream, items []Item, exprs []Expr, scalars []float64) error {
	all := make([]*job, 0, len(items))
	defer func() {
		for _, j := range all {
			j.release()
		}
	}()
	for i, item := range items {
		all = append(all, jobs.Get().(*job))
		if err := all[i].prepare(s, item.Out, exprs, scalars, item.In); err != nil {
			return fmt.Errorf("item %d: %w", i, err)
		}
	}
	manyBuffers := s.Context().Device().Features.Has(ptx.FeatureInlinePTX) // other APIs bind few to a kernel
	var order []frame
	groups := map[frame][]*job{}
	for _, j := range all {
		if j.empty() {
			continue
		}
		if f, ok := j.flat(); ok && manyBuffers {
			if groups[f] = append(groups[f], j); len(groups[f]) == 1 {
				order = append(order, f)
			}
		} else if err := j.run(s); err != nil {
			return err
		}
	}
	for _, f := range order {
		l := lister{f, min(32, listBuffers/f.arrays())}
		for group := groups[f]; len(group) > 0; group = group[min(l.items, len(group)):] {
			if err := l.run(s, group[:min(l.items, len(group))]); err != nil {
				return err
			}
		}
	}
	return nil
}

// flat returns the job's frame if it is small, and each operand is one run or one element.
func (j *job) flat() (frame, bool) {
	f := j.frame()
	if f.rank > 1 || j.shape[0] > listed || len(j.program.Indices) > 0 {
		return f, false
	}
	for i := range j.operands {
		switch stride := j.operands[i].strides[0]; {
		case stride > 1:
			return f, false
		case stride == 0 && j.shape[0] > 1:
			f.slots[i].reach = repeated
		}
	}
	return f, true
}

// lister is the kernel for several flat jobs. Each block belongs to one. Only its
// loads and stores are repeated for each job, and not the expression.
type lister struct {
	frame
	items int
}

func (l lister) run(s *driver.Stream, group []*job) error {
	if len(group) == 1 {
		return group[0].run(s)
	}
	call, blocks := kernel.NewCall(), 0
	for i := range l.items {
		j, count := group[min(i, len(group)-1)], 0
		if i < len(group) {
			count = j.shape[0]
		}
		j.passBuffers(call)
		call.AddInts(blocks, count)
		blocks += kit.CeilDiv(count, threads)
	}
	l.program.Pass(call, group[0].scalars)
	return call.Run(s, l, kit.Grid(s, blocks))
}

func (l lister) Name() string { return l.name("list") }

func (l lister) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	arrays, starts, counts := make([][]port, l.items), make([]ptx.Int, l.items), make([]ptx.Int, l.items)
	for i := range arrays {
		arrays[i], starts[i], counts[i] = l.buffers(k), kernel.Int(k), kernel.Int(k)
	}
	p, block := ports{program: l.program, body: l.program.Declare(k)}, k.BlockIdx().X
	// mine finds the block's job by halving, and calls do if the thread has an element of it.
	var mine func(from, to int, do func([]port, ptx.Int))
	mine = func(from, to int, do func([]port, ptx.Int)) {
		if half := (from + to) / 2; half > from {
			k.If(block.Lt(starts[half]), func() { mine(from, half, do) }).Else(func() { mine(half, to, do) })
			return
		}
		at := block.Sub(starts[from]).MulC(threads).Add(k.ThreadIdx().X)
		k.If(at.Lt(counts[from]), func() { do(arrays[from], at) })
	}
	k.EndPrologue()
	held, read := make([]Var, len(l.program.Inputs)), make([]Value, len(l.program.Inputs))
	for i := range held {
		held[i] = NewVar(Integer(k, l.slots[l.outputs()+i].typ, 1))
	}
	mine(0, l.items, func(job []port, at ptx.Int) {
		for i, in := range job[l.outputs():] {
			if in.reach == repeated {
				held[i].Set(in.At(k.Int(0)))
			} else {
				held[i].Set(in.At(at))
			}
		}
	})
	for i, v := range held {
		read[i] = v.Get()
	}
	results := p.compute(read, nil, 0)
	mine(0, l.items, func(job []port, at ptx.Int) {
		for i, x := range results {
			job[i].Set(at, x)
		}
	})
}
