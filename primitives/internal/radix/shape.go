package radix

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
)

// Shape is how a sort is fitted to a device.
type Shape struct {
	// Warps says that the device has ballots, and lets a block wait for one that has started.
	Warps bool
	// ChipItems lists, in rising order, how many keys a thread has in each of the
	// kernels that sort a segment on chip.
	ChipItems []int
	// Wide forces the 64-bit counts that 2³⁰ keys need.
	Wide bool

	// The rest is for onesweep.

	Shared     int // the bytes of shared memory that one block may have
	Processors int
	Large      int // from this many keys, in long enough rows, tiles are large
	LongPiece  int // from this many keys a block, the histogram has many copies of its counters
	// Tile, unless it is zero, takes the place of the usual one.
	Tile Tile
}

// Tile is the work of one block in a pass of onesweep.
type Tile struct {
	Threads, Items int // at least 256, and how many keys each has
	MinBlocks      int
	Window         int // how many earlier tiles are looked at together
	Ranking        Ranking
	// CountFirst counts digits before ranking. That is an atomic addition in place of
	// a load for each key, but no rank waits in a register.
	CountFirst bool
	Ahead      int // unless zero, how many tiles further on a block prefetches
}

// Ranking is how a warp numbers its keys that have the same digit.
type Ranking int

const (
	// Atomics takes the numbers that atomic additions return, checks that those kept
	// the order, and does the tile again with Ballots if not.
	Atomics Ranking = iota
	// Ballots finds the lanes with the same digit by a vote on each bit.
	Ballots
	// Backwards is Atomics on a device that serves them in the wrong order, for tests.
	Backwards
)

// ShapeFor returns the shape for a device.
func ShapeFor(d driver.Device) Shape {
	if d.Features.Has(kernel.NVIDIA) {
		return Shape{Warps: true, ChipItems: []int{4, 16}, Shared: d.MaxShared, Processors: d.Processors, Large: 1 << 23, LongPiece: 1 << 16}
	}
	return Shape{ChipItems: []int{4}}
}

// tile returns a large tile, or else the largest that leaves room for several blocks on a multiprocessor.
func (s Shape) tile(d data, large bool) Tile {
	if s.Tile != (Tile{}) {
		return s.Tile
	}
	if large {
		return s.largeTile(d)
	}
	t := Tile{Threads: 256, MinBlocks: 3, Window: 4}
	room := 72 << 10
	if s.Shared < 3*room {
		t.MinBlocks, room = 2, 48<<10
	}
	const counters = 11 << 10
	registers := words(d.keySize) + words(d.valueSize)
	t.Items = min((room-counters)/(t.Threads*(4*registers+2)), 32/words(d.keySize)) &^ 1
	if d.infinity != 0 || d.wide { // these need more registers
		t.Items = min(t.Items, 24/words(d.keySize))
	}
	return t
}

// largeTile is for a sort that fills the device many times over. A tile writes a run
// for each digit, and on an H100 the ragged ends of each run cost as much as a hundred
// bytes. So tiles are as large as registers and shared memory allow.
func (s Shape) largeTile(d data) Tile {
	t := Tile{Threads: 512, MinBlocks: 1, Window: 4, Ahead: s.Processors / 4}
	items, bytes := 40, 4*(words(d.keySize)+words(d.valueSize))+2
	if d.valueSize == 0 {
		t.Threads, t.MinBlocks, t.Window, t.CountFirst, items = 384, 2, 1, true, 48
	}
	if d.infinity != 0 || d.wide {
		items = 32
	}
	room := s.Shared/t.MinBlocks - (t.Threads/32+4)<<10 // less each warp's counters, and the rest
	t.Items = min(room/(t.Threads*bytes), items/max(words(d.keySize), words(d.valueSize))) &^ 1
	return t
}

// isLarge reports whether n keys, in rows of that length, are sorted in large tiles.
func (s Shape) isLarge(d data, n, row int) bool {
	const roomy = 160 << 10
	if d.valueSize > 0 { // pairs write twice the runs, and gain sooner
		n *= 4
	}
	return s.Warps && s.Shared >= roomy && n >= s.Large && row >= s.Large/64
}

func (t Tile) size() int { return t.Threads * t.Items }

func (s Shape) chipSize(i int) int { return blockThreads * s.ChipItems[i] }

// pieceSize returns the length of the pieces of long segments.
func (s Shape) pieceSize(d data, n, row int) int {
	if s.Warps {
		return s.tile(d, s.isLarge(d, n, row)).size()
	}
	// Each piece writes to 256 places at once, and all those should stay in the cache.
	const pieces = 512
	return max(kit.CeilDiv(n, pieces*blockThreads), 8) * blockThreads
}

// words returns how many words hold an element.
func words(size int) int { return kit.CeilDiv(size, 4) }
