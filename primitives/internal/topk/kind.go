package topk

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Kind is a type of element, and which end of it is best. It holds all that
// is generic, so that each kernel's body is compiled by Go once.
type Kind struct{ *kind }

type kind struct {
	name string
	size int
	// onTable defines a kernel of a table, and onSource one that builds a level of a pyramid.
	onTable  func(name string, body func(*table)) *ptx.Kernel
	onSource func(name string, floats bool, body func(k *ptx.Builder, dst ptx.Out[uint32], best func(at ptx.Int) elem.Words)) *ptx.Kernel
}

// KindOf returns the kind of T.
func KindOf[T elem.Number](smallest bool) Kind {
	type key bool
	return kit.Cached(key(smallest), func() Kind {
		name, worst := "largest.", elem.Lowest[T]()
		if smallest {
			name, worst = "smallest.", elem.Highest[T]()
		}
		size := elem.Size[T]()
		rank := func(x ptx.Val[T]) elem.Words { return rankOf(elem.Key(x), size, smallest) }
		onTable := func(name string, body func(*table)) *ptx.Kernel {
			type params struct {
				Src    ptx.In[T]
				Values ptx.Out[T]
				Rest   tableParams
			}
			return kernel.Define(name, func(k *ptx.Builder, p *params) {
				k.EndPrologue()
				body(&table{
					tableParams: p.Rest, k: k, n: p.Src.Len(),
					rank: func(i ptx.Int) elem.Words { return rank(p.Src.At(i)) },
					move: func(to, from ptx.Int) { p.Values.Set(to, p.Src.At(from)) },
					fill: func(to ptx.Int) { p.Values.Set(to, elem.Unpack[T](elem.Const(k, worst))) },
				})
			})
		}
		onSource := func(name string, floats bool, body func(*ptx.Builder, ptx.Out[uint32], func(ptx.Int) elem.Words)) *ptx.Kernel {
			return ptx.Define(name, func(k *ptx.Builder, dst ptx.Out[uint32], src ptx.In[T]) {
				body(k, dst, func(at ptx.Int) elem.Words {
					items := src.Load(at, vectorBytes/size)
					if floats && !smallest && elem.IsFloat[T]() && (size == 2 || size == 4) {
						return rank(ptx.Convert[T](greatest(elem.Map(items, ptx.Convert[float32, T]))))
					}
					return elem.Monoid{Combine: elem.Least}.Fold(elem.Map(items, rank))
				})
			})
		}
		return Kind{&kind{name + elem.Name[T](), size, onTable, onSource}}
	})
}

// rankOf turns the key of an element of size bytes into a rank of that size.
func rankOf(key elem.Words, size int, smallest bool) elem.Words {
	if smallest {
		return key
	}
	return elem.Map(key, func(w elem.Word) elem.Word { return w.XorC(^uint32(0) >> (32 - 8*min(size, 4))) })
}

func greatest(items []ptx.Val[float32]) ptx.Val[float32] {
	if len(items) == 1 {
		return items[0]
	}
	return greatest(items[:len(items)/2]).Max(greatest(items[len(items)/2:]))
}

// define keeps a kernel of a table, by its step's name and whatever else is compiled into it.
func (f format) define(step string, constant int, body func(*table, layout)) *ptx.Kernel {
	type key struct {
		format
		step     string
		constant int
	}
	return kit.Cached(key{f, step, constant}, func() *ptx.Kernel {
		return f.onTable("primitives.topk."+step+"."+f.name, func(t *table) { body(t, f.layout()) })
	})
}

type tableParams struct {
	Indices    ptx.Out[uint32]
	Offsets    ptx.In[uint32]
	IndexWords ptx.Int
	Rows       ptx.Int
	Longest    ptx.Int
	K          ptx.Int
	// What these hold is up to each kernel.
	Work, State ptx.InOut[uint32]
	A, B        ptx.Int
}

// table is a kernel's view of a [Problem].
type table struct {
	tableParams
	k    *ptx.Builder
	n    ptx.Int
	rank func(i ptx.Int) elem.Words
	move func(to, from ptx.Int) // copies an element to the values
	fill func(to ptx.Int)       // sets a value to the worst there is
}

// span returns where a row starts, and its length. It lies in the source, whatever the offsets.
func (t *table) span(row ptx.Int) (start, length ptx.Int) {
	from, size := ptx.NewVar(t.k.Int(0)), ptx.NewVar(t.Longest)
	t.k.If(t.Offsets.Len().GtC(0), func() {
		from.Set(t.offset(row))
		size.Set(t.offset(row.AddC(1)).Sub(from.Get()).MaxC(0))
	}).Else(func() { from.Set(row.Mul(t.Longest)) })
	return from.Get(), size.Get()
}

func (t *table) offset(i ptx.Int) ptx.Int {
	at, above := i.Mul(t.IndexWords), t.IndexWords.SubC(1)
	low, high := ptx.Convert[int](t.Offsets.At(at)), ptx.Convert[int](t.Offsets.At(at.Add(above))).Mul(above)
	return high.ShlC(16).ShlC(16).Or(low).MaxC(0).Min(t.n) // two shifts suit either width of int
}

// emit makes an element, of the row that starts at start, the result at index to.
func (t *table) emit(to, start, position ptx.Int) {
	t.move(to, start.Add(position))
	t.index(to, position)
}

// pad writes the result that stands for no element.
func (t *table) pad(to ptx.Int) {
	t.fill(to)
	t.index(to, t.k.Int(-1))
}

func (t *table) index(to, position ptx.Int) {
	at := to.Mul(t.IndexWords)
	t.Indices.Set(at, ptx.Convert[uint32](position))
	t.k.If(t.IndexWords.EqC(2), func() { t.Indices.Set(at.AddC(1), ptx.Convert[uint32](position.ShrC(16).ShrC(16))) })
}
