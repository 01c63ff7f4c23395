package planner

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/fft/internal/butterfly"
	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// Tiling is how one pass transforms its lines.
type Tiling struct {
	Radices  []int // whose product is the length
	Lines    int   // in a tile
	Threads  int
	Resident int // blocks that a multiprocessor should have registers for
	Blocks   int // in a cluster that shares the lines, if above 1; not for Rader's method
	Ahead    int // bytes by which prefetching leads the loads; 0 for none
}

// Length returns the length of a line.
func (t Tiling) Length() int { return product(t.Radices) }

// Tile returns what a block of a tiling works on.
func (p Problem) Tile(t Tiling) chip.Tile {
	room := p.Device.MaxShared
	if t.Blocks > 1 {
		room -= chip.CrossingBytes
	}
	return chip.Tile{Precision: p.Precision, Length: t.Length(), Lines: t.Lines, Threads: t.Threads, MaxShared: room, Blocks: t.Blocks}
}

// What the model takes a multiprocessor and its memory to be like.
const (
	registerFile = 64 << 10 // 32-bit registers
	warp         = 32
	sectorBytes  = 32  // the least that memory moves
	runBytes     = 64  // the shortest run that is worth accessing without staging
	lineBytes    = 128 // of a cache line
)

// capacity returns the most points that a block can hold: half the registers' worth.
func (p Problem) capacity() int {
	return min(min(p.Device.MaxShared, 2*registerFile)/p.Precision.ComplexSize(), p.Device.MaxThreads*p.maxRadix())
}

// maxRadix returns the most points in a butterfly. Half as many in a thread is comfortable.
func (p Problem) maxRadix() int {
	if p.Precision == arith.Double {
		return 20
	}
	return 32
}

// Smooth reports whether each prime factor of n can be a radix.
func (p Problem) Smooth(n int) bool {
	return n == 1 || slices.Max(butterfly.Factors(n)) <= p.maxRadix()
}

// staged reports whether groups of a radix are too close together for
// neighbouring threads to access them in memory directly.
func (p Problem) staged(length, radix int) bool {
	return length/radix*p.Precision.ComplexSize() < runBytes
}

// minLines returns the fewest lines that a tile can have and still use whole sectors.
func (p Problem) minLines(order chip.Order) int {
	if order == chip.Across {
		return sectorBytes / p.Precision.ComplexSize()
	}
	return 1
}

// Rated is a tiling with the model's estimate of its time for each point, in instructions.
type Rated struct {
	Tiling
	Cost float64
}

// Tilings returns the ways to transform lines of length n in one pass, the likeliest first.
// There are none if they do not fit on chip. The order is Across if either side of the pass is strided.
func (p Problem) Tilings(n int, order chip.Order) []Rated { return ranked(p.tilings(n, order, 1)) }

func (p Problem) tilings(n int, order chip.Order, blocks int) []Rated {
	capacity := blocks * p.capacity()
	if n*p.minLines(order) > capacity || !p.Smooth(n) {
		return nil
	}
	var list []Rated
	for _, radices := range factorisations(n, p.maxRadix()) {
		if blocks > 1 && len(radices) > 3 { // the two largest go at the ends, next to memory
			radices = slices.Concat(radices[:1], radices[2:], radices[1:2])
		}
		for lines := p.minLines(order); lines <= 512 && lines*n <= capacity; lines = moreLines(lines, order) {
			t := Tiling{Radices: radices, Lines: lines, Blocks: blocks}
			if !p.canShare(t) {
				break
			}
			for _, t.Threads = range p.blockSizes(n*lines/blocks, radices) {
				if r, ok := p.rate(t, order); ok {
					list = append(list, r)
				}
			}
		}
	}
	return list
}

func moreLines(lines int, order chip.Order) int {
	if order == chip.Along && lines < 8 {
		return lines + 1
	}
	return 2 * lines
}

