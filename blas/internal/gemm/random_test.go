package gemm

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

var randomProducts = flag.Int("products", 0, "how many products TestRandomProducts checks, if not a few")

// TestRandomProducts crosses types, layouts, frames, fused operations, kernels and
// splits, on the device and with its features capped. A product's number is its seed.
func TestRandomProducts(t *testing.T) {
	t.Parallel()
	count := *randomProducts
	if count == 0 {
		if count = 12; compilesSlowly(gputest.Stream(t)) {
			count = 6
		}
	}
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s, r := gputest.Stream(t), rand.New(rand.NewPCG(uint64(seed), 6))
			if limit := oneOf(r, "", "", "", "", "", "sm_89", "sm_80", "portable"); limit != "" && !compilesSlowly(s) {
				s = gputest.Capped(t, limit)
			}
			largest := 150
			if !gputest.Small(s) {
				largest = 500
			}
			randomProduct(r, largest).check(t, s)
		})
	}
}

func oneOf[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

func randomProduct(r *rand.Rand, largest int) exact {
	chance := func(n int) bool { return r.IntN(n) == 0 }
	size := func() int { return oneOf(r, 1+r.IntN(8), 1+r.IntN(48), 1+r.IntN(largest), 8+8*r.IntN(largest/8)) }
	layout := func(t view.Type) shape {
		return shape{typ: t, colMajor: chance(2), conj: t.Complex() && chance(2), odd: chance(4), shifted: chance(8), shared: chance(4), interleaved: chance(3)}
	}
	factors, t := []view.Type{e4m3, e5m2, f16, bf16, f32, f64, i8}, oneOf(r, e4m3, e5m2, f16, bf16, bf16, f32, f32, f64, i8, view.Complex64, view.Complex128)
	e := exact{m: size(), n: size(), k: oneOf(r, size(), 3*size()), a: layout(t), b: layout(t), c: layout(t), captured: chance(4)}
	if e.c.conj, e.c.shared = false, false; chance(30) {
		e.k = 0
	}
	e.alpha, e.beta = oneOf[complex128](r, 1, -2), oneOf[complex128](r, 0, 0, 1, -2)

	switch frame := r.IntN(5); {
	case frame == 0 && (t.Real() == f32 || t.Real() == f64):
		e.n, e.part, e.count = e.m, oneOf(r, view.Lower, view.Upper), r.IntN(3)
	case frame == 1 && !t.Complex():
		for range 2 + r.IntN(5) {
			e.offsets = append(e.offsets, int32(r.IntN(e.m+5)-2))
		}
		if e.a.colMajor, e.c.colMajor = false, false; !chance(4) {
			slices.Sort(e.offsets)
		}
	case frame == 2:
		e.count = 2 + r.IntN(3)
	}
	if t.Complex() {
		e.alpha, e.beta = e.alpha+oneOf(r, 0, 1i), e.beta+oneOf(r, 0, -1i)
		return e
	}
	if !chance(5) && e.k > 0 {
		e.lot = r
	}
	if e.part != 0 {
		return e
	}

	if e.tf32, e.fastSum = chance(2), chance(2); chance(5) {
		e.b.typ = oneOf(r, factors...)
	}
	if chance(2) {
		e.c.typ = oneOf(r, f16, bf16, f32, oneOf(r, factors...))
	}
	if e.form().sum() == i32 && chance(2) {
		e.c.typ = i32
	}
	if e.nonFinite = e.c.typ != i8 && e.c.typ != i32 && e.a.typ != i8 && e.b.typ != i8 && chance(4); chance(3) {
		return e
	}
	switch e.fused = steps(r.IntN(int(2*inPlaceResidual)) & (r.Int() | r.Int())); e.form().work() {
	case i32:
		e.fused &= integerSteps | inPlaceResidual
	case f64:
		e.fused &^= user
	default:
	}
	if e.count > 1 {
		e.fused &^= inPlaceResidual
	}
	return e
}

// draw picks a family that can run p, one of its tiles, and a split.
func draw(r *rand.Rand, s *driver.Stream, p Product) (Config, Split) {
	configs := p.Candidates(s.Context())
	family := oneOf(r, configs[0], oneOf(r, configs...)).Family
	c := oneOf(r, slices.DeleteFunc(configs, func(c Config) bool { return c.Family != family })...)
	c.Band = 1 + r.IntN(3)
	problem := p.normal().problem(s.Context())
	steps := problem.course(c).steps
	if steps < 2 || problem.grouped {
		return c, Split{}
	}
	switch each := 1 + r.IntN(steps-1); {
	case r.IntN(3) == 0 && problem.items == 1 && c.Cluster == 1:
		return c, Split{Slices: kit.CeilDiv(steps, each), Steps: each, Layered: true}
	case r.IntN(2) == 0 && c.Family == Hopper:
		return c, Split{Slices: 1 + r.IntN((steps-1)/each), Steps: each}
	}
	return c, Split{}
}
