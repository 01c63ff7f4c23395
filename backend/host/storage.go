package host

import (
	"unsafe"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// storage is one allocation.
type storage struct {
	owner *cpu
	words []float32 // for their alignment, whatever the type; nil once freed
}

// storageOf returns nil for a tensor of another implementation.
func storageOf(t backend.Tensor) *storage {
	record, _ := t.Storage()
	s, _ := record.(*storage)
	return s
}

// memoryOf returns t's memory as values of T.
func memoryOf[T any](t backend.Tensor) []T {
	_, offset := t.Storage()
	words, size, unit := storageOf(t).words, t.Type().Size(), int(unsafe.Sizeof(*new(T)))
	all := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words)/unit)
	return all[offset*size/unit:][:t.Len()*size/unit]
}

func bytesOf(t backend.Tensor) []byte { return memoryOf[byte](t) }

// load returns t's elements: its own memory if they are float32, and otherwise a
// copy. Of the zero Tensor it is nil.
func load(t backend.Tensor) []float32 {
	switch t.Type() {
	case backend.Float32:
		return memoryOf[float32](t)
	case backend.Float16:
		return widen(memoryOf[dtype.Float16](t))
	case backend.BFloat16:
		return widen(memoryOf[dtype.BFloat16](t))
	}
	return nil
}

// store puts back what load returned.
func store(t backend.Tensor, values []float32) {
	switch t.Type() {
	case backend.Float16:
		narrow(memoryOf[dtype.Float16](t), values)
	case backend.BFloat16:
		narrow(memoryOf[dtype.BFloat16](t), values)
	}
}

func widen[T backend.Element](small []T) []float32 {
	wide := make([]float32, len(small))
	for i, x := range small {
		wide[i] = float32(dtype.ToFloat64(x))
	}
	return wide
}

func narrow[T backend.Element](small []T, wide []float32) {
	for i, x := range wide {
		small[i] = dtype.From[T](float64(x))
	}
}
