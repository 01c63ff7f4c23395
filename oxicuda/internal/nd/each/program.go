package each

import (
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// The most operands of one call. A device may bind fewer buffers than that to a kernel.
const (
	MaxOutputs = 8
	MaxInputs  = 24
)

// Program is expressions whose types are settled. There is one for each set of
// arguments to [Compile], so a [kernel.Variant] can hold it. It never changes.
type Program struct {
	Types   []nd.Type   // of the results
	Inputs  []int       // the numbers of the inputs that it reads, in rising order
	Indices []int       // the dimension of each [Index] in it
	Needs   ptx.Feature // what a device must have

	results []Expr
	scalars []Expr
	quick   bool
}

type signature struct {
	exprs [MaxOutputs]Expr
	out   [MaxOutputs]nd.Type
	in    [MaxInputs]nd.Type
}

var programs = struct {
	sync.RWMutex
	of map[signature]*Program
}{of: map[signature]*Program{}}

// Compile settles the types of expressions over inputs of the given types. Out has the
// types that the results will be stored as; it may be nil.
func Compile(exprs []Expr, out, in []nd.Type) (*Program, error) {
	if len(exprs) > MaxOutputs || len(in) > MaxInputs {
		return nil, tooMany(len(exprs), len(in))
	}
	var key signature
	copy(key.exprs[:], exprs)
	copy(key.out[:], out)
	copy(key.in[:], in)
	return key.program(len(exprs))
}

func tooMany(outputs, inputs int) error {
	return nd.Limit("an expression has %d outputs and %d inputs, and the most are %d and %d; split it", outputs, inputs, MaxOutputs, MaxInputs)
}

func (key *signature) program(n int) (*Program, error) {
	if slices.Contains(key.exprs[:n], Expr{}) {
		return nil, nd.Invalid("an expression is missing")
	}
	programs.RLock()
	p := programs.of[*key]
	programs.RUnlock()
	if p != nil {
		return p, nil
	}
	programs.Lock()
	defer programs.Unlock()
	if p = programs.of[*key]; p != nil {
		return p, nil
	}
	p, err := infer(*key, n)
	if err == nil {
		programs.of[*key] = p
	}
	return p, err
}

// Of builds an expression of values, which stand for its inputs. It has no [Scalar] or [Index].
func (x Expr) Of(in ...Value) Value {
	k, types := in[0].Builder(), make([]nd.Type, len(in))
	for i, v := range in {
		types[i] = v.typ
	}
	p, err := Compile([]Expr{x}, nil, types)
	if err != nil {
		k.Fail("%v", err)
	} else if len(p.scalars)+len(p.Indices) > 0 {
		k.Fail("an expression with scalars or indices needs Compile")
	}
	return p.Declare(k)(in, nil)[0]
}

// Body builds a program's results for one element. In has a value for each input, of
// which it uses those in [Program.Inputs], and indices has one for each of [Program.Indices].
type Body func(in []Value, indices []ptx.Int) []Value

// Declare declares the parameters for p's scalars, whose arguments come from [Program.Pass].
func (p *Program) Declare(k *ptx.Builder) Body {
	scalars := map[Expr]Value{}
	for _, e := range p.scalars {
		switch t := e.node.Value().typ; {
		case t == nd.Float64:
			scalars[e] = Value{t, ptx.Param[ptx.Val[float64]](k)}
		case t.Size() == 8:
			scalars[e] = FromWords(t, wordParam(k), wordParam(k))
		default:
			scalars[e] = FromWords(t, wordParam(k))
		}
	}
	return func(in []Value, indices []ptx.Int) []Value {
		b := builder{p, k, in, indices, maps.Clone(scalars)}
		results := make([]Value, len(p.results))
		for i, e := range p.results {
			results[i] = b.value(e)
		}
		return results
	}
}

// wordParam declares 32 bits. They go as an int32, which an int holds on any host.
func wordParam(k *ptx.Builder) Word { return ptx.Bitcast[uint32](ptx.Param[ptx.Val[int32]](k)) }

// Check refuses scalars that are too few, or do not fit their types.
func (p *Program) Check(scalars []float64) error {
	for _, e := range p.scalars {
		n := e.node.Value()
		if n.bits >= uint64(len(scalars)) {
			return nd.Invalid("an expression uses scalar %d, but there are %d", int64(n.bits), len(scalars))
		}
		if x := scalars[n.bits]; n.typ.IsInteger() && !fits(x, n.typ) {
			return nd.Invalid("the number %v is not of type %v; cast the elements to a type that holds it", x, n.typ)
		}
	}
	return nil
}

// fits allows an unsigned type the negative numbers of its width, which wrap.
func fits(x float64, t nd.Type) bool {
	half := math.Ldexp(1, 8*t.Size()-1)
	return x == math.Trunc(x) && x >= -half && (x < half || t.IsUnsigned() && x < 2*half)
}

// Pass adds the arguments for scalars that [Program.Check] has passed.
func (p *Program) Pass(c kernel.Call, scalars []float64) {
	for _, e := range p.scalars {
		n := e.node.Value()
		switch x := scalars[n.bits]; n.typ {
		case nd.Float64:
			c.AddFloats(x)
		case nd.Float32:
			c.AddInts(int(int32(math.Float32bits(float32(x)))))
		default:
			bits := int64(x)
			if x >= 1<<63 {
				bits = int64(uint64(x))
			}
			if c.AddInts(int(int32(bits))); n.typ.Size() == 8 {
				c.AddInts(int(bits >> 32))
			}
		}
	}
}

// builder makes the values of one element.
type builder struct {
	*Program
	k       *ptx.Builder
	in      []Value
	indices []ptx.Int
	made    map[Expr]Value
}

func (b builder) value(e Expr) Value {
	v, known := b.made[e]
	if !known {
		v = b.build(e.node.Value())
		b.made[e] = v
	}
	return v
}

func (b builder) build(n node) Value {
	var args []Value
	for _, arg := range n.operands() {
		args = append(args, b.value(arg))
	}
	switch n.op {
	case opInput:
		return b.in[n.bits]
	case opIndex:
		return FromInt(nd.Int32, b.indices[slices.Index(b.Indices, int(n.bits))])
	case opConst:
		return Number(b.k, n.typ, math.Float64frombits(n.bits))
	case opConstInt:
		return Integer(b.k, n.typ, int64(n.bits))
	case opCast:
		return args[0].Cast(n.typ)
	case opQuickExp, opQuickDiv, opQuickErfc:
		if b.quick && args[0].typ == nd.Float32 {
			return FromFloat32(approximate(n.op, args[0].Float32(), args[len(args)-1].Float32()))
		}
	}
	return apply(n.op, args...)
}
