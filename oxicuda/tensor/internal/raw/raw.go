// Package raw gives the packages under tensor a tensor's elements as an array.
package raw

import (
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// Read returns the array that t is a view of. It lasts as long as t.
func Read(t *tensor.Tensor) (nd.Array, error) {
	data, err := tensor.StridedBuffer[byte](t)
	if err != nil {
		return nd.Array{}, err
	}
	return nd.Array{Data: data, Type: nd.Type(t.Type()), Shape: t.Shape(), Strides: t.Strides()}, nil
}

// Write is Read for an array that is about to be changed, by the rules of [tensor.Tensor.Modify].
func Write(t *tensor.Tensor) (nd.Array, error) {
	if err := t.Modify(func() error { return nil }); err != nil {
		return nd.Array{}, err
	}
	return Read(t)
}
