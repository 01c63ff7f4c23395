package gemm

import "github.com/oxicuda-go/oxicuda/ptx/tile"

// hopperMaxShared is the shared memory of every device that has wgmma.
const hopperMaxShared = 227 << 10

// groupRows returns how many of a tile's rows a warpgroup has.
func (c Config) groupRows() int {
	if c.turns() {
		return c.TileM
	}
	return warpgroupRows
}

// tileWarps returns how many warps share a tile.
func (c Config) tileWarps() int { return c.TileM / c.groupRows() * warpgroupWarps }

// consumers returns how many warpgroups multiply.
func (c Config) consumers() int {
	if c.turns() {
		return 2
	}
	return c.TileM / warpgroupRows
}

func (c Config) threads() int { return (1 + c.consumers()) * warpgroupWarps * warpSize }

// sumRegisters returns how many sums a thread has.
func (c Config) sumRegisters() int { return c.groupRows() * c.TileN / (warpgroupWarps * warpSize) }

// sharedWith bounds the shared memory that the kernel needs, if each warp's writer takes so much.
func (c Config) sharedWith(writerBytes int) int {
	const barriers = 1024 // with the notes, and the gap that follows them
	return c.Stages*(c.TileM+c.TileN)*c.TileK*2 + barriers + c.consumers()*warpgroupWarps*writerBytes
}

// lean reports whether the stages leave room for only a [tile.WriterConfig.Lean] writer.
func (c Config) lean() bool { return c.sharedWith(tile.WriterBytes) > hopperMaxShared }

func (c Config) hopperShared() int {
	if c.lean() {
		return c.sharedWith(tile.WriterBytes / 2)
	}
	return c.sharedWith(tile.WriterBytes)
}

// registers returns what each thread has in the two roles, or zeros if they keep the equal
// shares that they start with: 168 in a block of three warpgroups, and 128 in one of four.
func (v variant) registers() (loading, multiplying int) {
	switch {
	case v.consumers() == 3:
		return 32, 160
	case v.consumers() == 1:
	case v.sumRegisters() >= 128 && v.fused.activation == GELU:
		return 24, 240
	case v.sumRegisters() > 64 || v.promote || v.update || v.fused.reads():
		return 40, 232
	}
	return 0, 0
}

// immediate reports whether a result leaves at once, and does not wait in registers. It would
// spill beside many sums, beside a wide tile's two sets of them, or beside what the widest needs to finish them.
func (v variant) immediate() bool {
	loads := v.fused.residual != "" || v.update && (v.batched || v.fused.reads())
	most := 128
	switch {
	case v.turns():
		return true // it holds up nothing
	case v.consumers() == 3:
		most = 88
	case v.promote:
		most = 64
	case loads:
		most = 96
	case v.update, v.fused.activation == GELU:
		most = 120
	}
	return v.sumRegisters() > most
}
