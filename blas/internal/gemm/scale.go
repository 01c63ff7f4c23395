package gemm

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// scale enqueues C = Beta·C, which is all that is left of a product of nothing.
func (p Product[A, B, C]) scale(s *driver.Stream) error {
	if p.Beta == 1 {
		return nil
	}
	kernel := scaleKernel[C, float32]
	if p.Double() {
		kernel = scaleKernel[C, float64]
	}
	return launch.Run(s, kernel(), spread(p.C.Rows*p.C.Cols), p.C.Data, p.C.Rows, p.C.Cols, p.C.Stride, p.Beta)
}

var scales cache[[2]string]

func scaleKernel[C dtype.Float, S sum]() *ptx.Kernel {
	return scales.get([2]string{typeName[C](), typeName[S]()}, func() *ptx.Kernel {
		return ptx.Define("gemm_scale_"+typeName[C](), func(k *ptx.Builder, c ptx.InOut[C], rows, cols, stride ptx.Int, beta ptx.Val[S]) {
			for n := range k.GridStride(rows.Mul(cols)) {
				i := strided(n, cols, stride)
				scaled := beta.Mul(ptx.Convert[S](c.At(i)))
				c.Set(i, ptx.Convert[C](ptx.Select(beta.EqC(0), ptx.Const[S](k, 0), scaled)))
			}
		})
	})
}
