package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Tensor cores take two operands of one type whose lines start on 16-byte
// boundaries, and unless that type has 16 bits, K must run along the lines. Any
// other operand is first copied into that form. One pass at memory speed costs far
// less than multiplying without them.

// intake is the form in which a family takes a problem's operands.
type intake struct {
	a, b  arrangement
	bytes int // of scratch, for the copies
}

// arrangement is how a kernel wants one operand.
type arrangement struct {
	typ      view.Type // none if tensor cores cannot take it
	colMajor bool
	round    bool // to TF32
	copied   bool
}

func isFloat8(t view.Type) bool { return t == view.E4M3 || t == view.E5M2 }

// half returns the 16-bit type that holds both factors exactly, if any does.
func (f form) half() view.Type {
	for _, t := range [...]view.Type{view.Float16, view.BFloat16} {
		if f.sum() == view.Float32 && (f.A == t || f.A.Size() == 1) && (f.B == t || f.B.Size() == 1) {
			return t
		}
	}
	return ""
}

// factor returns the type that a family's tensor cores would multiply, if any.
func (p problem) factor(family Family) view.Type {
	switch {
	case family != Hopper && family != Ampere && family != Cooperative || p.part || p.sum() == view.Float64:
		return ""
	case p.A != p.B || family == Cooperative:
	case p.A == view.Int8, p.A == view.Float32 && p.tf32:
		return p.A
	// These tensor cores keep fewer bits of a sum than float32 has. The Hopper kernel
	// can make up for most of that, which a plain product into float32 would still show.
	case isFloat8(p.A) && family == Hopper && (p.fastSum || p.scaled || p.C != view.Float32),
		isFloat8(p.A) && p.fastSum && p.device.Features.Has(ptx.FeatureMMAFloat8):
		return p.A
	}
	return p.half()
}

func (p problem) intake(family Family) (in intake) {
	t := p.factor(family)
	if t == "" {
		return in
	}
	in.a = arrangement{typ: t, colMajor: p.TransA && t.Size() == 2, round: t == view.Float32 && family != Hopper}
	in.b = arrangement{typ: t, colMajor: p.TransB || t.Size() != 2, round: in.a.round}
	in.bytes = in.a.settle(p.a, p.A, p.TransA, p.m, p.k) + in.b.settle(p.b, p.B, p.TransB, p.k, p.n)
	return in
}

// settle decides whether an operand is copied, and returns the bytes that takes.
func (a *arrangement) settle(x operand, t view.Type, colMajor bool, rows, cols int) int {
	if a.copied = !x.aligned || t != a.typ || colMajor != a.colMajor || a.round; !a.copied {
		return 0
	}
	m := a.matrix(rows, cols)
	count, _ := m.Lines()
	return x.items * count * m.Stride * a.typ.Size()
}

const cacheLine = 128

// matrix returns the layout of a copy.
func (a arrangement) matrix(rows, cols int) view.Matrix {
	m := view.Matrix{Data: view.Array{Type: a.typ}, Rows: rows, Cols: cols, ColMajor: a.colMajor}
	// Lines load fastest from the start of one of L2's, which costs a long line little.
	if m.Stride = m.PaddedLength(); m.Stride*a.typ.Size() > 4*cacheLine {
		m.Stride = kit.CeilDiv(m.Stride*a.typ.Size(), cacheLine) * cacheLine / a.typ.Size()
	}
	return m
}

// tensorCores reports whether a family's can take the problem, without copies that would dwarf it.
func (p problem) tensorCores(family Family) bool {
	in := p.intake(family)
	return in.a.typ != "" && in.bytes <= p.maxScratch()
}

// depth returns how much of K a tensor-core kernel takes in a step. TileK counts 16-bit elements.
func (c Config) depth(t view.Type) int { return c.TileK * 2 / t.Size() }
