package spirv

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// those returns the features that has marks.
func those(has map[ir.Feature]bool) (all ir.Feature) {
	for feature, yes := range has {
		if yes {
			all |= feature
		}
	}
	return all
}

// admit returns an error unless a target has all that a variant of k needs.
func admit(k *ir.Kernel, v ir.Variant, features ir.Feature, shapes []ir.MatrixShape) error {
	needs := k.Needs
	if v.Wide {
		needs |= ir.FeatInt64
	}
	for in := range k.Body.All() {
		if in.Op == ir.OpAtomic && in.Arrays[0].Elem == ir.Index && (v.Wide || k.Wide) {
			needs |= ir.FeatAtomics64
		}
	}
	if missing := needs &^ features; missing != 0 {
		return fmt.Errorf("%w: it lacks %v", hal.ErrUnsupported, missing)
	}
	return admitMatrices(k, shapes)
}

// admitMatrices returns an error unless the device reports each of k's products,
// and some product for each of its matrices.
func admitMatrices(k *ir.Kernel, shapes []ir.MatrixShape) error {
	const cure = "use a shape that the device lists"
	var stray *ir.Var
	for in := range k.Body.All() {
		if in.Op == ir.OpCoopMulAdd && !slices.Contains(shapes, in.Shape()) {
			s := in.Shape()
			cause := fmt.Sprintf("the device has no cooperative product of M×N×K = %d×%d×%d that adds %v to %v", s.M, s.N, s.K, s.Factor, s.Sum)
			return &hal.Error{Kind: hal.ErrUnsupported, Cause: cause, Cure: cure}
		}
		if in.Op == ir.OpDeclare && isMatrix(in.Vars[0]) && !hasMatrix(shapes, *in.Vars[0]) {
			stray = in.Vars[0]
		}
	}
	if stray != nil {
		m := stray.Matrix
		cause := fmt.Sprintf("the device has no cooperative product whose %s is %d×%d of %v", roles[m.Role].name, m.Rows, m.Cols, stray.Type)
		return &hal.Error{Kind: hal.ErrUnsupported, Cause: cause, Cure: cure}
	}
	return nil
}

func hasMatrix(shapes []ir.MatrixShape, v ir.Var) bool {
	return slices.ContainsFunc(shapes, func(s ir.MatrixShape) bool {
		return v == ir.Var{Type: s.Factor, Matrix: ir.Matrix{Rows: s.M, Cols: s.K, Role: ir.RoleA}} ||
			v == ir.Var{Type: s.Factor, Matrix: ir.Matrix{Rows: s.K, Cols: s.N, Role: ir.RoleB}} ||
			v == ir.Var{Type: s.Sum, Matrix: ir.Matrix{Rows: s.M, Cols: s.N, Role: ir.RoleSum}}
	})
}

func isMatrix(v *ir.Var) bool { return v.Matrix != ir.Matrix{} }
