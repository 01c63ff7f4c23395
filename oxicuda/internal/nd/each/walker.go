package each

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// walker is the kernel that goes through the first output in order. A thread takes a
// few vectors of neighbours, a block's width apart, and loads them all before it computes.
type walker struct {
	frame
	vector, unroll int
}

func (w walker) Name() string { return w.name(fmt.Sprintf("%dd_v%dx%d", w.rank, w.vector, w.unroll)) }

func (w walker) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	if w.unroll > 1 {
		k.SetMinBlocks(4) // or ptxas saves registers by putting off the later loads
	}
	p, sizes, count := w.declare(k), kernel.NewDivisors(k, w.rank-1), kernel.Int(k)
	k.EndPrologue()
	step := threads * w.unroll
	for first := range k.Stride(k.BlockIdx().X.MulC(step).Add(k.ThreadIdx().X), count, k.GridDim().X.MulC(step)) {
		indices, loaded := make([][]ptx.Int, w.unroll), make([][][]Value, w.unroll)
		for u := range indices {
			n := first
			if u > 0 { // past the end it reads its first again, so that no load is behind a branch
				n = ptx.Select(first.AddC(u*threads).Lt(count), first.AddC(u*threads), first)
			}
			indices[u] = unravel(n, sizes)
			indices[u][w.rank-1] = indices[u][w.rank-1].MulC(w.vector)
			for _, in := range p.in {
				loaded[u] = append(loaded[u], w.load(in, indices[u]))
			}
		}
		w.finish(p, indices[0], loaded[0])
		for u := 1; u < w.unroll; u++ {
			k.If(first.AddC(u*threads).Lt(count), func() { w.finish(p, indices[u], loaded[u]) })
		}
	}
}

func (w walker) load(in port, index []ptx.Int) []Value {
	switch in.reach {
	case straight:
		return in.Load(in.offset(index, 0), w.vector)
	case repeated:
		return slices.Repeat([]Value{in.At(in.offset(index, 0))}, w.vector)
	}
	values := make([]Value, w.vector)
	for i := range values {
		values[i] = in.At(in.offset(index, i))
	}
	return values
}

// finish computes and stores one vector of each output.
func (w walker) finish(p ports, index []ptx.Int, loaded [][]Value) {
	results, read := make([][]Value, len(p.out)), make([]Value, len(loaded))
	for along := range w.vector {
		for i, values := range loaded {
			read[i] = values[along]
		}
		for i, x := range p.compute(read, index, along) {
			results[i] = append(results[i], x)
		}
	}
	for i, out := range p.out {
		out.Store(out.offset(index, 0), results[i]...)
	}
}
