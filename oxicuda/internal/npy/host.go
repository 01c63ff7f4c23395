package npy

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

var hostTypes = map[Type]nd.Type{
	Bool: nd.Bool, Float16: nd.Float16, Float32: nd.Float32, Float64: nd.Float64,
	"i1": nd.Int8, "i2": nd.Int16, "i4": nd.Int32, "i8": nd.Int64, "u1": nd.Uint8, "u2": nd.Uint16, "u4": nd.Uint32, "u8": nd.Uint64,
}

// Host returns a real array in row-major order. It may share the array's data.
func (a Array) Host() (nd.Host, error) {
	if hostTypes[a.Type] == 0 {
		return nd.Host{}, fmt.Errorf("its type is %s, which is not real", a.Type)
	}
	h := nd.Host{Data: a.InOrder(false).Data, Type: hostTypes[a.Type], Shape: a.Shape}
	return h, h.Check()
}

// OfHost is the inverse of [Array.Host]. A float type that NumPy lacks becomes float32.
func OfHost(h nd.Host) Array {
	for t, same := range hostTypes {
		if same == h.Type {
			return Array{Type: t, Shape: h.Shape, Data: h.Data}
		}
	}
	wide := make([]float32, h.Len())
	for i := range wide {
		wide[i] = float32(h.Float(i))
	}
	return Of(h.Shape, wide)
}
