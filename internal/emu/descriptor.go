package emu

import "encoding/binary"

// sharedMatrix is a wgmma operand in shared memory: rows (along M or N) of 32
// bytes (along K), in pieces of 16 bytes.
//
// If it is K-major, piece 2r+h is half h of row r. If it is transposed, its
// elements have 16 bits, and piece 16c+k holds element k of rows 8c to 8c+7.
// Either way, eight rows take sixteen pieces.
type sharedMatrix struct {
	pieces     []int32 // offsets in the block's shared memory
	transposed bool
}

// locateMatrix finds the pieces that a matrix descriptor stands for, by the
// canonical layouts of the PTX ISA.
func (w *warp) locateMatrix(desc uint64, rows int, transposed bool) sharedMatrix {
	field := func(low int) int { return int(desc>>low&0x3FFF) << 4 }
	start, leading, stride := field(0), field(16), field(32)
	span := [4]int{0, 128, 64, 32}[desc>>62]
	if desc>>49&7 != 0 {
		w.faultf(Illegal, 0, "a matrix descriptor's base offset is not emulated; align the matrix to its swizzle pattern")
	}
	m := sharedMatrix{make([]int32, 2*rows), transposed}
	var r region
	for i := range m.pieces {
		var offset int
		switch row, half, c, k := i/2, i%2, i/16, i%16; {
		case !transposed && span == 0:
			offset = row%8*16 + row/8*stride + half*leading
		case !transposed:
			offset = row%8*span + row/8*stride + half*16
		case span == 0:
			offset = c*stride + k%8*16 + k/8*leading
		default:
			offset = c*16%span + c*16/span*leading + k%8*span + k/8*stride
		}
		offset = swizzled(start+offset, span)
		if addr := w.block.sharedBase() + uint64(offset); !r.holds(addr, 16) {
			r = w.locate(request{sharedSpace, 16, 16, false}, 0, addr)
		}
		m.pieces[i] = int32(offset)
	}
	return m
}

func (b *block) piece(offset int32) extent { return extent{b, int(offset), 16} }

// read unpacks the matrix into rows of k elements.
func (m sharedMatrix) read(b *block, e *element, to []float64, k int) {
	per := e.perRegister()
	for i, offset := range m.pieces {
		first, stride := i*k/2, 1
		if m.transposed {
			first, stride = i/16*8*k+i%16, k
		}
		piece := (*[16]byte)(b.memory[offset:])
		for word := range 4 {
			e.unpack(uint64(binary.LittleEndian.Uint32(piece[4*word:])), to[first+word*per*stride:], stride)
		}
	}
}
