package ptx

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

const (
	maxArrayLen   = 1 << 24 // well past what any device holds
	maxTableBytes = 64 << 10
)

// region is to array what untyped is to [Val].
type region struct {
	k *Builder
	a *ir.Array
}

// arrayParam declares the kernel's next parameter, a buffer or a tensor.
func (k *Builder) arrayParam(kind ir.ParamKind, elem ir.Type, access ir.Access) region {
	p := &ir.Param{Kind: kind, Type: elem, Access: access}
	p.Array = &ir.Array{Space: ir.Global, Elem: elem, Param: p}
	k.kernel.Params = append(k.kernel.Params, p)
	return region{k, p.Array}
}

func (k *Builder) bufferParam(elem ir.Type, access ir.Access) region {
	return k.arrayParam(ir.BufferParam, elem, access)
}

func (k *Builder) allocate(space ir.Space, elem ir.Type, n int) region {
	a := &ir.Array{Space: space, Elem: elem, Len: n, Align: ir.MaxVectorBytes}
	k.kernel.Arrays = append(k.kernel.Arrays, a)
	return region{k, a}
}

func (k *Builder) newShared(elem ir.Type, n int) region {
	return k.allocate(ir.Shared, elem, int(k.count("a shared array's length", n, 1, maxArrayLen)))
}

func (k *Builder) newLocal(elem ir.Type, n int) region {
	return k.allocate(ir.Local, elem, int(k.count("a local array's length", n, 1, maxArrayLen)))
}

func (k *Builder) dynamicShared(elem ir.Type) region {
	k.check()
	a := k.kernel.DynamicShared()
	if a == nil {
		return k.allocate(ir.Shared, elem, 0)
	}
	if a.Elem != elem {
		k.Fail("the dynamic shared array already holds %v", a.Elem)
	}
	return region{k, a}
}

// newTable returns a constant array of the n [Scalar] values that at gives.
func (k *Builder) newTable(elem ir.Type, n int, at func(i int) any) region {
	bits := make([]uint64, k.count("a table's length", n, 1, maxTableBytes/elem.Size()))
	for i := range bits {
		bits[i] = bitsOf(at(i))
	}
	for _, a := range k.kernel.Arrays {
		if a.Elem == elem && slices.Equal(a.Data, bits) {
			return region{k, a}
		}
	}
	x := k.allocate(ir.Constant, elem, n)
	x.a.Data = bits
	return x
}

func (x region) elem() ir.Type {
	x.k.check()
	return x.a.Elem
}

// access returns an instruction on element i.
func (x region) access(op ir.Op, attr ir.Attr, i Int, args ...*ir.Value) ir.Instr {
	return ir.Instr{Op: op, Attr: attr, Arrays: []*ir.Array{x.a}, Args: append([]*ir.Value{i.use()}, args...)}
}

// do records an instruction on element i that has no results.
func (x region) do(op ir.Op, attr ir.Attr, i Int, args ...*ir.Value) {
	x.k.at().Emit(x.access(op, attr, i, args...))
}

func (x region) length() Int {
	if x.a != nil && x.a.Len > 0 {
		return x.k.Int(x.a.Len)
	}
	return Int(x.k.compute(ir.Index, ir.OpLen, ir.Length{Array: x.a}))
}

func (x region) address(i Int) untyped { return x.k.emit(ir.U64, x.access(ir.OpAddress, nil, i)) }

func (x region) at(i Int) untyped { return x.k.emit(x.elem(), x.access(ir.OpLoad, nil, i)) }

func (x region) load(i Int, n int) []*ir.Value {
	k := x.k
	return k.emitAll(x.elem(), int(k.count("a vector's length", n, 1, ir.MaxVectorBytes)), x.access(ir.OpLoad, nil, i))
}

func (x region) set(i Int, value untyped) { x.do(ir.OpStore, nil, i, value.use()) }

func (x region) store(i Int, values []*ir.Value) { x.do(ir.OpStore, nil, i, values...) }
