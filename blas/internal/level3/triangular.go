package level3

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/gemm"
	"github.com/oxicuda-go/oxicuda/blas/internal/level2"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// Triangular is B = Alpha·A·B or B = Alpha·A⁻¹·B, or either with A on the right.
type Triangular struct {
	Solve bool
	Side  Side
	Alpha complex128
	A     view.Stored
	B     view.Matrix
	Leaf  Leaf // if zero, [LeafFor] chooses
}

// Run checks t and enqueues it.
func (t Triangular) Run(s *driver.Stream) (err error) {
	if t.A, t.B, err = onLeft(s, t.Side, t.A, t.B); err != nil {
		return err
	}
	if err := writable("b", view.Stored{Matrix: t.B}, t.A.Footprint(), view.Footprint{}); err != nil || t.B.Empty() {
		return err
	}
	if t.Alpha == 0 {
		return scale(s, t.B, 0)
	}
	n, typ := t.A.Rows, t.B.Data.Type
	if t.Leaf == (Leaf{}) {
		if t.B.Cols == 1 {
			return t.runVector(s)
		}
		t.Leaf = LeafFor(s.Context().Device(), typ, n, t.B.Cols)
	}
	r := recursion{Triangular: t, s: s, reach: reach(t.A)}
	if t.A.Storage != view.Full {
		side := min(n, max(t.Leaf.Order, min(r.reach, r.half(n))))
		if r.room, err = roomFor(s, typ, side, side); err != nil {
			return err
		}
		defer r.room.Close()
	}
	if t.Solve && r.reach < n-1 && t.Alpha != 1 { // a band's products miss some rows, so cannot scale them in passing
		if err := scale(s, t.B, t.Alpha); err != nil {
			return err
		}
		t.Alpha = 1
	}
	return r.apply(span{0, n}, t.Alpha)
}

// runVector hands a single column to the matrix-vector routines.
func (t *Triangular) runVector(s *driver.Stream) error {
	if t.Alpha != 1 {
		if err := scale(s, t.B, t.Alpha); err != nil {
			return err
		}
	}
	x := view.Vector{Data: t.B.Data, Len: t.B.Rows}
	if x.Inc, _ = t.B.Steps(); t.Solve {
		return level2.Trsv(s, t.A, x)
	}
	return level2.Trmv(s, t.A, x)
}

// recursion splits a triangle, which is on the left, into two triangles and the
// rectangle between them. Half the work is then in one product, a quarter in two
// more, and so on down to the leaves.
type recursion struct {
	Triangular
	s     *driver.Stream
	reach int
	room  view.Array // for one block of a packed or banded triangle
}

// half returns about half of n rows, in whole leaves, so that every block starts aligned.
func (r *recursion) half(n int) int { return kit.CeilDiv(n, 2*r.Leaf.Order) * r.Leaf.Order }

// apply does the operation with the triangle that has those rows.
func (r *recursion) apply(rows span, alpha complex128) error {
	if rows.len() <= r.Leaf.Order {
		a, err := r.block(rows, rows)
		if err != nil {
			return err
		}
		return r.runLeaf(r.s, alpha, a, rows.of(r.B))
	}

	// The second part of the result depends on the first part of B, and not the reverse.
	middle := rows.from + r.half(rows.len())
	first, second := span{rows.from, middle}, span{middle, rows.to}
	source, target := span{max(rows.from, middle-r.reach), middle}, span{middle, min(rows.to, middle+r.reach)}
	if r.A.Triangle == view.Upper {
		first, second, source, target = second, first, target, source
	}
	// A solve needs the first part solved, and a product needs it as it was.
	weight, beta, rest := complex128(-1), alpha, complex128(1)
	if !r.Solve {
		first, second = second, first
		weight, beta, rest = alpha, 1, alpha
	}
	if err := r.apply(first, alpha); err != nil {
		return err
	}
	if r.reach > 0 {
		a, err := r.block(target, source)
		if err != nil {
			return err
		}
		if err := (gemm.Product{A: a, B: source.of(r.B), C: target.of(r.B), Alpha: weight, Beta: beta}).Run(r.s); err != nil {
			return err
		}
	}
	return r.apply(second, rest)
}

// block returns part of the triangle as a full matrix, which lasts until the next call.
func (r *recursion) block(rows, cols span) (view.Matrix, error) {
	if r.A.Storage == view.Full {
		return r.A.Slice(rows.from, rows.to, cols.from, cols.to), nil
	}
	return expand(r.s, r.A, rows, cols, r.room)
}
