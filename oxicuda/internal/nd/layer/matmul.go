package layer

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/activate"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// MatMulConfig is what [MatMul] does besides multiplying.
type MatMulConfig struct {
	Alpha float64 // scales the product; zero means 1
	Beta  float64 // adds that multiple of what c held; with zero, c is not read
	// Bias and Residual are added, and each broadcasts to c's shape. The product's own
	// kernel adds a Bias that is a row, and a Residual of c's type that is one matrix.
	Bias, Residual nd.Array
	Activation     dnn.Activation // applied last
	TF32           bool           // lets tensor cores round float32 operands
}

// MatMulShape returns the shape of a product, by NumPy's rule: all but the last two
// dimensions broadcast, and a vector is a row on the left and a column on the right.
func MatMulShape(a, b []int) ([]int, error) {
	if len(a) == 0 || len(b) == 0 || a[len(a)-1] != b[max(len(b)-2, 0)] {
		return nil, nd.Invalid("cannot multiply the shapes %v and %v; the first needs a column for each row of the second", a, b)
	}
	shape, err := nd.Broadcast(a[:max(len(a)-2, 0)], b[:max(len(b)-2, 0)])
	if err != nil {
		return nil, nd.Invalid("cannot multiply the shapes %v and %v; all but their last two dimensions must broadcast", a, b)
	}
	if len(a) > 1 {
		shape = append(shape, a[len(a)-2])
	}
	if len(b) > 1 {
		shape = append(shape, b[len(b)-1])
	}
	return shape, nd.CheckShape(shape)
}

// MatMul enqueues c = activation(alpha·a·b + beta·c + bias + residual), where c has the
// shape that [MatMulShape] gives. Any types, strides and overlaps are right. Nothing is
// copied if a and b have one type, c has that or float32 (int32 for int8), and each
// has contiguous rows or columns, in matrices that are evenly spaced.
//
// Floats are summed in float32, or float64 if a or b is. Integers are summed in 32
// bits, or 64 if any of the three has them, and wrap.
func MatMul(s *driver.Stream, c, a, b nd.Array, config MatMulConfig) error {
	if c.Absent() || a.Absent() || b.Absent() {
		return nd.Invalid("a product needs all its three matrices")
	}
	switch shape, err := MatMulShape(a.Shape, b.Shape); {
	case err != nil:
		return err
	case !slices.Equal(shape, c.Shape):
		return nd.Invalid("the product of %v and %v has the shape %v, and not %v", a, b, shape, c.Shape)
	case c.Repeats():
		return nd.Invalid("the product's output %v repeats its elements; write to a copy", c)
	case config.Activation != dnn.None && activate.Forward(each.X, config.Activation) == each.Expr{}:
		return nd.Invalid("there is no activation %d; use one of package dnn's", int64(config.Activation))
	}
	p := product{stage: stage{s: s}, MatMulConfig: config, c: c, a: a, b: b}
	p.Alpha = cmp.Or(p.Alpha, 1)
	for _, term := range p.outputs()[1:] {
		if !term.Absent() && p.err == nil {
			*term, p.err = term.Expand(c.Shape...)
		}
	}
	if p.err != nil || c.Len() == 0 {
		return cmp.Or(p.err, c.Data.Check(s))
	}
	return p.end(p.run())
}

// product is a call of MatMul, on its way to being three-dimensional.
type product struct {
	stage
	MatMulConfig
	c, a, b nd.Array
}

// outputs returns the arrays that have c's shape. Some may be absent.
func (p *product) outputs() []*nd.Array { return []*nd.Array{&p.c, &p.Bias, &p.Residual} }

func (p *product) run() error {
	factor, sum := productTypes(p.a.Type, p.b.Type, p.c.Type)
	if lacks := (factor.Needs() | sum.Needs()) &^ p.s.Context().Device().Features; lacks != 0 {
		return nd.Unsupported("the device has no %v; multiply 32-bit types", lacks)
	}
	p.a, p.b = p.as(p.a, factor, read), p.as(p.b, factor, read)
	p.unsqueeze()
	rank := p.c.Rank()
	p.a, p.b = p.batch(p.a, p.c.Shape[:rank-2]), p.batch(p.b, p.c.Shape[:rank-2])
	if p.err != nil {
		return p.err
	}
	if direct, ok := p.into(p.c, p.MatMulConfig); ok && direct.fuses(sum) {
		return direct.enqueue()
	}

	// The sum goes to an array of its own, and a second kernel does the rest.
	scratch := p.replace(p.c, sum, nd.RowMajor(rank), 0)
	if p.err != nil {
		return p.err
	}
	plain, _ := p.into(scratch, MatMulConfig{Alpha: 1, TF32: p.TF32})
	if err := plain.enqueue(); err != nil {
		return err
	}
	return each.RunWith(p.s, p.c, p.epilogue(), []float64{p.Alpha, p.Beta}, scratch, p.c, p.Bias, p.Residual)
}

