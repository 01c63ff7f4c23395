package launch

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/rt"
)

// Call enqueues a function of a loaded module, with one argument for each of its
// parameters. A memory.Buffer of any type is passed as its address, without its
// length, and counts as written.
//
// Numbers are converted as by [Run], as far as the code declares a type. An
// integer parameter takes both its signed and its unsigned range, since C
// compilers declare both alike. A cubin declares only sizes: there a Go float is
// passed as a float and an integer as an integer, so write 2.0 for a float, not 2.
func Call(s *driver.Stream, f *driver.Function, c Config, args ...any) error {
	const op = "launch.Call"
	function := rt.FunctionOf(f)
	if function == nil {
		return &driver.Error{Op: op, Err: invalid("the function is nil; get one from Module.Function")}
	}
	if err := call(rt.StreamOf(s), function, &c, args); err != nil {
		return &driver.Error{Op: op + " " + function.Name, Err: err}
	}
	return nil
}

func call(s *rt.Stream, f *rt.Function, c *Config, args []any) error {
	op, err := s.Begin()
	if err != nil {
		return err
	}
	defer op.End()
	if err := op.UseFunction(f); err != nil {
		return err
	}
	threads, err := c.resolve(&op.Launch, &rt.Demands{DynamicShared: true}, s.Context().Info())
	if err != nil {
		return err
	}
	bound, err := makeArgs(&op.Launch, len(f.Params), len(args))
	if err != nil {
		return err
	}
	for i, p := range f.Params {
		if err := bindForeign(op, &bound[i], p, args[i]); err != nil {
			return inArgument(i, err)
		}
	}
	if threads == 0 {
		return nil
	}
	return op.Run(f.Program)
}

func bindForeign(op *rt.Op, to *hal.Arg, p hal.ForeignParam, arg any) (err error) {
	const addressSize = 8
	if p.Size > addressSize || bits.OnesCount(uint(p.Size)) != 1 {
		return rt.Errorf(driver.ErrUnsupported, "the parameter is a struct of %d bytes; have the kernel take it through a pointer", p.Size)
	}
	switch n := numberOf(arg); {
	case n.class != notNumber:
		to.Bits, err = foreignBits(n, p)
	case !isBuffer(arg):
		err = wrongType(arg, "a number or a memory.Buffer")
	case p.Size != addressSize || p.Type.IsFloat():
		err = wrongType(arg, "a number")
	default:
		to.Span, err = op.Use(viewIn(arg), true)
	}
	return err
}

// The types that a parameter's size can stand for.
var (
	signedOfSize   = [...]ir.Type{1: ir.I8, 2: ir.I16, 4: ir.I32, 8: ir.I64}
	unsignedOfSize = [...]ir.Type{1: ir.U8, 2: ir.U16, 4: ir.U32, 8: ir.U64}
	floatOfSize    = [...]ir.Type{4: ir.F32, 8: ir.F64}
)

func foreignBits(n number, p hal.ForeignParam) (uint64, error) {
	untypedFloat := p.Type == ir.Invalid && n.class == floating
	switch {
	case p.Type.IsFloat() && n.class == boolean:
		return 0, invalid("got a bool for a parameter that takes %v; pass a number", p.Type)
	case p.Type.IsFloat():
		return n.as(p.Type)
	case untypedFloat && n.small.Size() == p.Size:
		return n.as(n.small)
	case untypedFloat && floatOfSize[p.Size] == ir.Invalid:
		return 0, invalid("the parameter is %d untyped bytes, which several float formats fit; pass a value of package dtype", p.Size)
	case untypedFloat:
		return n.as(floatOfSize[p.Size])
	}
	if bits, ok := n.exactly(unsignedOfSize[p.Size]); ok {
		return bits, nil
	}
	return n.as(signedOfSize[p.Size])
}
