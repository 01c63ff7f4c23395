package multiply

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// result is a matrix that becomes alpha times a product, plus beta times itself.
type result struct {
	array.Dense
	alpha, beta complex128
}

// call starts a call whose kernel first declares a [target].
func (r result) call() kernel.Call {
	return kernel.With(r.Data).Ints(r.Steps()).Scalars(r.Data.Type, r.alpha, r.beta)
}

// target is a result in a kernel. Each method takes neighbouring elements of one row.
type target[F field.Real] struct {
	field.Field[F]
	data         field.Array[F]
	down, across ptx.Int
	alpha, beta  field.Num[F]
	packed       bool // such neighbours can be moved in one access
}

func newTarget[F field.Real](f field.Field[F], packed bool) target[F] {
	return target[F]{f, f.InOut(), kernel.Int(f.K), kernel.Int(f.K), f.Scalar(), f.Scalar(), packed}
}

// update sets n elements from what they hold. If read fails, they are taken as zero.
func (t target[F]) update(row, col ptx.Int, n int, read ptx.Bool, next func(j int, old field.Num[F]) field.Num[F]) {
	piece := 1
	if t.packed {
		piece = n
	}
	at := func(j int) ptx.Int { return row.Mul(t.down).Add(col.AddC(j).Mul(t.across)) }
	old := t.Zeros(n)
	t.K.If(read, func() {
		for j := 0; j < n; j += piece {
			setAll(old[j:], t.data.Load(at(j), piece))
		}
	})
	for j := 0; j < n; j += piece {
		values := make([]field.Num[F], piece)
		for i := range values {
			values[i] = next(j+i, old[j+i].Get())
		}
		t.data.Set(at(j), values...)
	}
}

// set stores the elements of the product, or the first parts of them to arrive.
func (t target[F]) set(row, col ptx.Int, sums ...field.Num[F]) {
	t.update(row, col, len(sums), t.beta.IsZero().Not(), func(j int, old field.Num[F]) field.Num[F] {
		return t.alpha.MulAdd(sums[j], t.beta.Mul(old))
	})
}

// add brings further parts.
func (t target[F]) add(row, col ptx.Int, sums ...field.Num[F]) {
	t.update(row, col, len(sums), ptx.Const(t.K, true), func(j int, old field.Num[F]) field.Num[F] {
		return t.alpha.MulAdd(sums[j], old)
	})
}

// scale finishes n elements for which the product has no terms.
func (t target[F]) scale(row, col ptx.Int, n int) {
	t.update(row, col, n, t.beta.IsZero().Not(), func(_ int, old field.Num[F]) field.Num[F] { return t.beta.Mul(old) })
}

// scale is the whole of a product that has no terms.
func (r result) scale(s *driver.Stream) error {
	if r.beta == 1 {
		return nil
	}
	if r.ColMajor { // so that neighbouring threads have neighbouring elements
		r.Rows, r.Cols, r.ColMajor = r.Cols, r.Rows, false
	}
	return r.call().Ints(r.Rows*r.Cols, r.Cols).Run(s, kernel.Of(scaler{r.Data.Type}), kit.For(r.Rows*r.Cols))
}

type scaler struct{ value array.Type }

func (v scaler) Name() string { return "scale_" + v.value.String() }

func (v scaler) Define(k *ptx.Builder) {
	kernel.InField(k, v.value, defineScale[float32], defineScale[float64])
}

func defineScale[F field.Real](f field.Field[F]) {
	c, n, cols := newTarget(f, false), kernel.Int(f.K), kernel.Int(f.K)
	for i := range f.K.GridStride(n) {
		c.scale(i.Div(cols), i.Rem(cols), 1)
	}
}

func setAll[V interface{ Set(X) }, X any](vars []V, values []X) {
	for i, x := range values {
		vars[i].Set(x)
	}
}

func getAll[V interface{ Get() X }, X any](vars []V) []X {
	values := make([]X, len(vars))
	for i, v := range vars {
		values[i] = v.Get()
	}
	return values
}

func intVars(k *ptx.Builder, n int) []ptx.Var[int] {
	vars := make([]ptx.Var[int], n)
	for i := range vars {
		vars[i] = ptx.NewVar(k.Int(0))
	}
	return vars
}