func (p *product) epilogue() each.Expr {
	e := each.X
	if p.c.Type.IsFloat() {
		e = e.Float()
	}
	if e = e.Mul(each.Scalar(0)); p.Beta != 0 {
		e = each.Y.FMA(each.Scalar(1), e)
	}
	for i, term := range p.outputs()[1:] {
		if !term.Absent() {
			e = e.Add(each.In(2 + i))
		}
	}
	return activate.Forward(e, p.Activation)
}

// productTypes returns the type that holds both factors, and that of their sum.
func productTypes(a, b, c nd.Type) (factor, sum nd.Type) {
	switch {
	case a == nd.Float64 || b == nd.Float64:
		return nd.Float64, nd.Float64
	case a == b && (a == nd.Float16 || a == nd.BFloat16):
		return a, nd.Float32
	case a >= nd.E4M3 && b >= nd.E4M3:
		return nd.BFloat16, nd.Float32
	case a.IsFloat() || b.IsFloat():
		return nd.Float32, nd.Float32
	case max(a.Size(), b.Size()) == 8 || c == nd.Int64 || c == nd.Uint64:
		return nd.Int64, nd.Int64
	case a == nd.Int8 && b == nd.Int8:
		return nd.Int8, nd.Int32
	}
	return nd.Int32, nd.Int32
}

// unsqueeze makes matrices of vectors.
func (p *product) unsqueeze() {
	insert := func(fromEnd int) {
		for _, x := range p.outputs() {
			if !x.Absent() {
				*x = x.Unsqueeze(x.Rank() - fromEnd)
			}
		}
	}
	if p.b.Rank() == 1 {
		p.b = p.b.Unsqueeze(1)
		insert(0)
	}
	if p.a.Rank() == 1 {
		p.a = p.a.Unsqueeze(0)
		insert(1)
	}
}

// batch returns a factor as [matrices, rows, columns], which package blas takes.
func (p *product) batch(x nd.Array, outer []int) nd.Array {
	rows, cols := x.Shape[x.Rank()-2], x.Shape[x.Rank()-1]
	if _, _, ok := lines(x); !ok {
		x = p.replace(x, x.Type, nd.RowMajor(x.Rank()), read)
	}
	x, _ = x.Expand(append(slices.Clip(outer), rows, cols)...) // MatMulShape has passed it
	flat, ok := x.Reshape(nd.Count(outer), rows, cols)
	if !ok {
		flat, _ = p.replace(x, x.Type, nd.RowMajor(x.Rank()), read).Reshape(nd.Count(outer), rows, cols)
	}
	return flat
}

// into returns the product of the batches into c, if views can make one of it. A batch
// that shares b becomes one tall matrix, where its strides allow.
func (p *product) into(c nd.Array, config MatMulConfig) (batched, bool) {
	count, rows, depth, cols := p.a.Shape[0], p.a.Shape[1], p.a.Shape[2], p.b.Shape[2]
	view := func(b nd.Array, rows int) (m batched, ok bool) {
		m = batched{p.s, config, c, p.a, b}
		m.a, ok = m.a.Reshape(b.Shape[0], rows, depth)
		for _, x := range [...]*nd.Array{&m.c, &m.Bias, &m.Residual} {
			if ok && !x.Absent() {
				*x, ok = x.Reshape(b.Shape[0], rows, cols)
			}
		}
		return m, ok && takes(m.a) && takes(m.c)
	}
	if count > 1 && p.b.Strides[0] == 0 {
		if m, ok := view(p.b.Slice(0, 0, 1, 1), count*rows); ok {
			return m, true
		}
	}
	return view(p.b, rows)
}
