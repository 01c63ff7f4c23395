package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// element declares parameters of one element type. Their arguments come from
// [view.Array.Pass], or for a tensor from [tensorOf].
type element interface {
	in(k *ptx.Builder) source
	prefetched(k *ptx.Builder) (source, func(i ptx.Int))
	inOut(k *ptx.Builder) target
	tensorOut(k *ptx.Builder) tensorTarget
}

// source reads n neighbours by the rules of [ptx.In.Load], each as the least [sum] that holds it.
type source func(i ptx.Int, n int) []value

func (s source) at(i ptx.Int) value { return s(i, 1)[0] }

// accumulator holds a tensor-core kernel's sums. Those of integers are there as their bits.
type accumulator = *tile.Accumulator[float32]

// finisher makes the element at a row and column from its sum.
type finisher func(row, col ptx.Int, sum ptx.Val[float32]) value

// target is a buffer that is read and written.
type target struct {
	source
	store     func(i ptx.Int, values ...value)
	storeTile func(sums accumulator, e tile.Extent, row, col ptx.Int, finish finisher)
	writer    func(sums accumulator, config tile.WriterConfig, locate func(outer []ptx.Int) (ptx.Int, tile.Extent)) writer
}

// tensorTarget makes a writer into a tensor.
type tensorTarget func(sums accumulator, config tile.WriterConfig) writer

// writer is a [tile.Writer].
type writer struct {
	write       func(item []ptx.Int, row, col ptx.Int, finish finisher)
	step, flush func()
}

var elements = map[view.Type]element{
	view.E4M3: typed[dtype.E4M3]{}, view.E5M2: typed[dtype.E5M2]{},
	view.Float16: typed[dtype.Float16]{}, view.BFloat16: typed[dtype.BFloat16]{},
	view.Float32: typed[float32]{}, view.Float64: typed[float64]{},
	view.Int8: typed[int8]{}, view.Int32: typed[int32]{},
}

type typed[T dtype.Number] struct{}

func (t typed[T]) in(k *ptx.Builder) source { return t.widened(ptx.Param[ptx.In[T]](k).Load) }

func (t typed[T]) prefetched(k *ptx.Builder) (source, func(ptx.Int)) {
	x := ptx.Param[ptx.In[T]](k)
	return t.widened(x.Load), x.Prefetch
}

func (typed[T]) widened(load func(ptx.Int, int) []ptx.Val[T]) source {
	return func(i ptx.Int, n int) (values []value) {
		for _, x := range load(i, n) {
			switch view.TypeOf[T]() {
			case view.Float64:
				values = append(values, valueOf(ptx.Convert[float64](x)))
			case view.Int8, view.Int32:
				values = append(values, valueOf(ptx.Convert[int32](x)))
			default:
				values = append(values, valueOf(ptx.Convert[float32](x)))
			}
		}
		return values
	}
}

func (typed[T]) epilogue(finish finisher) tile.Epilogue[float32, T] {
	return func(row, col ptx.Int, sum ptx.Val[float32]) ptx.Val[T] { return convert[T](finish(row, col, sum)) }
}

func (t typed[T]) inOut(k *ptx.Builder) target {
	x := ptx.Param[ptx.InOut[T]](k)
	return target{
		source: t.widened(x.Load),
		store: func(i ptx.Int, values ...value) {
			narrow := make([]ptx.Val[T], len(values))
			for j, v := range values {
				narrow[j] = convert[T](v)
			}
			x.Store(i, narrow...)
		},
		storeTile: func(sums accumulator, e tile.Extent, row, col ptx.Int, finish finisher) {
			tile.Store(sums, x, e, row, col, t.epilogue(finish))
		},
		writer: func(sums accumulator, config tile.WriterConfig, locate func([]ptx.Int) (ptx.Int, tile.Extent)) writer {
			return t.writer(tile.NewBufferWriter(sums, x, config, locate))
		},
	}
}

func (t typed[T]) tensorOut(k *ptx.Builder) tensorTarget {
	x := ptx.Param[ptx.TensorOut[T]](k)
	return func(sums accumulator, config tile.WriterConfig) writer {
		return t.writer(tile.NewWriterWith(sums, x, config))
	}
}

func (t typed[T]) writer(w *tile.Writer[float32, T]) writer {
	write := func(outer []ptx.Int, row, col ptx.Int, finish finisher) {
		w.WriteItem(outer, row, col, t.epilogue(finish))
	}
	return writer{write, w.Step, w.Flush}
}
