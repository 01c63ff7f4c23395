package primitives

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/apply"
	"github.com/oxicuda-go/oxicuda/primitives/internal/check"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{
			mapKernel(4, NewFunc(ptx.Convert[dtype.BFloat16, float32])),
			zipKernel(4, NewFunc2(ptx.Val[float32].Add)),
		}
	})
}

// Map sets each dst[i] to f of src[i]. The two have one length, and may be the same memory.
func Map[T, R Number](s *driver.Stream, dst memory.Buffer[R], src memory.Buffer[T], f Func[T, R]) error {
	err := cmp.Or(check.Usable(s, dst, src), f.check(), check.Len("dst", dst, src.Len()), check.ApartOrSame("dst and src", dst, src))
	if err == nil && dst.Len() > 0 {
		shape := apply.For(mapOperand(dst), mapOperand(src))
		low, high := halves(f.argument)
		err = launch.Run(s, mapKernel(shape, f), shape.Grid(s, dst.Len()), dst, src, low, high)
	}
	return check.Wrap("Map", err)
}

// Zip sets each dst[i] to f of a[i] and b[i]. All have one length, and dst may be the
// same memory as either of the others.
func Zip[T, U, R Number](s *driver.Stream, dst memory.Buffer[R], a memory.Buffer[T], b memory.Buffer[U], f Func2[T, U, R]) error {
	err := cmp.Or(check.Usable(s, dst, a, b), f.check(), check.Len("dst", dst, a.Len()), check.Len("b", b, a.Len()),
		check.ApartOrSame("dst and a", dst, a), check.ApartOrSame("dst and b", dst, b))
	if err == nil && dst.Len() > 0 {
		shape := apply.For(mapOperand(dst), mapOperand(a), mapOperand(b))
		low, high := halves(f.argument)
		err = launch.Run(s, zipKernel(shape, f), shape.Grid(s, dst.Len()), dst, a, b, low, high)
	}
	return check.Wrap("Zip", err)
}

func mapOperand[T Number](b memory.Buffer[T]) apply.Operand {
	return apply.Operand{Size: elem.Size[T](), Alignment: b.Alignment()}
}

func mapKernel[T, R Number](shape apply.Shape, f Func[T, R]) *ptx.Kernel {
	type key struct {
		shape apply.Shape
		f     Func[T, R]
	}
	f.argument = 0
	return kit.Cached(key{shape, f}, func() *ptx.Kernel {
		name := "primitives.map." + elem.Name[T]() + "." + elem.Name[R]()
		return ptx.Define(name, func(_ *ptx.Builder, dst ptx.Out[R], src ptx.In[T], low, high elem.Word) {
			shape.Build(dst.Len(), func(i ptx.Int, n int) func() {
				items := src.Load(i, n)
				return func() {
					dst.Store(i, elem.Map(items, func(x ptx.Val[T]) ptx.Val[R] { return (*f.body)(x, argument{low, high}) })...)
				}
			})
		})
	})
}

func zipKernel[T, U, R Number](shape apply.Shape, f Func2[T, U, R]) *ptx.Kernel {
	type key struct {
		shape apply.Shape
		f     Func2[T, U, R]
	}
	f.argument = 0
	return kit.Cached(key{shape, f}, func() *ptx.Kernel {
		name := "primitives.zip." + elem.Name[T]() + "." + elem.Name[U]() + "." + elem.Name[R]()
		return ptx.Define(name, func(_ *ptx.Builder, dst ptx.Out[R], a ptx.In[T], b ptx.In[U], low, high elem.Word) {
			shape.Build(dst.Len(), func(i ptx.Int, n int) func() {
				xs, ys := a.Load(i, n), b.Load(i, n)
				return func() {
					results := make([]ptx.Val[R], n)
					for j := range results {
						results[j] = (*f.body)(xs[j], ys[j], argument{low, high})
					}
					dst.Store(i, results...)
				}
			})
		})
	})
}
