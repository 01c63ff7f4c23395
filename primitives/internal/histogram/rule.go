package histogram

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// argWords is enough for [Even] on 64-bit integers.
const argWords = 9

// Rule gives each element its bin.
type Rule struct {
	family *family
	Args   [argWords]uint32
}

// ruleOf keeps a family for each type and name, and each function if there is one.
func ruleOf[T elem.Number](name string, function any, bins binner) Rule {
	type key struct {
		name     string
		function any
	}
	return Rule{family: kit.Cached(key{name, function}, func() *family { return newFamily[T](name, bins) })}
}

// oneByOne makes a binner of a function of one element.
func oneByOne(bin func(*pass, elem.Words) elem.Word) binner {
	return func(p *pass, items []elem.Words) []elem.Word {
		return elem.Map(items, func(x elem.Words) elem.Word { return bin(p, x) })
	}
}

// binIf returns bin where cond holds, and no bin elsewhere.
func binIf(cond ptx.Bool, bin elem.Word) elem.Word {
	return ptx.Select(cond, bin, ptx.Const(cond.Builder(), ^uint32(0)))
}

// BinOf returns the bin that an integer stands for, which is none if it is negative or huge.
func BinOf[T elem.Number](x ptx.Val[T]) elem.Word {
	if elem.Size[T]() < 8 {
		return ptx.Convert[uint32](x)
	}
	w := elem.Pack(x)
	return binIf(w[1].EqC(0), w[0])
}

// Own makes an integer its own bin.
func Own[T elem.Number]() Rule {
	return ruleOf[T]("own", nil, oneByOne(func(_ *pass, x elem.Words) elem.Word { return BinOf(elem.Unpack[T](x)) }))
}

// Func takes the bin from a function of the element and of the rule's Args. Its
// kernels are kept by id, which is comparable.
func Func[T elem.Number](id any, bin func(x ptx.Val[T], args []elem.Word) elem.Word) Rule {
	return ruleOf[T]("custom", id, oneByOne(func(p *pass, x elem.Words) elem.Word { return bin(elem.Unpack[T](x), p.Args[:]) }))
}

// Edges takes the bin from the last edge that is not above the element.
func Edges[T elem.Number]() Rule {
	return ruleOf[T]("edges", nil, func(p *pass, items []elem.Words) []elem.Word {
		return search(p.edges, items, func(x elem.Words) elem.Words { return elem.Key(elem.Unpack[T](x)) })
	})
}

// search takes the same steps whatever it seeks, so a thread's searches overlap.
func search(edges elem.Array, items []elem.Words, key func(elem.Words) elem.Words) (bins []elem.Word) {
	k, keys := items[0][0].Builder(), elem.Map(items, key)
	below := func(item int, edge ptx.Int) ptx.Bool { return elem.Less(keys[item], key(edges.At(edge))) }
	left, found := ptx.NewVar(edges.Len()), make([]ptx.Var[int], len(items))
	for i := range found {
		found[i] = ptx.NewVar(k.Int(0))
	}
	for range k.While(func() ptx.Bool { return left.Get().GtC(1) }) {
		half := left.Get().ShrC(1)
		for i, at := range found {
			next := at.Get().Add(half)
			at.Set(ptx.Select(below(i, next), at.Get(), next))
		}
		left.Set(left.Get().Sub(half))
	}
	for i, at := range found {
		bins = append(bins, binIf(below(i, k.Int(0)).Not(), ptx.Convert[uint32](at.Get())))
	}
	return bins
}
