package cxx

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

//go:embed prelude/amd_matrix.h
var amdMatrixPrelude string

// amdUnit describes a 16×16×16 instruction, in the terms of prelude/amd_matrix.h.
type amdUnit struct {
	factors, sums         int    // that a lane holds
	factorPlace, sumPlace string // of a lane's element e, given its group of 16 lanes
	halves, bfloats       string // the builtins
	modifiers             string // their last arguments
}

var amdUnits = map[MatrixUnit]amdUnit{
	MFMA:   {4, 4, "4 * group + e", "4 * group + e", "mfma_f32_16x16x16f16", "mfma_f32_16x16x16bf16_1k", ", 0, 0, 0"},
	WMMA11: {16, 8, "e", "2 * e + group", "wmma_f32_16x16x16_f16_w32", "wmma_f32_16x16x16_bf16_w32", ""},
	// The hardware deals out k in fours. Any order will do if A and B agree, and this one takes a single load.
	WMMA12: {8, 8, "8 * group + e", "8 * group + e", "wmma_f32_16x16x16_f16_w32_gfx12", "wmma_f32_16x16x16_bf16_w32_gfx12", ""},
}

func (t *Target) matrixPrelude() string {
	u, ok := amdUnits[t.Unit]
	if !ok {
		return ""
	}
	const format = "\n#define FACTORS %d\n#define SUMS %d\n#define FACTOR_PLACE %s\n#define SUM_PLACE %s\n"
	return fmt.Sprintf(format, u.factors, u.sums, u.factorPlace, u.sumPlace) + amdMatrixPrelude
}

func isMatrix(v *ir.Var) bool { return v.Matrix != ir.Matrix{} }

// admitMatrices returns an error unless the target has a product for each of k's
// matrices. A target's products differ only in their factors, so it then has k's products too.
func (t *Target) admitMatrices(k *ir.Kernel) error {
	for in := range k.Body.All() {
		if in.Op != ir.OpDeclare || !isMatrix(in.Vars[0]) {
			continue
		}
		v := in.Vars[0]
		m := v.Matrix
		fits := func(s ir.MatrixShape) bool {
			return m.Rows == s.M && m.Cols == s.M && v.Type == [...]ir.Type{ir.RoleA: s.Factor, ir.RoleB: s.Factor, ir.RoleSum: s.Sum}[m.Role]
		}
		if !slices.ContainsFunc(t.Matrices(), fits) {
			role := [...]string{ir.RoleA: "A", ir.RoleB: "B", ir.RoleSum: "sum"}[m.Role]
			return &hal.Error{
				Kind:  hal.ErrUnsupported,
				Cause: fmt.Sprintf("the device has no cooperative product whose %s is %d×%d of %v", role, m.Rows, m.Cols, v.Type),
				Cure:  "use a shape that the device lists",
			}
		}
	}
	return nil
}

func (p *printer) cooperative(in *ir.Instr) bool {
	if in.Op == ir.OpDeclare {
		p.vars[in.Vars[0]] = p.fresh("m")
	}
	if p.target.Unit == Simdgroup {
		return p.simdgroupMatrix(in)
	}
	return p.waveMatrix(in)
}

func (p *printer) waveMatrix(in *ir.Instr) bool {
	v, m := in.Vars[0], p.vars[in.Vars[0]]
	move := func(function string) {
		s := ir.AttrOf[ir.Strided](in)
		across, along := s.Stride, 1
		if linesAreRows := v.Matrix.Role == ir.RoleA; linesAreRows == s.ColMajor {
			across, along = along, across
		}
		p.line("%s<%d, %d>(%s, %s, lane);", function, across, along, m, p.element(in))
	}
	switch in.Op {
	case ir.OpDeclare:
		typ := "factors"
		if v.Matrix.Role == ir.RoleSum {
			typ = "sums"
		}
		p.line("%s %s;", typ, m)
		p.line("fill_matrix(%s, %s);", m, toBits(v.Type, p.value(in.Args[0])))
	case ir.OpCoopLoad:
		move("load_matrix")
	case ir.OpCoopStore:
		move("store_matrix")
	case ir.OpCoopMulAdd:
		u := amdUnits[p.target.Unit]
		builtin, cast := u.halves, "as_halves"
		if in.Shape().Factor == ir.BF16 {
			builtin, cast = u.bfloats, "as_bfloats"
		}
		p.line("%s = (sums)__builtin_amdgcn_%s((%s)%s, (%[3]s)%[5]s, (as_floats)%[1]s%[6]s);",
			m, builtin, cast, p.vars[in.Vars[1]], p.vars[in.Vars[2]], u.modifiers)
	default:
		return false
	}
	return true
}

func (p *printer) simdgroupMatrix(in *ir.Instr) bool {
	v, m := in.Vars[0], p.vars[in.Vars[0]]
	elem := map[ir.Type]string{ir.F16: "half", ir.BF16: "bfloat", ir.F32: "float"}[v.Type]
	move := func(function string) {
		s := ir.AttrOf[ir.Strided](in)
		p.line("metal::%s(%s, (threadgroup %s *)%s, %d, ulong2(0, 0), %t);", function, m, elem, p.element(in), s.Stride, s.ColMajor)
	}
	switch in.Op {
	case ir.OpDeclare:
		bits := call(native(v.Type.Unsigned()), toBits(v.Type, p.value(in.Args[0])))
		p.line("metal::simdgroup_matrix<%s, 8, 8> %s = metal::make_filled_simdgroup_matrix<%[1]s, 8, 8>(as_type<%[1]s>(%[3]s));", elem, m, bits)
	case ir.OpCoopLoad:
		move("simdgroup_load")
	case ir.OpCoopStore:
		move("simdgroup_store")
	case ir.OpCoopMulAdd:
		p.line("metal::simdgroup_multiply_accumulate(%s, %s, %s, %[1]s);", m, p.vars[in.Vars[1]], p.vars[in.Vars[2]])
	default:
		return false
	}
	return true
}
