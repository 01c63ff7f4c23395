package nd

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Host is a row-major array in the host's memory.
type Host struct {
	Data  []byte // aligned for Type
	Type  Type
	Shape []int
}

// NewHost returns an array of zeros. The shape has passed [CheckShape].
func NewHost(t Type, shape ...int) Host {
	size := Count(shape) * t.Size()
	return Host{HostOf(make([]uint64, (size+7)/8)).Data[:size], t, slices.Clone(shape)}
}

// HostOf returns the array that shares a slice's elements. Its shape is not checked.
func HostOf[T Element](values []T, shape ...int) Host {
	t := TypeFor[T]()
	return Host{unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*t.Size()), t, slices.Clone(shape)}
}

// Values returns the slice that shares h's elements, which are of type T.
func Values[T Element](h Host) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(h.Data))), len(h.Data)/int(unsafe.Sizeof(*new(T))))
}

// Len returns the number of elements.
func (h Host) Len() int { return len(h.Data) / h.Type.Size() }

// String describes h without its elements.
func (h Host) String() string { return fmt.Sprintf("%v%v", h.Type, h.Shape) }

// Check refuses an array whose shape does not fit its data.
func (h Host) Check() error {
	if err := check(h.Type, h.Shape); err != nil {
		return err
	}
	if n := Count(h.Shape); len(h.Data) != n*h.Type.Size() {
		return Invalid("the shape %v has %d elements, but there are %d", h.Shape, n, h.Len())
	}
	return nil
}

// Int returns element i, counted in row-major order. A float is truncated.
func (h Host) Int(i int) int64 {
	switch h.Type {
	case Bool, Uint8:
		return int64(h.Data[i])
	case Int8:
		return int64(int8(h.Data[i]))
	case Int16:
		return int64(Values[int16](h)[i])
	case Uint16:
		return int64(Values[uint16](h)[i])
	case Int32:
		return int64(Values[int32](h)[i])
	case Uint32:
		return int64(Values[uint32](h)[i])
	case Int64, Uint64:
		return Values[int64](h)[i]
	}
	return int64(h.Float(i))
}

// Float returns element i.
func (h Host) Float(i int) float64 {
	switch h.Type {
	case Float16:
		return dtype.ToFloat64(Values[dtype.Float16](h)[i])
	case BFloat16:
		return dtype.ToFloat64(Values[dtype.BFloat16](h)[i])
	case E4M3:
		return dtype.ToFloat64(Values[dtype.E4M3](h)[i])
	case E5M2:
		return dtype.ToFloat64(Values[dtype.E5M2](h)[i])
	case Float32:
		return float64(Values[float32](h)[i])
	case Float64:
		return Values[float64](h)[i]
	case Uint64:
		return float64(Values[uint64](h)[i])
	}
	return float64(h.Int(i))
}

// SetInt sets element i. An integer type wraps, and a Bool is whether x is not zero.
func (h Host) SetInt(i int, x int64) {
	switch h.Type {
	case Bool:
		Values[bool](h)[i] = x != 0
	case Int8, Uint8:
		h.Data[i] = byte(x)
	case Int16, Uint16:
		Values[int16](h)[i] = int16(x)
	case Int32, Uint32:
		Values[int32](h)[i] = int32(x)
	case Int64, Uint64:
		Values[int64](h)[i] = x
	default:
		h.SetFloat(i, float64(x))
	}
}

// SetFloat sets element i to x, rounded to a float type or truncated to an integer one.
func (h Host) SetFloat(i int, x float64) {
	switch h.Type {
	case Bool:
		Values[bool](h)[i] = x != 0
	case Float16:
		Values[dtype.Float16](h)[i] = dtype.NewFloat16(x)
	case BFloat16:
		Values[dtype.BFloat16](h)[i] = dtype.NewBFloat16(x)
	case E4M3:
		Values[dtype.E4M3](h)[i] = dtype.NewE4M3(x)
	case E5M2:
		Values[dtype.E5M2](h)[i] = dtype.NewE5M2(x)
	case Float32:
		Values[float32](h)[i] = float32(x)
	case Float64:
		Values[float64](h)[i] = x
	case Uint64:
		Values[uint64](h)[i] = uint64(x)
	default:
		h.SetInt(i, int64(x))
	}
}

// Floats returns every element.
func (h Host) Floats() []float64 {
	all := make([]float64, h.Len())
	for i := range all {
		all[i] = h.Float(i)
	}
	return all
}

// Upload returns a new array with h's elements.
func Upload(s *driver.Stream, h Host) (Array, error) {
	if err := h.Check(); err != nil {
		return Array{}, err
	}
	a, err := New(s, h.Type, h.Shape...)
	if err != nil {
		return Array{}, err
	}
	return a.unless(a.Data.CopyFrom(s, h.Data))
}

// Download waits for the stream, and returns a's elements. It fetches every byte from
// the first to the last, so a large view with gaps is better packed first.
func Download(s *driver.Stream, a Array) (Host, error) {
	all, size := NewHost(a.Type, a.Shape...), a.Type.Size()
	if a.Packed() {
		return all, a.Data.CopyTo(s, all.Data)
	}
	span, err := a.Data.ToHost(s)
	if err != nil {
		return Host{}, err
	}
	for i := range all.Len() {
		at, rest := 0, i
		for dim, n := range slices.Backward(a.Shape) {
			at, rest = at+rest%n*a.Strides[dim], rest/n
		}
		copy(all.Data[i*size:], span[at*size:][:size])
	}
	return all, nil
}
