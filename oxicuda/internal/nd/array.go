// Package nd has the n-dimensional device arrays that packages tensor, onnx and
// transformer compute on. Its subpackages are the operations.
//
// An array's type is a value, not a type parameter: a model file settles it at run
// time, and the kernels are then compiled by Go once, whatever types a program names.
//
// An operation takes the stream, then its outputs, then its inputs. It accepts any
// strides, allocates nothing that outlives it, and never waits for the device unless
// it says so. The zero Array stands for an optional operand that is absent.
package nd

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

// Array is a view of elements on a device. Copies share the elements, and also
// Shape and Strides, which therefore never change.
type Array struct {
	Data    memory.Buffer[byte] // from the first element to the last
	Type    Type
	Shape   []int
	Strides []int // in elements; none is negative, and zero repeats
}

// New returns an uninitialised row-major array.
func New(s *driver.Stream, t Type, shape ...int) (Array, error) {
	return NewIn(s, t, shape, RowMajor(len(shape)))
}

// NewIn is New with the dimensions nested in that order, outermost first.
func NewIn(s *driver.Stream, t Type, shape, order []int) (Array, error) {
	if err := check(t, shape); err != nil {
		return Array{}, err
	}
	data, err := memory.Scratch[byte](s, Count(shape)*t.Size())
	if err != nil {
		return Array{}, err
	}
	return Array{data, t, slices.Clone(shape), stridesIn(shape, order)}, nil
}

// NewLike is New with a's shape, and its dimensions nested as a's are.
func NewLike(s *driver.Stream, t Type, a Array) (Array, error) {
	return NewIn(s, t, a.Shape, a.Order())
}

// Zeros is New with every byte cleared.
func Zeros(s *driver.Stream, t Type, shape ...int) (Array, error) {
	a, err := New(s, t, shape...)
	if err != nil {
		return Array{}, err
	}
	return a.unless(a.Data.Clear(s))
}

// Over returns the row-major array at the start of data.
func Over(data memory.Buffer[byte], t Type, shape ...int) (Array, error) {
	return OverIn(data, t, shape, RowMajor(len(shape)))
}

// OverIn is Over with the dimensions nested in that order.
func OverIn(data memory.Buffer[byte], t Type, shape, order []int) (Array, error) {
	if err := check(t, shape); err != nil {
		return Array{}, err
	}
	size := Count(shape) * t.Size()
	if size > data.Len() || data.Alignment() < t.Size() {
		return Array{}, Invalid("%d bytes aligned to %d cannot hold %v%v", data.Len(), data.Alignment(), t, shape)
	}
	return Array{data.Slice(0, size), t, slices.Clone(shape), stridesIn(shape, order)}, nil
}

func check(t Type, shape []int) error {
	if !t.Valid() {
		return Invalid("%d is not an element type", uint8(t))
	}
	return CheckShape(shape)
}

// unless returns a, or frees it if there is an error.
func (a Array) unless(err error) (Array, error) {
	if err != nil {
		a.Close()
		return Array{}, err
	}
	return a, nil
}

// Bytes returns a buffer's bytes.
func Bytes[T Element](b memory.Buffer[T]) memory.Buffer[byte] {
	bytes, _ := memory.Reinterpret[byte](b) // anything is whole, aligned bytes
	return bytes
}

// Buffer returns a.Data as elements of T, which is no wider than a's type.
func Buffer[T Element](a Array) memory.Buffer[T] {
	b, _ := memory.Reinterpret[T](a.Data) // an array is whole, aligned elements
	return b
}

// Close frees the whole allocation that a is a view of, in stream order. It does nothing to the zero Array.
func (a Array) Close() { _ = a.Data.Close() } // which never fails

// Absent reports whether a is the zero Array.
func (a Array) Absent() bool { return a.Type == 0 }

// Rank returns the number of dimensions.
func (a Array) Rank() int { return len(a.Shape) }

// Len returns the number of elements.
func (a Array) Len() int { return Count(a.Shape) }

// Order returns the dimensions from the outermost in memory to the innermost. Those
// that repeat, or have one element, stay where they are.
func (a Array) Order() []int {
	order := RowMajor(a.Rank())
	moves := func(dim int) bool { return a.Shape[dim] > 1 && a.Strides[dim] > 0 }
	moving := slices.DeleteFunc(slices.Clone(order), func(dim int) bool { return !moves(dim) })
	slices.SortStableFunc(moving, func(i, j int) int { return cmp.Compare(a.Strides[j], a.Strides[i]) })
	for dim := range order {
		if moves(dim) {
			order[dim], moving = moving[0], moving[1:]
		}
	}
	return order
}

// Packed reports whether a is row-major, without gaps or repeats.
func (a Array) Packed() bool { return a.PackedIn(RowMajor(a.Rank())) }

// PackedIn is Packed for dimensions that nest in that order.
func (a Array) PackedIn(order []int) bool {
	n := 1
	for _, dim := range slices.Backward(order) {
		if a.Shape[dim] > 1 && a.Strides[dim] != n {
			return a.Len() == 0
		}
		n *= a.Shape[dim]
	}
	return true
}

// Repeats reports whether a has been broadcast, and so cannot be written.
func (a Array) Repeats() bool {
	for dim, size := range a.Shape {
		if size > 1 && a.Strides[dim] == 0 {
			return a.Len() > 0
		}
	}
	return false
}

// String describes a without reading it.
func (a Array) String() string { return fmt.Sprintf("%v%v", a.Type, a.Shape) }
