package layer

import (
	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/activate"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// batched is a product whose arrays are all [matrices, rows, columns].
type batched struct {
	s *driver.Stream
	MatMulConfig
	c, a, b nd.Array
}

var activations = map[dnn.Activation]blas.Activation{dnn.ReLU: blas.ReLU, dnn.GELU: blas.GELU, dnn.GELUTanh: blas.GELUTanh, dnn.SiLU: blas.SiLU}

// lines returns how the last two dimensions lie, and whether package blas takes that.
func lines(x nd.Array) (stride int, colMajor, ok bool) {
	last := x.Rank() - 1
	rows, cols, down, across := x.Shape[last-1], x.Shape[last], x.Strides[last-1], x.Strides[last]
	switch {
	case x.Len() == 0, rows == 1 && (across == 1 || cols == 1):
		return max(cols, 1), false, true
	case cols == 1 && down == 1:
		return 1, false, true
	case (across == 1 || cols == 1) && down >= cols:
		return down, false, true
	}
	return across, true, (down == 1 || rows == 1) && across >= rows
}

func takes(x nd.Array) bool {
	_, _, ok := lines(x)
	return ok
}

// varies reports whether x's elements differ along a dimension.
func varies(x nd.Array, dim int) bool { return x.Shape[dim] > 1 && x.Strides[dim] != 0 }

// fuses reports whether enqueue can do the whole of a product that is summed in that type.
func (m batched) fuses(sum nd.Type) bool {
	apart := func(x nd.Array) bool { return !memory.Overlap(m.c.Data, x.Data) }
	bias, residual := m.Bias, m.Residual
	if !sum.IsFloat() {
		return m.c.Type == sum && apart(m.a) && apart(m.b) && m.Alpha == 1 && m.Beta == 0 && bias.Absent() && residual.Absent() && m.Activation == dnn.None
	}
	return (m.c.Type == sum || m.c.Type == m.a.Type) && apart(m.a) && apart(m.b) &&
		(bias.Absent() || (bias.Type == sum || bias.Type == m.a.Type) && apart(bias) &&
			!varies(bias, 0) && !varies(bias, 1) && (bias.Strides[2] == 1 || bias.Shape[2] == 1)) &&
		(residual.Absent() || m.addsItself() || residual.Type == m.c.Type && apart(residual) && !varies(residual, 0) && takes(residual))
}

// addsItself reports whether the residual is c.
func (m batched) addsItself() bool {
	distance, shared := memory.Distance(m.c.Data, m.Residual.Data)
	same := shared && distance == 0 && m.Residual.Type == m.c.Type
	for dim := 0; same && dim < 3; dim++ {
		same = m.c.Shape[dim] == 1 || m.c.Strides[dim] == m.Residual.Strides[dim]
	}
	return same
}

func (m batched) enqueue() error {
	if m.addsItself() {
		m.Beta, m.Residual = m.Beta+1, nd.Array{}
	}
	var err error
	switch wide := m.c.Type == nd.Float32; {
	case m.a.Type == nd.Float16 && wide:
		err = multiply[dtype.Float16, float32](m)
	case m.a.Type == nd.Float16:
		err = multiply[dtype.Float16, dtype.Float16](m)
	case m.a.Type == nd.BFloat16 && wide:
		err = multiply[dtype.BFloat16, float32](m)
	case m.a.Type == nd.BFloat16:
		err = multiply[dtype.BFloat16, dtype.BFloat16](m)
	case m.a.Type == nd.Float32:
		err = multiply[float32, float32](m)
	case m.a.Type == nd.Float64:
		err = multiply[float64, float64](m)
	case m.a.Type == nd.Int8:
		err = multiply[int8, int32](m)
	default:
		err = m.multiplyIntegers()
	}
	if err != nil || m.Activation == dnn.None || activations[m.Activation] != 0 {
		return err
	}
	return each.Run(m.s, m.c, activate.Forward(each.X, m.Activation), m.c)
}

type factor interface {
	blas.Factor
	nd.Element
}

type element interface {
	blas.Element
	nd.Element
}

func multiply[T factor, C element](m batched) error {
	var bias, residual, activation, tf32 blas.Option
	switch m.Bias.Type {
	case 0:
	case nd.Float32:
		bias = blas.Bias(nd.Buffer[float32](m.Bias))
	default:
		bias = blas.Bias(nd.Buffer[T](m.Bias))
	}
	if !m.Residual.Absent() {
		residual = blas.Residual(matrix[C](m.Residual))
	}
	if f := activations[m.Activation]; f != 0 {
		activation = blas.Activate(f)
	}
	if m.TF32 {
		tf32 = blas.TF32()
	}
	options := []blas.Option{blas.Alpha(m.Alpha), blas.Beta(m.Beta), bias, residual, activation, tf32}
	a, b, c, count := matrix[T](m.a), matrix[T](m.b), matrix[C](m.c), m.c.Shape[0]
	if count == 1 {
		return blas.MatMul(m.s, a, b, c, options...)
	}
	return blas.MatMulBatched(m.s, blas.NewBatch(count, step(m.a), a), blas.NewBatch(count, step(m.b), b), blas.NewBatch(count, step(m.c), c), options...)
}

// step returns the distance between matrices, which is none if they are empty.
func step(x nd.Array) int { return x.Strides[0] * min(x.Len(), 1) }

func matrix[T nd.Element](x nd.Array) blas.Matrix[T] {
	stride, colMajor, _ := lines(x)
	if colMajor {
		return blas.NewStrided(x.Shape[2], x.Shape[1], stride, nd.Buffer[T](x)).T()
	}
	return blas.NewStrided(x.Shape[1], x.Shape[2], stride, nd.Buffer[T](x))
}
