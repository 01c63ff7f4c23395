package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

var roles = [...]struct {
	name   string
	use    int
	signed uint32 // tells a product that these components are signed
}{
	ir.RoleA: {"A", spv.CooperativeMatrixUseMatrixAKHR, spv.CooperativeMatrixOperandsMatrixASignedComponentsKHRMask},
	ir.RoleB: {"B", spv.CooperativeMatrixUseMatrixBKHR, spv.CooperativeMatrixOperandsMatrixBSignedComponentsKHRMask},
	ir.RoleSum: {"sum", spv.CooperativeMatrixUseMatrixAccumulatorKHR,
		spv.CooperativeMatrixOperandsMatrixCSignedComponentsKHRMask | spv.CooperativeMatrixOperandsMatrixResultSignedComponentsKHRMask},
}

func (w *shader) cooperative(in *ir.Instr) bool {
	v := in.Vars[0]
	typ := w.matrixType(v)
	get := func(v *ir.Var) id { return w.Op(spv.OpLoad, w.matrixType(v), w.vars[v]) }
	switch in.Op {
	case ir.OpDeclare:
		w.vars[v] = w.Variable(spv.StorageClassFunction, typ)
		w.Do(spv.OpStore, w.vars[v], w.fill(typ, in.Args[0]))
	case ir.OpCoopLoad:
		pointer, layout := w.matrixInMemory(in)
		w.Do(spv.OpStore, w.vars[v], w.Op(spv.OpCooperativeMatrixLoadKHR, typ, append([]id{pointer}, layout...)...))
	case ir.OpCoopStore:
		pointer, layout := w.matrixInMemory(in)
		w.Do(spv.OpCooperativeMatrixStoreKHR, append([]id{pointer, get(v)}, layout...)...)
	case ir.OpCoopMulAdd:
		var signs uint32
		for _, v := range in.Vars {
			if v.Type.IsSigned() {
				signs |= roles[v.Matrix.Role].signed
			}
		}
		w.Do(spv.OpStore, w.vars[v], w.Op(spv.OpCooperativeMatrixMulAddKHR, typ, get(in.Vars[1]), get(in.Vars[2]), get(v), signs))
	default:
		return false
	}
	return true
}

func (w *shader) matrixType(v *ir.Var) id {
	m, scope := v.Matrix, w.subgroup(spv.CapabilityGroupNonUniform)
	w.Require(spv.CapabilityCooperativeMatrixKHR, "SPV_KHR_cooperative_matrix")
	return w.Type(spv.OpTypeCooperativeMatrixKHR, w.component(v.Type), scope, w.number(m.Rows), w.number(m.Cols), w.number(roles[m.Role].use))
}

// component returns the type that is t itself, which only matrices need.
func (w *shader) component(t ir.Type) id {
	switch t {
	case ir.BF16:
		w.Require(spv.CapabilityBFloat16TypeKHR, "SPV_KHR_bfloat16")
		w.Require(spv.CapabilityBFloat16CooperativeMatrixKHR)
		return w.Type(spv.OpTypeFloat, 16, spv.FPEncodingBFloat16KHR)
	case ir.E4M3, ir.E5M2:
		w.Require(spv.CapabilityFloat8EXT, "SPV_EXT_float8")
		w.Require(spv.CapabilityFloat8CooperativeMatrixEXT)
		if t == ir.E4M3 {
			return w.Type(spv.OpTypeFloat, 8, spv.FPEncodingFloat8E4M3EXT)
		}
		return w.Type(spv.OpTypeFloat, 8, spv.FPEncodingFloat8E5M2EXT)
	case ir.F16, ir.F32, ir.F64:
		return w.float(t.Size())
	case ir.I8, ir.U8:
		w.Require(spv.CapabilityInt8)
	case ir.I16, ir.U16:
		w.Require(spv.CapabilityInt16)
	default:
	}
	if t.IsSigned() {
		return w.Type(spv.OpTypeInt, uint32(t.Bits()), 1)
	}
	return w.integer(t.Size())
}

// fill returns a matrix whose elements are all v.
func (w *shader) fill(typ id, v *ir.Value) id {
	if bits, ok := v.Const(); ok && bits == 0 {
		return w.Constant(spv.OpConstantNull, typ)
	}
	component := w.component(v.Type)
	if size := v.Type.Size(); size < 4 {
		return w.Op(spv.OpCompositeConstruct, typ, w.lowest(component, size, w.value(v)))
	}
	return w.Op(spv.OpCompositeConstruct, typ, w.bitcast(component, w.typeOf(v.Type), w.value(v)))
}

// matrixInMemory returns the pointer of a cooperative load or store, and its last
// operands. The stride counts the array's units, whatever the matrix's type.
func (w *shader) matrixInMemory(in *ir.Instr) (pointer id, layout []id) {
	a, strided := in.Arrays[0], ir.AttrOf[ir.Strided](in)
	s, order := w.arrays[a], spv.CooperativeMatrixLayoutRowMajorKHR
	if strided.ColMajor {
		order = spv.CooperativeMatrixLayoutColumnMajorKHR
	}
	pointer = w.element(s.class, s.unit, s.variable, w.firstUnit(a, in.Args[0], ir.MaxVectorBytes))
	return pointer, append([]id{w.number(order), w.number(strided.Stride * a.Elem.Size() / s.size)}, w.accessOperands(a, s.size)...)
}
