package gemm

import (
	"errors"

	"github.com/oxicuda-go/oxicuda/blas/internal/matrix"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// like allocates a buffer as long as b, and as well or as badly aligned.
func like[T any](b memory.Buffer[T], allocate func(n int) (memory.Buffer[T], error)) (memory.Buffer[T], error) {
	skip := 0
	if b.Alignment() < 16 {
		skip = 1
	}
	fresh, err := allocate(skip + b.Len())
	if err != nil {
		return fresh, err
	}
	return fresh.Slice(skip, fresh.Len()), nil
}

// random returns a buffer like b, of values from -1 to 1. Zeros would hide
// wrong results, and would let the GPU run at a higher clock than real data does.
func random[T dtype.Float](s *driver.Stream, b memory.Buffer[T], seed uint32) (memory.Buffer[T], error) {
	fresh, err := like(b, func(n int) (memory.Buffer[T], error) { return memory.Scratch[T](s, n) })
	if err != nil {
		return fresh, err
	}
	if err := launch.Run(s, randomKernel[T](), spread(fresh.Len()), fresh, seed); err != nil {
		return memory.Buffer[T]{}, errors.Join(err, fresh.Close())
	}
	return fresh, nil
}

var randoms cache[string]

func randomKernel[T dtype.Float]() *ptx.Kernel {
	return randoms.get(typeName[T](), func() *ptx.Kernel {
		return ptx.Define("gemm_random_"+typeName[T](), func(k *ptx.Builder, dst ptx.Out[T], seed ptx.Val[uint32]) {
			for i := range k.GridStride(dst.Len()) {
				x := ptx.Convert[uint32](i)
				for range 3 {
					const goldenRatio = 0x9e3779b9
					x = x.Add(seed).MulC(goldenRatio)
					x = x.Xor(x.ShrC(15))
				}
				dst.Set(i, ptx.Convert[T](ptx.Convert[float32](ptx.Bitcast[int32](x)).MulC(0x1p-31)))
			}
		})
	})
}

// lastPlace is the greatest relative distance between neighbours in each type.
var lastPlace = map[string]float64{"e4m3": 0x1p-3, "e5m2": 0x1p-2, f16: 0x1p-10, bf16: 0x1p-7, f32: 0x1p-23, f64: 0x1p-52}

var errDiffers = errors.New("it differs from the portable kernel's by more than rounding")

// compare checks got against want, both of which are sums of depth products of
// random values. It does so on the device, as reading a large result back for
// each candidate would take longer than timing it.
func compare[C dtype.Float, S sum](s *driver.Stream, got matrix.View[C], want memory.Buffer[S], depth int) error {
	differs, err := memory.Alloc[uint32](s, 1)
	if err != nil {
		return err
	}
	defer differs.Close()
	// Each addition may lose a last place of a sum that stays within some tens.
	drift := float64(depth) * lastPlace[typeName[S]()]
	relative, absolute := lastPlace[typeName[C]()]+drift, 32*drift
	if err = launch.Run(s, compareKernel[C, S](), spread(want.Len()), differs, got.Data, want, got.Cols, got.Stride, relative, absolute); err != nil {
		return err
	}
	flag, err := differs.ToHost(s)
	if err == nil && flag[0] != 0 {
		return errDiffers
	}
	return err
}

var comparers cache[[2]string]

func compareKernel[C dtype.Float, S sum]() *ptx.Kernel {
	return comparers.get([2]string{typeName[C](), typeName[S]()}, func() *ptx.Kernel {
		return ptx.Define("gemm_compare_"+typeName[C](), func(k *ptx.Builder, differs ptx.InOut[uint32], got ptx.In[C], want ptx.In[S], cols, stride ptx.Int, relative, absolute ptx.Val[S]) {
			for n := range k.GridStride(want.Len()) {
				x, y := ptx.Convert[S](got.At(strided(n, cols, stride))), ptx.Convert[S](ptx.Convert[C](want.At(n)))
				near := x.Sub(y).Abs().Le(ptx.FMA(relative, y.Abs(), absolute)) // never, for a NaN
				k.If(near.Not(), func() { differs.AtomicOr(k.Int(0), ptx.Const[uint32](k, 1)) })
			}
		})
	})
}
