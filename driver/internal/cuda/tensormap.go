package cuda

import (
	"unsafe"

	"github.com/oxicuda-go/oxicuda/driver/sys"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/nvhal"
)

// tensorMap is one parameter's tensor map, and the argument that it encodes.
type tensorMap struct {
	encoded *sys.TensorMap
	param   *ir.Param
	address sys.DevicePtr
	shape   hal.Shape // zero while nothing is encoded

	// Innermost first, and kept here so that encoding allocates nothing.
	dims    [5]uint64
	strides [4]uint64 // in bytes, of every dimension but the innermost
	box     [5]uint32
}

func newTensorMap() *tensorMap {
	room := unsafe.Pointer(new([unsafe.Sizeof(sys.TensorMap{}) + sys.TensorMapAlign]byte))
	padding := -uintptr(room) % sys.TensorMapAlign
	return &tensorMap{encoded: (*sys.TensorMap)(unsafe.Add(room, padding))}
}

// tensorTypes gives a type that CUDA lacks the unsigned one of its size.
var tensorTypes = [...]sys.TensorMapDataType{
	ir.Bool: sys.TensorMapDataTypeUint8, ir.I8: sys.TensorMapDataTypeUint8, ir.U8: sys.TensorMapDataTypeUint8,
	ir.E4M3: sys.TensorMapDataTypeUint8, ir.E5M2: sys.TensorMapDataTypeUint8,
	ir.I16: sys.TensorMapDataTypeUint16, ir.U16: sys.TensorMapDataTypeUint16,
	ir.I32: sys.TensorMapDataTypeInt32, ir.U32: sys.TensorMapDataTypeUint32,
	ir.I64: sys.TensorMapDataTypeInt64, ir.Index: sys.TensorMapDataTypeInt64, ir.U64: sys.TensorMapDataTypeUint64,
	ir.F16: sys.TensorMapDataTypeFloat16, ir.BF16: sys.TensorMapDataTypeBFloat16,
	ir.F32: sys.TensorMapDataTypeFloat32, ir.F64: sys.TensorMapDataTypeFloat64,
}

var swizzles = map[ir.Swizzle]sys.TensorMapSwizzle{
	0: sys.TensorMapSwizzleNone, 32: sys.TensorMapSwizzle32B, 64: sys.TensorMapSwizzle64B, 128: sys.TensorMapSwizzle128B,
}

var unitSteps = [5]uint32{1, 1, 1, 1, 1}

// set makes the map describe a, unless it already does or the kernel never uses it.
func (m *tensorMap) set(d *device, p *ir.Param, a *hal.Arg) error {
	at := address(a.Span)
	if p.Box == nil || p == m.param && at == m.address && a.Shape == m.shape {
		return nil
	}
	t := nvhal.TensorOf(p, &a.Shape)
	for i := range t.Rank {
		m.dims[i], m.box[i] = uint64(t.Dims[i]), uint32(t.Box[i])
	}
	for i, stride := range t.Strides {
		m.strides[i] = uint64(stride)
	}
	m.shape = hal.Shape{}
	elem := tensorTypes[p.Type]
	if p.TF32 {
		elem = sys.TensorMapDataTypeTFloat32
	}
	err := d.do("cuTensorMapEncodeTiled", func() sys.Result {
		return d.api.TensorMapEncodeTiled(m.encoded, elem, uint32(t.Rank), at,
			&m.dims[0], &m.strides[0], &m.box[0], &unitSteps[0], sys.TensorMapInterleaveNone,
			swizzles[p.Swizzle], promotion(at, t.Dims[0]*p.Type.Size(), t.Strides[0]), sys.TensorMapFloatOOBFillNone)
	})
	if err == nil {
		m.param, m.address, m.shape = p, at, a.Shape
	}
	return err
}

// promotion returns how much L2 fetches for each miss. A kernel that walks along long rows soon
// wants the next 128 bytes, and memory serves both faster together, unless they straddle its own pieces.
func promotion(at sys.DevicePtr, rowBytes, stride int) sys.TensorMapL2Promotion {
	const wide = 256
	if rowBytes > 2*wide && stride%wide == 0 && at%wide == 0 {
		return sys.TensorMapL2Promotion256B
	}
	return sys.TensorMapL2Promotion128B
}
