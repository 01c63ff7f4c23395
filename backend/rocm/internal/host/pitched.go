package host

import (
	"encoding/binary"
	"math"

	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

var _ hal.Pitcher = (*device)(nil)

// maxPitch is hipDeviceAttributeMaxPitch.
const maxPitch = math.MaxInt32

func (d *device) CopyPitched(q hal.Queue, dst, src hal.Pitched, e hal.Extent) error {
	if e.Height == 1 { // then planes can serve as rows
		dst.Pitch.Row, src.Pitch.Row, e.Height, e.Depth = dst.Plane, src.Plane, e.Depth, 1
	}
	if e.Height == 1 || max(dst.Pitch.Row, src.Pitch.Row) > maxPitch {
		return e.EachRow(func(y, z int) error { return q.Copy(dst.Row(e, y, z), src.Row(e, y, z)) })
	}
	for z := range e.Depth {
		err := d.do(&d.api.Memcpy2DAsync,
			dynlib.Int(address(dst.Row(e, 0, z))), dynlib.Int(dst.Pitch.Row), dynlib.Int(address(src.Row(e, 0, z))), dynlib.Int(src.Pitch.Row),
			dynlib.Int(e.Width), dynlib.Int(e.Height), dynlib.Int(hip.MemcpyDefault), q.(*queue).arg())
		if err != nil {
			return err
		}
	}
	return nil
}

// Fill sets the first row, since HIP fills boxes only with single bytes. It then copies
// what is filled to what is not, doubling it down the plane and through the box.
func (d *device) Fill(q hal.Queue, dst hal.Pitched, e hal.Extent, pattern []byte) error {
	set := &d.api.MemsetD32Async
	switch len(pattern) {
	case 1:
		set = &d.api.MemsetD8Async
	case 2:
		set = &d.api.MemsetD16Async
	}
	var word [4]byte
	copy(word[:], pattern)
	err := d.do(set, dynlib.Int(address(dst.Span)), dynlib.Int(binary.LittleEndian.Uint32(word[:])), dynlib.Int(e.Width/len(pattern)), q.(*queue).arg())
	spread := func(offset, rows, planes int) error {
		rest := dst
		rest.Offset += offset
		return d.CopyPitched(q, rest, dst, hal.Extent{Width: e.Width, Height: rows, Depth: planes})
	}
	for y := 1; y < e.Height && err == nil; y *= 2 {
		err = spread(y*dst.Pitch.Row, min(y, e.Height-y), 1)
	}
	for z := 1; z < e.Depth && err == nil; z *= 2 {
		err = spread(z*dst.Plane, e.Height, min(z, e.Depth-z))
	}
	return err
}
