package compute

import (
	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/validate"
	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// kind is all that depends on the Go type of an element. Its tensors have been checked.
type kind interface {
	copy(s *driver.Stream, dst, src backend.Tensor, strides []int) error
	gemm(s *driver.Stream, p validate.Product, alpha float32, a, b backend.Tensor, beta float32, c backend.Tensor, config backend.GemmConfig) error
	conv(s *driver.Stream, y, x, w backend.Tensor, config backend.Conv2DConfig) error
	attention(s *driver.Stream, out, q, k, v backend.Tensor, config backend.AttentionConfig) error
	unary(s *driver.Stream, op backend.UnaryOp, y, x backend.Tensor) error
	binary(s *driver.Stream, op backend.BinaryOp, y, a, b backend.Tensor) error

	// input and output each declare a kernel's next parameter, which takes an argument.
	input(k *ptx.Builder) (at func(ptx.Int) float)
	output(k *ptx.Builder) (set func(ptx.Int, float))
	argument(t backend.Tensor) any
}

var kinds = [...]kind{
	backend.Float32:  typed[float32]{},
	backend.Float16:  typed[dtype.Float16]{},
	backend.BFloat16: typed[dtype.BFloat16]{},
}

type typed[T dnn.Float] struct{}

// array is a kernel's argument, and the type of its elements.
type array struct {
	typ    backend.Type
	buffer any
}

func arrayOf(t backend.Tensor) array { return array{t.Type(), kinds[t.Type()].argument(t)} }

func bufferOf[T any](t backend.Tensor) memory.Buffer[T] {
	// A tensor is whole elements from an aligned start, so this cannot fail.
	buffer, _ := memory.Reinterpret[T](bytesOf(t))
	return buffer
}

func tensorOf[T any](t backend.Tensor) (view dnn.Tensor[T]) {
	if t.IsZero() {
		return view
	}
	return dnn.NewTensor(bufferOf[T](t), t.Shape()...)
}

// batchOf views t as count matrices that are rows×cols once transposed.
func batchOf[T any](t backend.Tensor, count, stride, rows, cols int, transposed bool) blas.Batch[T] {
	if transposed {
		return blas.NewBatch(count, stride, blas.NewMatrix(cols, rows, bufferOf[T](t))).T()
	}
	return blas.NewBatch(count, stride, blas.NewMatrix(rows, cols, bufferOf[T](t)))
}

func (typed[T]) copy(s *driver.Stream, dst, src backend.Tensor, strides []int) error {
	from := dnn.NewStrided(bufferOf[T](src), dst.Shape(), strides)
	switch dst.Type() {
	case backend.Float16:
		return dnn.Copy(s, tensorOf[dtype.Float16](dst), from)
	case backend.BFloat16:
		return dnn.Copy(s, tensorOf[dtype.BFloat16](dst), from)
	}
	return dnn.Copy(s, tensorOf[float32](dst), from)
}

func (typed[T]) gemm(s *driver.Stream, p validate.Product, alpha float32, a, b backend.Tensor, beta float32, c backend.Tensor, config backend.GemmConfig) error {
	left, right := batchOf[T](a, p.Batch, p.StrideA, p.M, p.K, config.TransA), batchOf[T](b, p.Batch, p.StrideB, p.K, p.N, config.TransB)
	scales := []blas.Option{blas.Alpha(float64(alpha)), blas.Beta(float64(beta))}
	if c.Type() == backend.Float32 {
		return blas.MatMulBatched(s, left, right, batchOf[float32](c, p.Batch, p.M*p.N, p.M, p.N, false), scales...)
	}
	return blas.MatMulBatched(s, left, right, batchOf[T](c, p.Batch, p.M*p.N, p.M, p.N, false), scales...)
}

func (typed[T]) conv(s *driver.Stream, y, x, w backend.Tensor, c backend.Conv2DConfig) error {
	return dnn.Conv(s, tensorOf[T](y), tensorOf[T](x), tensorOf[T](w), tensorOf[T](c.Bias), dnn.Tensor[T]{},
		dnn.ConvConfig{Stride: c.Stride[:], Padding: c.Padding[:], Dilation: c.Dilation[:], Groups: c.Groups})
}

func (typed[T]) attention(s *driver.Stream, out, q, k, v backend.Tensor, c backend.AttentionConfig) error {
	return dnn.Attention(s, tensorOf[T](out), tensorOf[T](q), tensorOf[T](k), tensorOf[T](v),
		dnn.AttentionConfig[T]{Scale: float64(c.Scale), Causal: c.Causal, Mask: tensorOf[T](c.Mask)})
}

func (t typed[T]) unary(s *driver.Stream, op backend.UnaryOp, y, x backend.Tensor) error {
	return primitives.Map(s, bufferOf[T](y), bufferOf[T](x), kit.Cached(funcKey{t, op}, func() primitives.Func[T, T] {
		return primitives.NewFunc(func(x ptx.Val[T]) ptx.Val[T] { return ptx.Convert[T](unary[op](ptx.Convert[float32](x))) })
	}))
}

func (t typed[T]) binary(s *driver.Stream, op backend.BinaryOp, y, a, b backend.Tensor) error {
	return primitives.Zip(s, bufferOf[T](y), bufferOf[T](a), bufferOf[T](b), kit.Cached(funcKey{t, op}, func() primitives.Func2[T, T, T] {
		return primitives.NewFunc2(func(a, b ptx.Val[T]) ptx.Val[T] {
			return ptx.Convert[T](binary[op](ptx.Convert[float32](a), ptx.Convert[float32](b)))
		})
	}))
}

func (typed[T]) input(k *ptx.Builder) func(ptx.Int) float {
	in := ptx.Param[ptx.In[T]](k)
	return func(i ptx.Int) float { return ptx.Convert[float32](in.At(i)) }
}

func (typed[T]) output(k *ptx.Builder) func(ptx.Int, float) {
	out := ptx.Param[ptx.Out[T]](k)
	return func(i ptx.Int, x float) { out.Set(i, ptx.Convert[T](x)) }
}

func (typed[T]) argument(t backend.Tensor) any { return bufferOf[T](t) }

// funcKey keeps one function for each type and operation, since package primitives keeps kernels by function.
type funcKey [2]any
