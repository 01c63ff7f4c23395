package cuda

import (
	"unsafe"

	"github.com/oxicuda-go/oxicuda/driver/internal/cuapi"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/nvhal"
)

// tensorMap is one parameter's tensor map, and the argument that it encodes.
type tensorMap struct {
	encoded *cuapi.TensorMap
	param   *ir.Param
	address cuapi.DevicePtr
	shape   hal.Shape         // zero while nothing is encoded
	request cuapi.TiledTensor // kept here so that encoding allocates nothing
}

func newTensorMap() *tensorMap {
	room := unsafe.Pointer(new([unsafe.Sizeof(cuapi.TensorMap{}) + cuapi.TensorMapAlign]byte))
	padding := -uintptr(room) % cuapi.TensorMapAlign
	return &tensorMap{encoded: (*cuapi.TensorMap)(unsafe.Add(room, padding))}
}

// tensorTypes gives a type that CUDA lacks the unsigned one of its size.
var tensorTypes = [...]cuapi.TensorDataType{
	ir.Bool: cuapi.TensorUint8, ir.I8: cuapi.TensorUint8, ir.U8: cuapi.TensorUint8,
	ir.E4M3: cuapi.TensorUint8, ir.E5M2: cuapi.TensorUint8,
	ir.I16: cuapi.TensorUint16, ir.U16: cuapi.TensorUint16,
	ir.I32: cuapi.TensorInt32, ir.U32: cuapi.TensorUint32,
	ir.I64: cuapi.TensorInt64, ir.Index: cuapi.TensorInt64, ir.U64: cuapi.TensorUint64,
	ir.F16: cuapi.TensorFloat16, ir.BF16: cuapi.TensorBFloat16,
	ir.F32: cuapi.TensorFloat32, ir.F64: cuapi.TensorFloat64,
}

var swizzles = map[ir.Swizzle]cuapi.TensorSwizzle{
	0: cuapi.SwizzleNone, 32: cuapi.Swizzle32B, 64: cuapi.Swizzle64B, 128: cuapi.Swizzle128B,
}

// set makes the map describe a, unless it already does or the kernel never uses it.
func (m *tensorMap) set(d *device, p *ir.Param, a *hal.Arg) error {
	at := address(a.Span)
	if p.Box == nil || p == m.param && at == m.address && a.Shape == m.shape {
		return nil
	}
	t := nvhal.TensorOf(p, &a.Shape)
	m.request = cuapi.TiledTensor{
		Type:        tensorTypes[p.Type],
		Rank:        uint32(t.Rank),
		Address:     at,
		Interleave:  cuapi.InterleaveNone,
		Swizzle:     swizzles[p.Swizzle],
		L2Promotion: cuapi.L2Promotion128B,
		OOBFill:     cuapi.OOBFillNone,
	}
	for i := range t.Rank {
		m.request.Dims[i], m.request.Box[i], m.request.ElementStrides[i] = uint64(t.Dims[i]), uint32(t.Box[i]), 1
	}
	for i, stride := range t.Strides {
		m.request.Strides[i] = uint64(stride)
	}
	m.shape = hal.Shape{}
	err := d.do("cuTensorMapEncodeTiled", func() cuapi.Result { return d.api.TensorMapEncodeTiled(m.encoded, &m.request) })
	if err == nil {
		m.param, m.address, m.shape = p, at, a.Shape
	}
	return err
}
