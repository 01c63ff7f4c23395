package onnx

import (
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Value is a row-major tensor in the host's memory, or a sequence of them. The zero Value
// is an optional that holds nothing. One that is badly made is reported by the run that gets it.
type Value struct {
	host  nd.Host
	items []Value // not nil for a sequence
}

// Tensor returns the tensor that shares those elements. With no shape it is a scalar.
func Tensor[T Element](elements []T, shape ...int) Value {
	return Value{host: nd.HostOf(elements, shape...)}
}

// TensorOfBytes is [Tensor] for a type that is known only at run time. It copies the bytes, which are little-endian.
func TensorOfBytes(t Type, data []byte, shape ...int) (_ Value, err error) {
	defer wrap(&err, "onnx.TensorOfBytes")
	if err := (nd.Host{Data: data, Type: nd.Type(t), Shape: shape}).Check(); err != nil {
		return Value{}, err
	}
	h := nd.NewHost(nd.Type(t), shape...)
	copy(h.Data, data)
	if t == Bool {
		for i, b := range data {
			h.Data[i] = min(b, 1)
		}
	}
	return Value{host: h}, nil
}

// Sequence returns the sequence of those tensors.
func Sequence(tensors ...Value) Value { return Value{items: append([]Value{}, tensors...)} }

// Elements returns the slice that shares a tensor's elements, which must be of type T.
func Elements[T Element](v Value) ([]T, error) {
	if err := checkType("onnx.Elements", v, v.host.Type, nd.TypeFor[T]()); err != nil {
		return nil, err
	}
	return nd.Values[T](v.host), nil
}

func checkType(operation string, v fmt.Stringer, is, asked nd.Type) error {
	if is != asked {
		return nd.Invalid("%s: the value is %v, and has no elements of type %v", operation, v, asked)
	}
	return nil
}

// Type returns the type of a tensor's elements. It is zero for any other value.
func (v Value) Type() Type { return Type(v.host.Type) }

// Shape returns a tensor's dimensions.
func (v Value) Shape() []int { return slices.Clone(v.host.Shape) }

// Bytes returns the slice that shares a tensor's bytes.
func (v Value) Bytes() []byte { return v.host.Data }

// Items returns a sequence's tensors. It is nil only for any other value.
func (v Value) Items() []Value { return slices.Clone(v.items) }

// String describes v without its elements, as in "float32[1 10]".
func (v Value) String() string {
	switch {
	case v.items != nil:
		return fmt.Sprintf("sequence%v", v.items)
	case v.host.Type == 0:
		return "nothing"
	}
	return v.host.String()
}

// DeviceTensor is a row-major tensor in a device's memory. The zero DeviceTensor is an optional that holds nothing.
type DeviceTensor struct {
	data  memory.Buffer[byte]
	typ   nd.Type
	shape []int
}

// Wrap returns the tensor that shares a buffer's elements. A shape that does not fit is reported by the run that gets it.
func Wrap[T Element](b memory.Buffer[T], shape ...int) DeviceTensor {
	return DeviceTensor{nd.Bytes(b), nd.TypeFor[T](), slices.Clone(shape)}
}

// Buffer returns the buffer that shares a tensor's elements, which must be of type T.
func Buffer[T Element](t DeviceTensor) (memory.Buffer[T], error) {
	if err := checkType("onnx.Buffer", t, t.typ, nd.TypeFor[T]()); err != nil {
		return memory.Buffer[T]{}, err
	}
	return memory.Reinterpret[T](t.data)
}

// Type returns the type of the elements.
func (t DeviceTensor) Type() Type { return Type(t.typ) }

// Shape returns the dimensions.
func (t DeviceTensor) Shape() []int { return slices.Clone(t.shape) }

// String describes t without reading it.
func (t DeviceTensor) String() string { return fmt.Sprintf("%v%v", t.typ, t.shape) }

// Close is [memory.Buffer.Close] of the tensor's buffer.
func (t DeviceTensor) Close() error { return t.data.Close() }