// factorisations returns the descending lists of radices whose product is n,
// that have at most one stage more than the shortest.
func factorisations(n, largest int) [][]int {
	if n == 1 {
		return [][]int{{1}}
	}
	var all [][]int
	var extend func(prefix []int, rest, most, stages int)
	extend = func(prefix []int, rest, most, stages int) {
		if rest == 1 && stages == 0 {
			all = append(all, slices.Clone(prefix))
		}
		for r := min(most, rest); r > 1 && stages > 0; r-- {
			if rest%r == 0 {
				extend(append(prefix, r), rest/r, r, stages-1)
			}
		}
	}
	for stages, enough := 1, false; !enough; stages++ {
		enough = len(all) > 0
		extend(nil, n, largest, stages)
	}
	return all
}

// blockSizes returns the numbers of threads, in whole warps, that suit some stage.
func (p Problem) blockSizes(points int, radices []int) []int {
	var sizes []int
	for _, radix := range radices {
		for rounds := 1; rounds*radix <= p.maxRadix(); rounds++ {
			if threads := kit.CeilDiv(points, radix*rounds*warp) * warp; threads <= p.Device.MaxThreads {
				sizes = append(sizes, threads)
			}
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

// rate estimates a tiling's cost and settles its Resident, unless it would run out of registers.
func (p Problem) rate(t Tiling, order chip.Order) (r Rated, fits bool) {
	const (
		perAccess   = 10 // for each point of a load, a store or an exchange
		perTwiddle  = 7
		perGroup    = 16 // for its indices
		memoryBound = 60 // added to all, so that the penalties below weigh on the whole time
	)
	tile, size := p.Tile(t), p.Precision.ComplexSize()
	points, held, cost := tile.Length*t.Lines/tile.Cluster(), 0, float64(memoryBound)
	for i, radix := range t.Radices {
		rounds := tile.Rounds(radix)
		work := butterfly.Cost(radix) + radix*(perAccess+min(i, 1)*perTwiddle) + perGroup
		cost += float64(rounds*t.Threads*work) / float64(points)
		held = max(held, rounds*radix)
	}
	for _, radix := range []int{t.Radices[0], t.Radices[len(t.Radices)-1]} {
		if order == chip.Along && p.staged(tile.Length, radix) {
			cost += 2 * perAccess
		}
	}
	// A scheduler has a quarter of the registers, and its share of the block's warps.
	data, threads := held*size/4, kit.CeilDiv(t.Threads, 4*warp)*4*warp
	if data*3/2+16 > min(registerFile/threads, 200) {
		return r, false
	}
	registers := max(2*data, data+40, 64)
	if data == 32 && p.Precision == arith.Single {
		registers = 64 // a tight fit, but the size that fills a multiprocessor
	}
	if p.Precision == arith.Double {
		registers = max(registers, data+56) // its twiddles and constants are twice the size
	}
	warps := registerFile / (4 * warp * registers) * 4
	t.Resident = max(1, min(warps*warp/t.Threads, p.Device.MaxShared/(points*size*9/8), 16))
	// Few blocks leave memory idle while they compute, and so do few bytes in flight.
	idle, crowding := 0.4, 0.12*max(0, math.Log2(float64(held)/16))
	switch {
	case t.Blocks > 1: // its barriers wait for the slowest of all its warps, so few and busy ones do best
		extraRounds := tile.Rounds(t.Radices[0]) + tile.Rounds(t.Radices[len(t.Radices)-1]) - 2
		crowding = 0.1*max(0, math.Log2(float64(t.Threads)/256)) + 0.02*float64(extraRounds)
	case order == chip.Across:
		idle = 0.08 // long runs matter more
	}
	cost *= 1 + idle/float64(t.Resident*t.Resident)
	cost *= 1 + 0.15*max(0, math.Log2(48<<10/float64(t.Resident*points*size)))
	cost *= 1 + crowding
	cost *= 1 + 0.01*math.Abs(math.Log2(float64(t.Threads)/160))
	if order == chip.Across {
		short := float64(lineBytes) / float64(t.Lines*size)
		if t.Blocks > 1 { // prefetching brings whole cache lines for neighbouring tiles
			short /= 2
		}
		cost *= 1 + 0.12*max(0, short-1) + 0.06*min(max(0, short-0.5), 0.5)
	}
	return Rated{t, cost}, true
}
