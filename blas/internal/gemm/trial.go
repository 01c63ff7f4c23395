package gemm

import (
	"errors"
	"math"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// like allocates an array as long as a, and as well or as badly aligned.
func like(a view.Array, allocate func(bytes int) (memory.Buffer[byte], error)) (view.Array, error) {
	skip := 0
	if a.Bytes.Alignment() < view.Alignment {
		skip = a.Type.Size()
	}
	fresh, err := allocate(skip + a.Bytes.Len())
	if err != nil {
		return view.Array{}, err
	}
	a.Bytes = fresh.Slice(skip, fresh.Len())
	return a, nil
}

// random returns an array like a, of values from -1 to 1. Zeros would hide
// wrong results, and would let the GPU run at a higher clock than real data does.
func random(s *driver.Stream, a view.Array, seed uint32) (view.Array, error) {
	fresh, err := like(a, func(n int) (memory.Buffer[byte], error) { return memory.Scratch[byte](s, n) })
	if err != nil {
		return fresh, err
	}
	args := kit.Args()
	args.Add(seed)
	args.AddInts(fresh.Len())
	fresh.Pass(args)
	if err := kit.Run(s, randomKernel(a.Type), kit.For(fresh.Len()), args); err != nil {
		fresh.Close()
		return view.Array{}, err
	}
	return fresh, nil
}

var randoms kernel.Cache[view.Type]

func randomKernel(t view.Type) *ptx.Kernel {
	return randoms.Get(t, func(t view.Type) *ptx.Kernel {
		return ptx.Define("gemm_random_"+string(t), func(k *ptx.Builder, seed ptx.Val[uint32], n ptx.Int) {
			dst := elements[t].inOut(k)
			for i := range k.GridStride(n) {
				x := ptx.Convert[uint32](i)
				for range 3 {
					const goldenRatio = 0x9e3779b9
					x = x.Add(seed).MulC(goldenRatio)
					x = x.Xor(x.ShrC(15))
				}
				dst.store(i, valueOf(ptx.Convert[float32](ptx.Bitcast[int32](x)).MulC(0x1p-31)))
			}
		})
	})
}

// lastPlace is the greatest relative distance between neighbours in each type.
var lastPlace = map[view.Type]float64{
	view.E4M3: 0x1p-3, view.E5M2: 0x1p-2, view.Float16: 0x1p-10, view.BFloat16: 0x1p-7, view.Float32: 0x1p-23, view.Float64: 0x1p-52,
}

// drift bounds the relative error of a sum of the product's random terms.
func (p Product) drift() float64 {
	drift := float64(p.A.Cols) * lastPlace[p.form().sum()]
	if isFloat8(p.A.Data.Type) { // each step's sum has fewer bits
		drift += math.Sqrt(float64(p.A.Cols)) * 0x1p-16
	}
	return drift
}

var errDiffers = errors.New("it differs from the portable kernel's by more than rounding")

// compare checks got against want, which is packed. It does so on the device, as
// reading a large result back for each candidate would take longer than timing it.
func compare(s *driver.Stream, got view.Matrix, want view.Array, drift float64) error {
	differs, err := memory.Alloc[uint32](s, 1)
	if err != nil {
		return err
	}
	defer differs.Close()
	// Each addition may lose a last place of a sum that stays within some tens.
	relative, absolute := lastPlace[got.Data.Type]+drift, 32*drift
	most := map[view.Type]float64{view.E4M3: 448, view.E5M2: 57344, view.Int8: 127}[got.Data.Type]
	if got.Data.Type == view.Int8 {
		absolute++ // for rounding, and for the one more that it has below zero
	}
	args := kit.Args()
	launch.AddBuffer(args, differs)
	args.AddInts(want.Len(), got.Cols, got.Stride)
	got.Data.Pass(args)
	want.Pass(args)
	args.AddFloats(relative, absolute, most)
	if err = kit.Run(s, compareKernel(got.Data.Type, want.Type), kit.For(want.Len()), args); err != nil {
		return err
	}
	flag, err := differs.ToHost(s)
	if err == nil && flag[0] != 0 {
		return errDiffers
	}
	return err
}

var comparers kernel.Cache[[2]view.Type]

func compareKernel(got, want view.Type) *ptx.Kernel {
	return comparers.Get([2]view.Type{got, want}, func([2]view.Type) *ptx.Kernel {
		body := compareIn[float32]
		if want == view.Float64 {
			body = compareIn[float64]
		}
		return ptx.Define("gemm_compare_"+string(got), func(k *ptx.Builder) { body(k, elements[got], elements[want]) })
	})
}

// compareIn takes the size at which got saturates, or zero if it does not.
func compareIn[S float32 | float64](k *ptx.Builder, gots, wants element) {
	differs, count, cols, stride := ptx.Param[ptx.InOut[uint32]](k), ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
	got, want := gots.in(k), wants.in(k)
	relative, absolute, most := ptx.Param[ptx.Val[S]](k), ptx.Param[ptx.Val[S]](k), ptx.Param[ptx.Val[S]](k)
	for n := range k.GridStride(count) {
		x, y := convert[S](got.at(n.Div(cols).Mul(stride).Add(n.Rem(cols)))), convert[S](want.at(n))
		y = ptx.Select(most.EqC(0), y, y.Min(most).Max(most.Neg()))
		near := x.Sub(y).Abs().Le(ptx.FMA(relative, y.Abs(), absolute)) // never, for a NaN
		k.If(near.Not(), func() { differs.AtomicOr(k.Int(0), ptx.Const[uint32](k, 1)) })
	}
}
