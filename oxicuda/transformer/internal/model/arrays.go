package model

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// allocator makes arrays for an owner, and keeps the first error.
type allocator struct {
	s     *driver.Stream
	owner *nd.Temporaries
	err   error
}

// do calls a function unless there has been an error.
func (a *allocator) do(work func() error) {
	if a.err == nil {
		a.err = work()
	}
}

func (a *allocator) new(t nd.Type, shape ...int) (made nd.Array) {
	if a.err == nil {
		made, a.err = a.owner.New(a.s, t, shape...)
	}
	return made
}

func vectorOf(data memory.Buffer[byte], t nd.Type) nd.Array {
	return nd.Array{Data: data, Type: t, Shape: []int{data.Len() / t.Size()}, Strides: []int{1}}
}

// reshaped returns a packed array in another shape.
func reshaped(a nd.Array, shape ...int) nd.Array {
	a, _ = a.Reshape(shape...)
	return a
}
