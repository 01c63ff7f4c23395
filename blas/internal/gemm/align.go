package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/matrix"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// align points v at a copy of its 16-bit elements if its lines are not aligned
// for TMA and cp.async. The caller closes the buffer that it returns, which is
// empty if there was no need. One pass at memory speed costs far less than
// multiplying with narrow loads.
func align[T any](s *driver.Stream, v *matrix.View[T]) (scratch memory.Buffer[T], err error) {
	size := alignedSize(*v)
	if size == 0 {
		return scratch, nil
	}
	if scratch, err = memory.Scratch[T](s, size); err != nil {
		return scratch, err
	}
	if err := copyLines(s, scratch, *v); err != nil {
		_ = scratch.Close() // which never fails
		return memory.Buffer[T]{}, err
	}
	v.Data, v.Stride = scratch, v.PaddedLength()
	return scratch, nil
}

// alignedSize returns the number of elements that align allocates.
func alignedSize[T any](v matrix.View[T]) int {
	if v.Aligned() {
		return 0
	}
	count, _ := v.Lines()
	return count * v.PaddedLength()
}

func copyLines[T any](s *driver.Stream, dst memory.Buffer[T], src matrix.View[T]) error {
	to, err := memory.Reinterpret[uint16](dst)
	if err != nil {
		return err
	}
	from, err := memory.Reinterpret[uint16](src.Data)
	if err != nil {
		return err
	}
	_, length := src.Lines()
	return launch.Run(s, alignKernel, spread(to.Len()/piece), to, from, length, src.Stride, src.PaddedLength())
}

// piece is the number of 16-bit elements in one aligned store.
const piece = 8

// alignKernel pads each line with copies of its last element, which nothing reads.
var alignKernel = ptx.Define("gemm_align", func(k *ptx.Builder, dst ptx.Out[uint16], src ptx.In[uint16], length, stride, padded ptx.Int) {
	for n := range k.GridStride(dst.Len().DivC(piece)) {
		at := n.MulC(piece)
		line := at.Div(padded)
		start, pos := line.Mul(stride), at.Sub(line.Mul(padded))
		values := make([]ptx.Val[uint16], piece)
		for i := range values {
			values[i] = src.At(start.Add(pos.AddC(i).Min(length.SubC(1))))
		}
		dst.Store(at, values...)
	}
})

// spread returns a grid for a grid-stride loop over n items, within every device's limit.
func spread(n int) launch.Config { return launch.For(min(n, 1<<23)) }
