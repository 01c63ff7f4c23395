package spirv

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// The matrix engines are reached through cl_intel_subgroup_matrix_multiply_accumulate.
// One rule gives its layouts: the lanes share out a matrix's columns in order, and
// each holds its own as a vector, row by row. That is one column of B or of the sum,
// and one or two of A.
const (
	xmxRows  = 8
	xmxDepth = 16
)

// columns returns how many columns of a matrix each lane holds.
func (w *openCL) columns(v *ir.Var) int { return v.Matrix.Cols / w.subgroupSize }

// held returns how many elements of a matrix each lane holds.
func (w *openCL) held(v *ir.Var) int { return v.Matrix.Rows * w.columns(v) }

// entry returns the type of a matrix's elements. Those of a factor are plain bits.
func (w *openCL) entry(v *ir.Var) id {
	if v.Type == ir.F32 {
		return w.typeOf(v.Type)
	}
	return w.stored(v.Type)
}

// entries returns the type of n elements of a matrix.
func (w *openCL) entries(v *ir.Var, n int) id {
	if n == 1 {
		return w.entry(v)
	}
	w.Require(spv.CapabilityVector16)
	return w.vector(w.entry(v), n)
}

// paired reports whether a lane's elements are two to a word.
func (w *openCL) paired(v *ir.Var) bool { return w.held(v) > xmxRows }

// operand returns the type in which the instruction takes a lane's share of a matrix.
func (w *openCL) operand(v *ir.Var) id {
	if w.paired(v) {
		return w.vector(w.word, w.held(v)/2)
	}
	return w.entries(v, w.held(v))
}

func (w *openCL) share(v *ir.Var) id { return w.Op(spv.OpLoad, w.operand(v), w.vars[v]) }

func (w *openCL) setShare(v *ir.Var, elements []id) {
	typ := w.entries(v, len(elements))
	w.Do(spv.OpStore, w.vars[v], w.bitcast(w.operand(v), typ, w.construct(typ, elements...)))
}

func (w *openCL) cooperative(in *ir.Instr) bool {
	switch v := in.Vars[0]; in.Op {
	case ir.OpDeclare:
		w.vars[v] = w.Variable(spv.StorageClassFunction, w.operand(v))
		x := w.value(in.Args[0])
		if v.Type.Size() < 4 {
			x = w.Op(spv.OpUConvert, w.entry(v), x)
		}
		w.setShare(v, slices.Repeat([]id{x}, w.held(v)))
	case ir.OpCoopLoad:
		w.loadMatrix(in)
	case ir.OpCoopStore:
		w.storeMatrix(in)
	case ir.OpCoopMulAdd:
		w.multiplyAdd(v, in.Vars[1], in.Vars[2])
	default:
		return false
	}
	return true
}

// run is elements of a lane's share that are neighbours in memory.
type run struct {
	pointer id    // to the first
	places  []int // in the lane's vector
}

// runs returns the accesses that move a lane's share of a matrix.
func (w *openCL) runs(in *ir.Instr) (all []run) {
	v, a, layout := in.Vars[0], in.Arrays[0], ir.AttrOf[ir.Strided](in)
	rows, columns := v.Matrix.Rows, w.columns(v)
	// A line is a row or a column, whichever is contiguous.
	lines, length, laneStep := rows, columns, columns
	place := func(line, i int) int { return line*columns + i }
	if layout.ColMajor {
		lines, length, laneStep = columns, rows, columns*layout.Stride
		place = func(line, i int) int { return i*columns + line }
	}
	own := w.imm(spv.OpIMul, w.subgroupBuiltin(spv.BuiltInSubgroupLocalInvocationId), laneStep)
	first := w.skip(a, w.elementOf(a, in.Args[0]), w.resize(ir.I64, ir.U32, own))
	n := min(length, ir.MaxVectorBytes/v.Type.Size())
	for line := range lines {
		for start := 0; start < length; start += n {
			r := run{pointer: w.skip(a, first, w.constant(ir.I64, uint64(line*layout.Stride+start)))}
			for i := range n {
				r.places = append(r.places, place(line, start+i))
			}
			all = append(all, r)
		}
	}
	return all
}

