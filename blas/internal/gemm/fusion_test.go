package gemm

import (
	"math/rand/v2"
	"testing"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// steps is a set of fused operations.
type steps int

const (
	scales steps = 1 << iota
	bias
	residual
	relu
	user
	oneScale        // in place of one for each row and column
	inPlaceResidual // in place of another matrix

	integerSteps = bias | residual
	usualSteps   = scales | bias | residual | relu
)

// finishing makes an element from alpha times its sum, and beta times what it was.
type finishing func(item, row, col int, product, old float64) float64

// placed reads a buffer at each row, so the emulator catches one outside C.
var placed = &Epilogue{Name: "placed", Single: func(k *ptx.Builder) Finish[float32] {
	perRow := ptx.Param[ptx.In[float32]](k)
	return func(item, row, col ptx.Int, x ptx.Val[float32]) ptx.Val[float32] {
		return x.Add(perRow.At(row)).Add(ptx.Convert[float32](item.MulC(3).Sub(col)))
	}
}}

// fuse adds e's fused operations to p, and returns their reference.
func (e exact) fuse(t *testing.T, s *driver.Stream, r *rand.Rand, p *Product, c hosted) finishing {
	t.Helper()
	line := func(typ view.Type, sets, n int) (func(item, i int) float64, Line) {
		h := host(t, s, r, shape{typ: typ, shifted: e.c.shifted}, sets, 1, n, nil)
		return func(item, i int) float64 { return real(h.at(item%sets, 0, i%n)) }, Line{h.Data, h.Step}
	}
	var scaleA, scaleB, biases, perRow func(item, i int) float64
	switch {
	case e.fused&oneScale != 0:
		scaleA, p.ScaleA = line(f32, 1, 1)
		scaleB, p.ScaleB = line(f32, 1, 1)
	case e.fused&scales != 0:
		scaleA, p.ScaleA = line(f32, c.Count, e.m)
		scaleB, p.ScaleB = line(f32, p.items(), e.n)
	}
	if e.fused&bias != 0 {
		biases, p.Bias = line(e.c.typ, p.items(), e.n)
	}
	var terms hosted
	switch {
	case e.fused&inPlaceResidual != 0:
		terms = c
	case e.fused&residual != 0:
		terms = host(t, s, r, shape{typ: e.c.typ, colMajor: e.a.colMajor}, 1, e.m, e.n, nil)
	}
	if p.Residual = terms.Matrix; e.fused&relu != 0 {
		p.Activation = ReLU
	}
	if e.fused&user != 0 {
		var l Line
		perRow, l = line(f32, 1, e.m)
		p.User, p.UserArgs = placed, []any{view.Typed[float32](l.Data)}
	}
	return func(item, row, col int, x, old float64) float64 {
		if scaleA != nil {
			x *= scaleA(item, row) * scaleB(item, col)
		}
		if x += old; biases != nil {
			x += biases(item, col)
		}
		if terms.Count > 0 {
			x += real(terms.at(0, row, col))
		}
		if e.fused&relu != 0 {
			x = max(x, 0)
		}
		if perRow != nil {
			x += perRow(0, row) + float64(3*item-col)
		}
		return x
	}
}

func TestFusion(t *testing.T) {
	inParallel(t, []exact{
		{a: rows(bf16), b: columns(bf16), c: rows(bf16), fused: bias | inPlaceResidual | user},
		{a: columns(f16), b: rows(f16), c: odd(columns(f32)), fused: usualSteps, alpha: 2, beta: -1, nonFinite: true},
		{a: rows(f32), b: rows(f32), c: columns(f32), fused: usualSteps, count: 2},
		{a: rows(e4m3), b: columns(e4m3), c: rows(f32), fused: usualSteps},
		{a: rows(i8), b: columns(i8), c: rows(i32), fused: integerSteps},
		{a: rows(f64), b: rows(f64), c: rows(f64), fused: usualSteps, beta: 1, nonFinite: true},
	}, everyFamily)
}

// TestHopperTerms has tiles inside C and at both its edges, for each way to spread a bias over lanes.
func TestHopperTerms(t *testing.T) {
	t.Parallel()
	s := gputest.Stream(t)
	gputest.Require(t, s, hopperNeeds)
	for _, e := range []exact{
		{config: hopperConfigs[0], c: rows(bf16), n: 264, fused: bias | residual | relu},
		{config: hopperTile(128, 96, 0), c: rows(f32), n: 100, fused: bias | inPlaceResidual},
		{config: hopperTile(64, 192, 0), c: odd(rows(f16)), n: 197, fused: bias, count: 2},
		{config: hopperTile(128, 112, Turns), c: rows(f16), n: 232, fused: bias | inPlaceResidual},
	} {
		e.a, e.b, e.m, e.k, e.alpha = rows(bf16), columns(bf16), 140, 16, 1
		e.check(t, s)
	}
}
