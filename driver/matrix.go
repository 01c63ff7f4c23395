package driver

import (
	"reflect"

	"github.com/oxicuda-go/oxicuda/internal/bridge"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// CooperativeShape returns the device's preferred shape of [ptx.Cooperative]
// matrices for products of T that are summed in S, if it has any. It allocates nothing.
func CooperativeShape[T, S dtype.Number](c *Context) (ptx.MatrixShape, bool) {
	if c.Device().Features.Has(ptx.FeatureCooperative) {
		factor, sum := bridge.TypeOf(reflect.TypeFor[T]()), bridge.TypeOf(reflect.TypeFor[S]())
		for _, m := range c.impl.Info().Matrices {
			if m.Factor == factor && m.Sum == sum {
				return ptx.MatrixShape{M: m.M, N: m.N, K: m.K}, true
			}
		}
	}
	return ptx.MatrixShape{}, false
}
