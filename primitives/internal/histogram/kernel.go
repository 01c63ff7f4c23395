package histogram

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// params is those of a kernel's parameters that are the same for every type.
type params struct {
	Counts       ptx.InOut[uint32]
	Body         ptx.In[uint32]
	Bins, Copies ptx.Int
	Args         [argWords]elem.Word
}

// pass is a kernel's view of its work.
type pass struct {
	params
	k                 *ptx.Builder
	shape             Shape
	size              int // of an element
	head, tail, edges elem.Array
	bins              binner
}

// binner gives the bin of each item. Any number past the last bin stands for none.
type binner func(p *pass, items []elem.Words) []elem.Word

// family is the kernels that count one type in one way.
type family struct{ define func(Shape) *ptx.Kernel }

func newFamily[T elem.Number](name string, bins binner) *family {
	type all struct {
		Head, Tail, Edges ptx.In[T]
		Rest              params
	}
	size := elem.Size[T]()
	return &family{func(shape Shape) *ptx.Kernel {
		where := ".shared."
		if shape.Copies == 0 {
			where = ".global."
		}
		return kernel.Define("primitives.histogram."+name+where+elem.Name[T](), func(k *ptx.Builder, a *all) {
			(&pass{a.Rest, k, shape, size, elem.Source(a.Head), elem.Source(a.Tail), elem.Source(a.Edges), bins}).run()
		})
	}}
}

// Kernel returns the rule's kernel for a shape.
func (r Rule) Kernel(shape Shape) *ptx.Kernel {
	type key struct {
		*family
		Shape
	}
	shape.Blocks, shape.Copies = 0, min(shape.Copies, 1) // the launch gives these
	return kit.Cached(key{r.family, shape}, func() *ptx.Kernel { return r.family.define(shape) })
}

func (p *pass) run() {
	p.k.SetBlock(p.shape.Threads)
	if p.size == 8 {
		p.k.SetMinBlocks(1) // or the compiler spills, to fit two blocks
	}
	if p.shape.Copies == 0 {
		p.inGlobal()
	} else {
		p.inShared()
	}
}

func (p *pass) inShared() {
	k, thread := p.k, p.k.ThreadIdx().X
	zero, one, bins := ptx.Const[uint32](k, 0), ptx.Const[uint32](k, 1), ptx.Convert[uint32](p.Bins)
	counters, copies, used, spare := ptx.DynamicShared[uint32](k), p.Copies, p.Bins, 1
	if p.size == 1 {
		used, spare = k.Int(byteValues), 0
	}
	for i := range k.Stride(thread, used.AddC(spare).Mul(copies), k.BlockDim().X) {
		counters.Set(i, zero)
	}
	k.Barrier()
	k.EndPrologue()
	mine := thread.And(copies.SubC(1))
	p.each(func(items []elem.Words) {
		slots := slices.Concat(items...)
		if p.size > 1 {
			slots = elem.Map(p.bins(p, items), bins.Min)
		}
		for _, slot := range slots {
			counters.AtomicAdd(ptx.Convert[int](slot).Mul(copies).Add(mine), one)
		}
	})
	k.Barrier()
	for slot := range k.Stride(thread, used, k.BlockDim().X) {
		sum := ptx.NewVar(zero)
		for i := range k.Range(copies) { // each lane starts in its own bank
			sum.Set(sum.Get().Add(counters.At(slot.Mul(copies).Add(i.Xor(mine)))))
		}
		k.If(sum.Get().NeC(0), func() {
			bin := ptx.Convert[uint32](slot)
			if p.size == 1 {
				bin = p.bins(p, []elem.Words{{bin}})[0]
			}
			p.add(bin, sum.Get())
		})
	}
}

// inGlobal has each thread count a run of equal bins before it adds them, since
// atomics on one address go one at a time.
func (p *pass) inGlobal() {
	k := p.k
	k.EndPrologue()
	zero := ptx.Const[uint32](k, 0)
	last, run := ptx.NewVar(zero.Not()), ptx.NewVar(zero)
	p.each(func(items []elem.Words) {
		for _, bin := range p.bins(p, items) {
			k.If(bin.Ne(last.Get()), func() {
				p.add(last.Get(), run.Get())
				last.Set(bin)
				run.Set(zero)
			})
			run.Set(run.Get().AddC(1))
		}
	})
	p.add(last.Get(), run.Get())
}

// add adds to a count of the result, if there is such a bin. A count of two words is
// carried by hand, which needs no 64-bit atomics.
func (p *pass) add(bin, n elem.Word) {
	k, at := p.k, ptx.Convert[int](bin)
	k.If(bin.Lt(ptx.Convert[uint32](p.Bins)), func() {
		k.If(p.Counts.Len().Eq(p.Bins), func() { p.Counts.AtomicAdd(at, n) }).Else(func() {
			k.If(p.Counts.AtomicAdd(at.MulC(2), n).Add(n).Lt(n), func() {
				p.Counts.AtomicAdd(at.MulC(2).AddC(1), ptx.Const[uint32](k, 1))
			})
		})
	})
}

// each gives count every element once, among the threads of the grid.
func (p *pass) each(count func([]elem.Words)) {
	k, tile := p.k, p.shape.Threads*p.shape.Loads
	vectors := p.Body.Len().DivC(vectorWords)
	load := func(i ptx.Int) []elem.Word { return p.Body.Load(i.MulC(vectorWords), vectorWords) }
	// All blocks take equally many whole tiles, and share the rest by the vector.
	done := k.Int(0)
	if p.shape.Loads > 1 {
		rounds := vectors.DivC(tile).Div(k.GridDim().X)
		done = rounds.Mul(k.GridDim().X).MulC(tile)
		for first := range k.Stride(k.BlockIdx().X.MulC(tile).Add(k.ThreadIdx().X), done, k.GridDim().X.MulC(tile)) {
			loaded := make([][]elem.Word, p.shape.Loads)
			for i := range loaded {
				loaded[i] = load(first.AddC(i * p.shape.Threads))
			}
			for _, words := range loaded {
				count(p.split(words))
			}
		}
	}
	for i := range k.GridStride(vectors.Sub(done)) {
		count(p.split(load(done.Add(i))))
	}
	for i := range k.GridStride(p.head.Len().Add(p.tail.Len())) {
		item := elem.NewVar(slices.Repeat(elem.Const[uint32](k, 0), (p.size+3)/4))
		k.If(i.Lt(p.head.Len()), func() { item.Set(p.head.At(i)) }).Else(func() { item.Set(p.tail.At(i.Sub(p.head.Len()))) })
		count([]elem.Words{item.Get()})
	}
}

// split returns the elements that words hold.
func (p *pass) split(words elem.Words) (items []elem.Words) {
	if p.size >= 4 {
		return slices.Collect(slices.Chunk(words, p.size/4))
	}
	for _, w := range words {
		for shift := 0; shift < 32; shift += 8 * p.size {
			items = append(items, elem.Words{w.ShrC(shift).AndC(1<<(8*p.size) - 1)})
		}
	}
	return items
}
