package each

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// kind is what is known of an expression's type from its own parts.
type kind struct {
	typ    nd.Type
	within nd.Type // what its operands meet in
	// loose says that it is made of constants and scalars, and takes the type of what
	// it meets. Typ then tells only whether that must be a float.
	loose bool
}

// inference gives each constant and scalar a type. The rest then follow, as they are built.
type inference struct {
	*Program
	in      []nd.Type
	kinds   map[Expr]kind
	settled map[use]Expr
	err     error
}

type use struct {
	Expr
	meets nd.Type
}

func infer(key signature, n int) (*Program, error) {
	f := inference{Program: &Program{quick: true}, in: key.in[:], kinds: map[Expr]kind{}, settled: map[use]Expr{}}
	for i, e := range key.exprs[:n] {
		kind, out := f.kind(e), key.out[i]
		if f.err != nil {
			return nil, f.err
		}
		f.results = append(f.results, f.settle(e, Computed(out)))
		f.Types = append(f.Types, kind.in(Computed(out)))
		f.Needs |= out.Needs()
		f.quick = f.quick && out.IsFloat() && out.Size() <= 2
	}
	slices.Sort(f.Inputs)
	return f.Program, f.err
}

// in returns the type of an expression of this kind where it meets t, which may be zero.
func (k kind) in(t nd.Type) nd.Type {
	switch {
	case !k.loose:
		return k.typ
	case t.IsFloat(), t.IsInteger() && !k.typ.IsFloat():
		return t
	}
	return nd.Float32
}

func (f *inference) fail(format string, args ...any) kind {
	f.err = cmp.Or(f.err, nd.Invalid(format, args...))
	return kind{typ: nd.Int32}
}

func (f *inference) kind(e Expr) kind {
	if e == (Expr{}) {
		return f.fail("a part of an expression is missing")
	}
	k, known := f.kinds[e]
	if !known {
		k = f.find(e.node.Value())
		f.kinds[e] = k
		f.Needs |= k.typ.Needs()
	}
	return k
}

func (f *inference) find(n node) kind {
	switch n.op {
	case opInput:
		if n.bits >= MaxInputs || !f.in[n.bits].Valid() {
			return f.fail("an expression reads input %d, which is absent", int64(n.bits))
		}
		f.Inputs = append(f.Inputs, int(n.bits))
		return kind{typ: Computed(f.in[n.bits])}
	case opIndex:
		f.Indices = append(f.Indices, int(n.bits))
		return kind{typ: nd.Int32}
	case opConst:
		if c := math.Float64frombits(n.bits); !fits(c, nd.Uint64) {
			return kind{typ: nd.Float32, loose: true}
		}
		fallthrough
	case opConstInt, opScalar:
		return kind{typ: nd.Int32, loose: true}
	case opCast:
		if f.kind(n.args[0]); !n.typ.Valid() {
			return f.fail("%d is not an element type", uint8(n.typ))
		}
		return kind{typ: Computed(n.typ), within: Computed(n.typ)}
	}
	return f.combine(n)
}

// combine finds the kind of an operation from those of its operands.
func (f *inference) combine(n node) kind {
	var firm, loose nd.Type
	for i, arg := range n.operands() {
		switch k := f.kind(arg); {
		case n.op == opSelect && i == 0:
		case k.loose:
			loose = meet(loose, k.typ)
		default:
			firm = meet(firm, k.typ)
		}
	}
	t := firm
	switch {
	case firm == 0 && !n.op.compares() && !n.op.bitwise():
		return kind{typ: n.op.within(loose), loose: true}
	case loose == 0:
	case n.op.bitwise() && !firm.IsInteger():
		t = meet(firm, loose)
	case n.op.compares() && firm.IsInteger() && firm.Size() < 4:
		t = loose // 300 is more than any uint8
	default:
		t = kind{typ: loose, loose: true}.in(firm)
	}
	switch t = n.op.within(t); {
	case n.op.bitwise() && t.IsFloat():
		return f.fail("logic and shifts take bools or integers, and not %v; cast or compare first", t)
	case n.op.compares():
		return kind{typ: nd.Bool, within: t}
	}
	return kind{typ: t, within: t}
}

// settle returns e with a type on each constant and scalar.
func (f *inference) settle(e Expr, meets nd.Type) Expr {
	k, n := f.kinds[e], e.node.Value()
	if k.loose {
		k.within = k.in(meets)
	}
	if done, known := f.settled[use{e, k.within}]; known {
		return done
	}
	for i, arg := range n.operands() {
		if n.op == opSelect && i == 0 {
			n.args[i] = f.settle(arg, nd.Bool)
		} else {
			n.args[i] = f.settle(arg, k.within)
		}
	}
	if n.op.leaf() {
		n.typ = k.within
	}
	done := n.expr()
	if n.op == opScalar {
		f.scalars = append(f.scalars, done)
	}
	f.settled[use{e, k.within}] = done
	return done
}