// access returns the pointer to a run as the given type, and the operands that show its alignment.
func (w *openCL) access(in *ir.Instr, r run, typ id) (pointer id, operands []uint32) {
	a := in.Arrays[0]
	c := w.cellAt(a, r.pointer, typ, len(r.places)*a.Elem.Size())
	return c.pointer, w.accessOperands(a, c.size)
}

func (w *openCL) loadMatrix(in *ir.Instr) {
	v, runs := in.Vars[0], w.runs(in)
	load := func(r run, typ id) id {
		pointer, operands := w.access(in, r, typ)
		return w.Op(spv.OpLoad, typ, append([]id{pointer}, operands...)...)
	}
	// Where memory has the pairs already, Intel's compiler would still part and join them.
	if places := runs[0].places; w.paired(v) && len(places) > 1 && places[1] == 1 {
		var words []id
		for _, r := range runs {
			words = append(words, w.split(load(r, w.raw(2*len(places))), len(places)/2)...)
		}
		w.Do(spv.OpStore, w.vars[v], w.join(words...))
		return
	}
	elements := make([]id, w.held(v))
	for _, r := range runs {
		x := load(r, w.entries(v, len(r.places)))
		for i, place := range r.places {
			if elements[place] = x; len(r.places) > 1 {
				elements[place] = w.Op(spv.OpCompositeExtract, w.entry(v), x, uint32(i))
			}
		}
	}
	w.setShare(v, elements)
}

func (w *openCL) storeMatrix(in *ir.Instr) {
	v := in.Vars[0]
	share := w.bitcast(w.entries(v, w.held(v)), w.operand(v), w.share(v))
	for _, r := range w.runs(in) {
		parts := make([]id, len(r.places))
		for i, place := range r.places {
			parts[i] = w.Op(spv.OpCompositeExtract, w.entry(v), share, uint32(place))
		}
		x, typ := parts[0], w.entries(v, len(parts))
		if len(parts) > 1 {
			x = w.construct(typ, parts...)
		}
		pointer, operands := w.access(in, r, typ)
		w.Do(spv.OpStore, append([]id{pointer, x}, operands...)...)
	}
}

// multiplyAdd calls the built-in function by its mangled name, which drivers
// knew years before SPIR-V had an instruction for it.
func (w *openCL) multiplyAdd(sum, a, b *ir.Var) {
	parameters := "Dv8_sDv8_iDv8_f" // short8, int8, float8
	if w.paired(a) {
		parameters = "Dv8_iS_Dv8_f" // int8, int8, float8
	}
	name := "intel_sub_group_f16_f16_matrix_mad_k16"
	if a.Type == ir.BF16 {
		name = "intel_sub_group_bf16_bf16_matrix_mad_k16"
	}
	result := w.operand(sum)
	function := w.Foreign(fmt.Sprintf("_Z%d%s%s", len(name), name, parameters), result, w.operand(a), w.operand(b), result)
	w.Do(spv.OpStore, w.vars[sum], w.Op(spv.OpFunctionCall, result, function, w.share(a), w.share(b), w.share(sum)))
}

// wantsLargeRegisterFile reports whether k's sums would crowd the 128 registers
// that a subgroup usually has. With twice as many, half as many subgroups run at
// once, so the block must be known to be small.
func (t *KernelTarget) wantsLargeRegisterFile(k *ir.Kernel) bool {
	const crowded, mostSubgroups = 64, 32
	registers := 0 // each holds a row of sums
	for in := range k.Body.All() {
		if in.Op == ir.OpDeclare && in.Vars[0].Matrix.Role == ir.RoleSum {
			registers += in.Vars[0].Matrix.Rows
		}
	}
	threads := k.Block[0] * k.Block[1] * k.Block[2]
	return registers >= crowded && 0 < threads && threads <= mostSubgroups*t.SubgroupSize
}
