package backend

import (
	"fmt"
	"math"
	"slices"
)

// MaxRank is the most dimensions that a [Tensor] has.
const MaxRank = 6

// Tensor is a view of elements in a [Backend]'s memory, packed in row-major order.
// It is cheap to copy; copies, reshapes and slices share the elements.
//
// The zero Tensor stands for an optional operand that is absent.
type Tensor struct {
	storage any
	typ     Type
	shape   []int // never modified
	offset  int
	length  int
	flaw    error
}

// NewTensor is for implementations of [Backend]. It returns the view of all of an
// allocation, of which storage is the implementation's own record.
func NewTensor[S any](storage *S, t Type, shape ...int) Tensor {
	return Tensor{storage: storage, typ: t}.shaped(shape)
}

// Storage is for implementations of [Backend]. It returns the pointer that [NewTensor]
// got, and how many elements into that allocation t starts.
func (t Tensor) Storage() (storage any, offset int) { return t.storage, t.offset }

// IsZero reports whether t is the zero Tensor.
func (t Tensor) IsZero() bool { return t.storage == nil && t.flaw == nil }

// Type returns the type of the elements.
func (t Tensor) Type() Type { return t.typ }

// Shape returns the size of each dimension.
func (t Tensor) Shape() []int { return slices.Clone(t.shape) }

// Len returns the number of elements.
func (t Tensor) Len() int { return t.length }

// Err returns why t is a bad view, or nil. An operation that gets t reports the same.
func (t Tensor) Err() error { return t.flaw }

// Reshape returns the view of the same elements with another shape. If that has more
// or fewer, the view is bad.
func (t Tensor) Reshape(shape ...int) Tensor {
	if t.flaw != nil {
		return t
	}
	view := t.shaped(shape)
	if view.flaw == nil && (t.storage == nil || view.length != t.length) {
		view.flaw = fmt.Errorf("%w: %v was reshaped to %v; keep the number of elements", ErrInvalid, t, view.shape)
	}
	return view
}

// Slice returns the view of indices i to j-1 along the first dimension. It panics
// unless t has one, and 0 ≤ i ≤ j ≤ its size. A slice of a bad view is that view.
func (t Tensor) Slice(i, j int) Tensor {
	if t.flaw != nil {
		return t
	}
	if len(t.shape) == 0 || i < 0 || j < i || j > t.shape[0] {
		panic(fmt.Sprintf("backend: slice [%d:%d] is out of range of %v", i, j, t))
	}
	row := t.length / max(t.shape[0], 1)
	t.shape = slices.Concat([]int{j - i}, t.shape[1:])
	t.offset, t.length = t.offset+i*row, (j-i)*row
	return t
}

// String describes t without reading it, as in "float32[2 3]".
func (t Tensor) String() string {
	if t.storage == nil {
		return "the zero Tensor"
	}
	return fmt.Sprintf("%v%v", t.typ, t.shape)
}

func (t Tensor) shaped(shape []int) Tensor {
	t.shape = slices.Clone(shape)
	t.length, t.flaw = elements(t.shape)
	return t
}

// elements returns how many a shape has. The sizes other than zero multiply without
// overflow, so every stride does too, even in bytes.
func elements(shape []int) (int, error) {
	if len(shape) > MaxRank || slices.ContainsFunc(shape, func(size int) bool { return size < 0 }) {
		return 0, fmt.Errorf("%w: the shape is %v; give up to %d sizes, none negative", ErrInvalid, shape, MaxRank)
	}
	n := 1
	for _, size := range shape {
		if size > math.MaxInt/8/n {
			return 0, fmt.Errorf("%w: the shape %v has too many elements to count; split it", ErrLimit, shape)
		}
		n *= max(size, 1)
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	return n, nil
}
