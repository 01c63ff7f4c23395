package ir

import "math"

// Emitter appends instructions to a block.
type Emitter struct {
	Block *Block
	Pos   *Pos // given to each instruction
}

// Emit appends in, and gives it results of the given types.
func (e *Emitter) Emit(in Instr, results ...Type) []*Value {
	in.Pos = e.Pos
	in.Results = make([]*Value, len(results))
	for i, t := range results {
		in.Results[i] = &Value{Type: t, Def: &in}
	}
	e.Block.Instrs = append(e.Block.Instrs, &in)
	return in.Results
}

// Op appends an operation with one result, of type t.
func (e *Emitter) Op(op Op, t Type, args ...*Value) *Value {
	return e.Emit(Instr{Op: op, Args: args}, t)[0]
}

// Arith appends an operation whose result has its first argument's type.
func (e *Emitter) Arith(op Op, args ...*Value) *Value { return e.Op(op, args[0].Type, args...) }

// Imm appends an integer operation whose second argument is the constant c.
func (e *Emitter) Imm(op Op, x *Value, c uint64) *Value {
	switch op {
	case OpShl, OpShr:
		return e.Arith(op, x, e.Const(U32, c))
	case OpEq, OpNe, OpLt, OpLe:
		return e.Op(op, Bool, x, e.Const(x.Type, c))
	default:
		return e.Arith(op, x, e.Const(x.Type, c))
	}
}

// Const appends a constant with the given bits.
func (e *Emitter) Const(t Type, bits uint64) *Value {
	return e.Emit(Instr{Op: OpConst, Attr: Bits(t.Wrap(bits))}, t)[0]
}

// Float32 appends a float32 constant.
func (e *Emitter) Float32(x float32) *Value { return e.Const(F32, uint64(math.Float32bits(x))) }

// Builtin appends a coordinate of type t.
func (e *Emitter) Builtin(t Type, kind BuiltinKind, dim int) *Value {
	return e.Emit(Instr{Op: OpBuiltin, Attr: Builtin{kind, dim}}, t)[0]
}

// Select appends a choice between two values.
func (e *Emitter) Select(cond, yes, no *Value) *Value { return e.Op(OpSelect, yes.Type, cond, yes, no) }

// Convert returns x's value in type t.
func (e *Emitter) Convert(t Type, x *Value) *Value {
	if x.Type == t {
		return x
	}
	return e.Op(OpConvert, t, x)
}

// Bitcast returns x's bits as type t, which is as wide.
func (e *Emitter) Bitcast(t Type, x *Value) *Value {
	if x.Type == t {
		return x
	}
	return e.Op(OpBitcast, t, x)
}
