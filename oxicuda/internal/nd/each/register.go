package each

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		gelu := X.Add(Y).Mul(X.Add(Y).NormalCDF())
		p, _ := Compile([]Expr{gelu}, []nd.Type{nd.BFloat16}, []nd.Type{nd.BFloat16, nd.BFloat16}) // it is well formed
		with := func(out, x, y reach) frame {
			return frame{p, 2, [MaxOutputs + MaxInputs]slot{{nd.BFloat16, 0, out}, {nd.BFloat16, 0, x}, {nd.BFloat16, 0, y}}}
		}
		return []*ptx.Kernel{
			kernel.Of(walker{with(straight, straight, repeated), 8, 2}),
			kernel.Of(tiler{with(strided, turned, strided), 64}),
		}
	})
}
