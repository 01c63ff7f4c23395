package level1

import (
	"math"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

// Rotg enqueues the making of a rotation: v goes from a, b to r, z, c, s.
func Rotg(s *driver.Stream, v view.Array) error {
	if err := sized(s, "v", v, 4, "a, b, c and s"); err != nil {
		return err
	}
	args := kit.Args()
	v.Pass(args)
	return kit.Run(s, rotgKernels.Get(v.Type, defineRotg), launch.Grid(1), args)
}

// Rotmg enqueues the making of a modified rotation p from v, which is d1, d2, x1, y1.
func Rotmg(s *driver.Stream, v, p view.Array) error {
	if err := sized(s, "v", v, 4, "d1, d2, x1 and y1"); err != nil {
		return err
	}
	if err := checkModified(s, p); err != nil {
		return err
	}
	if err := view.Apart("v", v.Footprint(), "p", p.Footprint()); err != nil {
		return err
	}
	args := kit.Args()
	v.Pass(args)
	p.Pass(args)
	return kit.Run(s, rotmgKernels.Get(v.Type, defineRotmg), launch.Grid(1), args)
}

func checkModified(s *driver.Stream, p view.Array) error {
	return sized(s, "p", p, 5, "the flag, h11, h21, h12 and h22")
}

var rotgKernels, rotmgKernels kernel.Cache[view.Type]

func defineRotg(t view.Type) *ptx.Kernel {
	if t.Complex() {
		return define("rotg", t, limitsOf(t), buildComplexRotg[float32], buildComplexRotg[float64])
	}
	return define("rotg", t, limitsOf(t), buildRotg[float32], buildRotg[float64])
}

func defineRotmg(t view.Type) *ptx.Kernel {
	return define("rotmg", t, limitsOf(t), buildRotmg[float32], buildRotmg[float64])
}

// limits is the range of a type's normal numbers.
type limits struct{ least, most float64 }

func limitsOf(t view.Type) limits {
	if t.Real() == view.Float32 {
		return limits{0x1p-126, math.MaxFloat32}
	}
	return limits{0x1p-1022, math.MaxFloat64}
}

// unitFor returns a number near size, by which every device can divide.
func unitFor[F field.Real](l limits, size ptx.Val[F]) ptx.Val[F] {
	return size.MaxC(F(l.least)).MinC(F(1 / l.least))
}

// buildRotg scales as LAPACK 3.10 does, so that only an r out of range overflows.
func buildRotg[F field.Real](k *ptx.Builder, l limits) {
	k.SetBlock(1)
	k.EndPrologue()
	v := ptx.Param[ptx.InOut[F]](k)
	a, b := v.At(k.Int(0)), v.At(k.Int(1))
	zero, one := ptx.Const[F](k, 0), ptx.Const[F](k, 1)
	k.If(b.EqC(0), func() { store(v, a, zero, one, zero); k.Return() })
	k.If(a.EqC(0), func() { store(v, b, one, zero, one); k.Return() })

	aLeads := a.Abs().Gt(b.Abs())
	lead := ptx.Select(aLeads, a, b)
	unit := unitFor(l, lead.Abs())
	a, b = a.Div(unit), b.Div(unit)
	r := ptx.Copysign(length(a, b), lead)
	c, s := a.Div(r), b.Div(r)
	store(v, r.Mul(unit), ptx.Select(aLeads, s, ptx.Select(c.EqC(0), one, one.Div(c))), c, s)
}

// buildComplexRotg takes the phases of a and b, each at its own scale, and rotates their sizes.
func buildComplexRotg[F field.Real](k *ptx.Builder, l limits) {
	k.SetBlock(1)
	k.EndPrologue()
	f := field.Field[F]{K: k, Complex: true}
	v := f.InOut()
	a, b := v.At(k.Int(0)), v.At(k.Int(1))
	k.If(b.IsZero(), func() { v.Set(k.Int(2), f.Const(1)); v.Set(k.Int(3), f.Const(0)); k.Return() })

	polar := func(z field.Num[F]) (phase field.Num[F], size, unit ptx.Val[F]) {
		unit = unitFor(l, z.MaxPart())
		z = z.Map(func(x ptx.Val[F]) ptx.Val[F] { return x.Div(unit) })
		size = length(z.Re, z.Im)
		return field.Select(z.IsZero(), f.Const(1), z.Map(func(x ptx.Val[F]) ptx.Val[F] { return x.Div(size) })), size, unit
	}
	phaseA, sizeA, unitA := polar(a)
	phaseB, sizeB, unitB := polar(b)
	unit := unitA.Max(unitB)
	sizeA, sizeB = sizeA.Mul(unitA.Div(unit)), sizeB.Mul(unitB.Div(unit))
	r := length(sizeA, sizeB)
	v.Set(k.Int(0), phaseA.Scale(r).Scale(unit))
	v.Set(k.Int(2), f.Const(1).Scale(sizeA.Div(r)))
	v.Set(k.Int(3), phaseA.Mul(phaseB.Conj()).Scale(sizeB.Div(r)))
}

// length returns √(x² + y²), where the larger is near 1.
func length[F field.Real](x, y ptx.Val[F]) ptx.Val[F] { return ptx.Sqrt(ptx.FMA(x, x, y.Mul(y))) }

func store[F field.Real](to ptx.InOut[F], values ...ptx.Val[F]) {
	for i, x := range values {
		to.Set(x.Builder().Int(i), x)
	}
}

// A modified rotation's flag says which elements of its matrix are stored.
const (
	identity    = -2 // none
	full        = -1
	offDiagonal = 0 // the diagonal is ones
	diagonal    = 1 // h12 is 1 and h21 is -1
)

// matrix is a transformation of the plane.
type matrix[F field.Real] struct{ h11, h21, h12, h22 ptx.Val[F] }

// times rounds each product, so that those which a rotation was made to cancel do so exactly.
func (h matrix[F]) times(p point[F]) point[F] {
	return point[F]{p[0].Scale(h.h11).Add(p[1].Scale(h.h12)), p[0].Scale(h.h21).Add(p[1].Scale(h.h22))}
}

// modified reads a modified rotation, and ends the thread if it is the identity.
func modified[F field.Real](k *ptx.Builder, p ptx.In[F]) matrix[F] {
	flag := p.At(k.Int(0))
	k.If(flag.EqC(identity), k.Return)
	element := func(i int, unless ptx.Bool, implied F) ptx.Val[F] {
		return ptx.Select(unless, ptx.Const(k, implied), p.At(k.Int(i)))
	}
	off, on := flag.EqC(offDiagonal), flag.GtC(offDiagonal)
	return matrix[F]{element(1, off, 1), element(2, on, -1), element(3, on, 1), element(4, off, 1)}
}

// buildRotmg settles the special cases as gonum does.
func buildRotmg[F field.Real](k *ptx.Builder, l limits) {
	k.SetBlock(1)
	k.EndPrologue()
	v, p := ptx.Param[ptx.InOut[F]](k), ptx.Param[ptx.InOut[F]](k)
	c := func(x F) ptx.Val[F] { return ptx.Const(k, x) }
	d1, d2, x1, y1 := v.At(k.Int(0)), v.At(k.Int(1)), v.At(k.Int(2)), v.At(k.Int(3))
	impossible := func() {
		store(v, c(0), c(0), c(0))
		store(p, c(full), c(0), c(0), c(0), c(0))
		k.Return()
	}
	k.If(d1.LtC(0), impossible)
	k.If(d2.EqC(0).Or(y1.EqC(0)), func() { store(p, c(identity), c(0), c(0), c(0), c(0)); k.Return() })

	// The results start as those for a first component of zero, which is an exchange.
	flag, e1, e2, x := ptx.NewVar(c(diagonal)), ptx.NewVar(d2), ptx.NewVar(d1), ptx.NewVar(y1)
	h11, h21, h12, h22 := ptx.NewVar(c(0)), ptx.NewVar(c(-1)), ptx.NewVar(c(1)), ptx.NewVar(c(0))
	results := []ptx.Var[F]{flag, e1, e2, x, h11, h21, h12, h22}
	k.If(d1.EqC(0).Or(x1.EqC(0)).And(d2.GtC(0)).Not(), func() {
		p1, p2 := d1.Mul(x1), d2.Mul(y1)
		q1, q2 := p1.Mul(x1), p2.Mul(y1)
		k.If(q1.Abs().Gt(q2.Abs()), func() {
			below, above := y1.Neg().Div(x1), p2.Div(p1)
			u := c(1).Sub(above.Mul(below))
			k.If(u.LeC(0), impossible)
			set(results, []ptx.Val[F]{c(offDiagonal), d1.Div(u), d2.Div(u), x1.Mul(u), c(1), below, above, c(1)})
		}).Else(func() {
			k.If(q2.LtC(0), impossible)
			first, last := p1.Div(p2), x1.Div(y1)
			u := first.Mul(last).AddC(1)
			set(results, []ptx.Val[F]{c(diagonal), d2.Div(u), d1.Div(u), y1.Mul(u), first, c(-1), c(1), last})
		})
	})
	rescale(l, flag, e1, x, h11, h12)
	rescale(l, flag, e2, h21, h22)

	stored := func(h ptx.Var[F], unless F) ptx.Val[F] { return ptx.Select(flag.Get().EqC(unless), c(0), h.Get()) }
	store(v, e1.Get(), e2.Get(), x.Get())
	store(p, flag.Get(), stored(h11, offDiagonal), stored(h21, diagonal), stored(h12, diagonal), stored(h22, offDiagonal))
}

// rescale brings the size of a weight d between 2⁻²⁴ and 2²⁴, and scales its row to match.
func rescale[F field.Real](l limits, flag, d ptx.Var[F], row ...ptx.Var[F]) {
	const (
		step  = 4096
		steps = 45 // cross any type's range; a device without infinities may not see that d is one
	)
	k := d.Get().Builder()
	for range k.Range(k.Int(steps)) {
		size := d.Get().Abs()
		small, large := size.GtC(0).And(size.LeC(1.0/(step*step))), size.GtC(step*step).And(size.LeC(F(l.most)))
		k.If(small.Or(large).Not(), k.Break)
		by := func(x F) ptx.Val[F] { return ptx.Select(large, ptx.Const(k, x), ptx.Const(k, 1/x)) }
		flag.Set(ptx.Const[F](k, full))
		d.Set(d.Get().Mul(by(1.0 / (step * step))))
		for _, h := range row {
			h.Set(h.Get().Mul(by(step)))
		}
	}
}
