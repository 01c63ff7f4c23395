package backend

import (
	"fmt"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Type is the type of a tensor's elements.
type Type int

// The types. [Info.Types] says which a device has.
const (
	Float32 Type = iota + 1
	Float16
	BFloat16
)

// Size returns the bytes in an element, or zero if t is not a type.
func (t Type) Size() int {
	switch t {
	case Float32:
		return 4
	case Float16, BFloat16:
		return 2
	}
	return 0
}

// String returns the type's name in lower case.
func (t Type) String() string { return nameOf("Type", int(t), "float32", "float16", "bfloat16") }

// Element is the Go types of elements.
type Element interface {
	float32 | dtype.Float16 | dtype.BFloat16
}

// TypeOf returns the Type whose elements are T.
func TypeOf[T Element]() Type {
	switch any(*new(T)).(type) {
	case dtype.Float16:
		return Float16
	case dtype.BFloat16:
		return BFloat16
	}
	return Float32
}

// From returns a new tensor with a copy of host. Without a shape it has one dimension.
func From[T Element](b Backend, host []T, shape ...int) (Tensor, error) {
	if len(shape) == 0 {
		shape = []int{len(host)}
	}
	return from(b, TypeOf[T](), bytesOf(host), shape)
}

func from(b Backend, typ Type, host []byte, shape []int) (Tensor, error) {
	if n, err := elements(shape); err == nil && n*typ.Size() != len(host) {
		return Tensor{}, fmt.Errorf("backend.From: %w: there are %d elements, and the shape %v takes %d", ErrInvalid, len(host)/typ.Size(), shape, n)
	}
	t, err := b.Alloc(typ, shape...)
	if err != nil {
		return Tensor{}, err
	}
	if err := b.Upload(t, host); err != nil {
		_ = b.Free(t) // the first error says more
		return Tensor{}, err
	}
	return t, nil
}

// ToHost waits for earlier work, and returns src's elements, which must be of type T.
func ToHost[T Element](b Backend, src Tensor) ([]T, error) {
	var host []T
	if src.flaw == nil {
		host = make([]T, src.length)
	}
	if err := CopyTo(b, host, src); err != nil {
		return nil, err
	}
	return host, nil
}

// CopyFrom is [Backend.Upload] for a slice of dst's own type.
func CopyFrom[T Element](b Backend, dst Tensor, host []T) error {
	if err := dst.holds("CopyFrom", TypeOf[T]()); err != nil {
		return err
	}
	return b.Upload(dst, bytesOf(host))
}

// CopyTo is [Backend.Download] for a slice of src's own type.
func CopyTo[T Element](b Backend, host []T, src Tensor) error {
	if err := src.holds("CopyTo", TypeOf[T]()); err != nil {
		return err
	}
	return b.Download(bytesOf(host), src)
}

func (t Tensor) holds(op string, typ Type) error {
	if t.typ != typ {
		return fmt.Errorf("backend.%s: %w: the slice is of %v, and the tensor is %v; use its type, or convert it with Copy", op, ErrInvalid, typ, t)
	}
	return nil
}

func bytesOf[T Element](host []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(host))), len(host)*int(unsafe.Sizeof(*new(T))))
}
