package blas

import (
	"math"

	"github.com/oxicuda-go/oxicuda/blas/internal/gemm"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

// Option adjusts [MatMul]. The zero Option does nothing, and of two of one kind the later counts.
type Option struct {
	sets          setting
	value         float64
	activation    Activation
	first, second view.Matrix // its operands; only a residual's has a shape
	call          *call
}

type setting int

const (
	setsAlpha setting = iota + 1
	setsBeta
	setsTF32
	setsFastSum
	setsScales
	setsBias
	setsResidual
	setsActivation
	setsEpilogue
)

// Alpha scales the product.
func Alpha(alpha float64) Option { return Option{sets: setsAlpha, value: alpha} }

// Beta adds that multiple of what c held.
func Beta(beta float64) Option { return Option{sets: setsBeta, value: beta} }

// TF32 lets tensor cores multiply float32 operands, which are then rounded to 11
// significant bits. A device that has none for it uses all 24.
func TF32() Option { return Option{sets: setsTF32} }

// FastSum lets a sum of 8-bit floats stay in the tensor cores, which keep only
// about 14 bits of it. Its error then grows with the depth.
func FastSum() Option { return Option{sets: setsFastSum} }

// Scales multiplies a and b by factors on the device, as quantised operands need.
// Each has one element, or one for each row of a or column of b. In a batch, or
// for the b of groups, it may also have all the rows' or columns' for each matrix in
// turn. It cannot have one for each matrix, which could not be told from one for each column.
func Scales(a, b memory.Buffer[float32]) Option {
	return Option{sets: setsScales, first: view.Matrix{Data: view.ArrayOf(a)}, second: view.Matrix{Data: view.ArrayOf(b)}}
}

// Bias adds an element to each column. In a batch or with groups, it may have
// those for each matrix in turn.
func Bias[T Element](bias memory.Buffer[T]) Option {
	return Option{sets: setsBias, first: view.Matrix{Data: view.ArrayOf(bias)}}
}

// Residual adds a matrix of c's shape. It is c itself, or shares no element with it.
// Every matrix of a batch gets the same one; [Beta] gives each its own.
func Residual[T Element](r Matrix[T]) Option { return Option{sets: setsResidual, first: r.view} }

// Activation is a function that [Activate] applies to each element.
type Activation int

// The activations. Into a type of 16 bits or fewer they use the hardware's approximate
// functions, which add an error of at most |x|/2¹⁵ to GELU, and |x|/2048 to the last two.
const (
	ReLU     Activation = iota + 1 // max(x, 0), where NaN stays
	GELU                           // x·Φ(x)
	GELUTanh                       // its usual approximation by tanh, which is a little faster
	SiLU                           // x/(1 + exp(-x))
)

// Activate applies a function to each element, after any bias and residual.
func Activate(f Activation) Option { return Option{sets: setsActivation, activation: f} }

// apply checks the options, and sets them in a product into c.
func apply(s *driver.Stream, p *gemm.Product, c view.Batch, opts []Option) (err error) {
	groups, rowSets := max(p.Batch.Count, 1), max(c.Count, 1)
	for i := range opts {
		switch o := &opts[i]; o.sets {
		case setsAlpha:
			p.Alpha = complex(o.value, 0)
		case setsBeta:
			p.Beta = complex(o.value, 0)
		case setsTF32:
			p.TF32 = true
		case setsFastSum:
			p.FastSum = true
		case setsScales:
			if p.ScaleA, err = perLine(s, c, o.first.Data, "the scale of a", c.Rows, rowSets, true); err == nil {
				p.ScaleB, err = perLine(s, c, o.second.Data, "the scale of b", c.Cols, groups, true)
			}
		case setsBias:
			p.Bias, err = perLine(s, c, o.first.Data, "the bias", c.Cols, groups, false)
		case setsResidual:
			p.Residual, err = residual(s, c, o.first)
		case setsActivation:
			if p.Activation = gemm.Activation(o.activation); o.activation < ReLU || o.activation > SiLU {
				err = view.Invalid("there is no activation %d; use ReLU, GELU, GELUTanh or SiLU", o.activation)
			}
		case setsEpilogue:
			err = o.call.attach(p, c)
		}
		if err != nil {
			return err
		}
	}
	return checkWork(p)
}

// perLine checks an operand that has n values, or n for each of some sets, or if it may, one for all.
func perLine(s *driver.Stream, c view.Batch, data view.Array, name string, n, sets int, mayBeOne bool) (gemm.Line, error) {
	l, length := gemm.Line{Data: data}, data.Len()
	switch err := data.Check(s, name); {
	case err != nil:
		return l, err
	case c.OverlapsArray(data):
		return l, view.Invalid("c shares elements with %s; write the product to another buffer", name)
	case length == n || length == 1 && mayBeOne:
	case length%sets == 0 && length/sets == n:
		l.Step = n
	default:
		return l, view.Invalid("%s has %d elements; it needs %d, or that many for each matrix of a batch", name, length, n)
	}
	return l, nil
}

func residual(s *driver.Stream, c view.Batch, r view.Matrix) (view.Matrix, error) {
	switch r, err := r.Checked(s, "the residual"); {
	case err != nil:
		return r, err
	case r.Rows != c.Rows || r.Cols != c.Cols:
		return r, view.Invalid("the residual is %d×%d; it must be %d×%d, as c is", r.Rows, r.Cols, c.Rows, c.Cols)
	case r != c.Matrix && single(r).Overlaps(c):
		return r, view.Invalid("the residual shares elements with c, and is not c itself; write the product to another buffer")
	default:
		return r, nil
	}
}

// checkWork holds the scalars and the fused operations to the type that they are done in.
func checkWork(p *gemm.Product) error {
	alpha, beta := real(p.Alpha), real(p.Beta)
	overflows := func(x float64) bool { return math.IsInf(float64(float32(x)), 0) && !math.IsInf(x, 0) }
	whole := func(x float64) bool { return x == math.Trunc(x) && x >= math.MinInt32 && x <= math.MaxInt32 }
	integer := func(t view.Type) bool { return t == "" || t == view.Int8 || t == view.Int32 }
	switch work := p.Work(); {
	case work == view.Float32 && (overflows(alpha) || overflows(beta)):
		return view.Invalid("alpha is %g and beta is %g; both must fit float32, which the product is summed in", alpha, beta)
	case work != view.Int32:
	case !whole(alpha) || !whole(beta):
		return view.Invalid("alpha is %g and beta is %g; for an int32 c, both must be whole numbers that fit it", alpha, beta)
	case p.ScaleA.Data.Type != "" || p.Activation != 0 || !integer(p.Bias.Data.Type) || !integer(p.Residual.Data.Type):
		return view.Invalid("an int32 c is exact, so it takes no scales, activation or floating-point terms; use a floating-point c")
	}
	return nil
}
