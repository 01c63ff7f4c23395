package conv

import (
	"sync"

	"github.com/oxicuda-go/oxicuda/launch/kit"
)

const (
	lineLength = lineBytes / 2 // elements in a line of shared memory: one pixel's or filter's channels
	lineGroup  = 8             // lines after which the swizzle repeats
	maxBox     = 256           // along any side, and pixels in one product
	maxStages  = 8
)

// axis is how a tile reads X along the height or the width. X is one tensor for each phase
// of the stride. A window is a box of one of them, which serves every period-th tap.
type axis struct {
	size                   int // of the tile, in Y
	taps, stride, dilation int
	shared                 bool // taps of one phase share a window
	overlap                int  // zeros at a window's end for which those that start the next row or image stand in
}

func (a axis) period() int {
	if !a.shared {
		return a.taps
	}
	return min(a.taps, a.stride/gcd(a.stride, a.dilation))
}

// shift returns how far into its window a tap starts.
func (a axis) shift(tap int) int { return tap / a.period() * a.period() * a.dilation / a.stride }

// box returns the size of a window.
func (a axis) box() int { return a.size + a.shift(a.taps-1) - a.overlap }

// plan is the shape of the Hopper kernel's tiles.
type plan struct {
	images int
	y, x   axis
	panels int // of 64 filters: with two each warpgroup has one, and otherwise half the pixels
	// The stages of the two rings.
	windows, weights int
}

// line returns where a pixel is in a window. Those of the tile have gaps between
// their rows, which are multiplied too, and dropped.
func (p plan) line(image, row, col int) int { return (image*p.y.box()+row)*p.x.box() + col }

func (p plan) pixels() int { return p.images * p.y.size * p.x.size }

// width returns how many lines of a window each warpgroup multiplies.
func (p plan) width() int {
	return wholeGroups(kit.CeilDiv(p.line(p.images-1, p.y.size-1, p.x.size), hopperConsumers/p.panels))
}

// loaded returns the lines of a window that TMA fills.
func (p plan) loaded() int { return p.line(p.images, 0, 0) }

// slotLines returns those and the zeros after them, which the last tap reaches.
func (p plan) slotLines() int {
	reach := p.line(0, p.y.shift(p.y.taps-1), p.x.shift(p.x.taps-1))
	return wholeGroups(max(p.loaded(), reach+p.width()*hopperConsumers/p.panels))
}

func wholeGroups(lines int) int { return kit.CeilDiv(lines, lineGroup) * lineGroup }

// deepened returns p with the most stages that fit, and whether those are enough.
// The ring that looks fewer steps ahead grows first.
func (p plan) deepened(shared int) (plan, bool) {
	const barriers = 1024 // with the gap that follows them
	window, weight := p.slotLines(), p.panels*lineLength
	p.windows, p.weights = 2, 3
	spare := (shared-barriers)/lineBytes - hopperConsumers*p.width() - p.windows*window - p.weights*weight
	for {
		behind := (p.windows-1)*p.y.taps*p.x.taps <= (p.weights-1)*p.y.period()*p.x.period()
		switch {
		case behind && spare >= window && p.windows < maxStages:
			p.windows, spare = p.windows+1, spare-window
		case spare >= weight && p.weights < maxStages:
			p.weights, spare = p.weights+1, spare-weight
		default:
			return p, spare >= 0
		}
	}
}

// demand is all that the choice of a plan depends on.
type demand struct {
	wish
	images, planes, groups, filters int
	rounds                          int     // over a plane of taps, in each sum
	axes                            [2]axis // with Y's sizes
	inputs, pads                    [2]int
	processors, shared              int
}

// wish narrows the choice. Zeros leave it open.
type wish struct{ panels, sharing, rows, cols int }

// The axes along which taps share windows.
const (
	shareNone = iota + 1
	shareRows
	shareBoth
)

func (d *demand) counts(p plan) [6]int {
	return [...]int{
		kit.CeilDiv(d.images, p.images), d.planes, kit.CeilDiv(d.axes[0].size, p.y.size), kit.CeilDiv(d.axes[1].size, p.x.size),
		d.groups, kit.CeilDiv(d.filters, p.panels*lineLength),
	}
}

func (d *demand) tiles(p plan) int {
	n := 1
	for _, count := range d.counts(p) {
		n *= count
	}
	return n
}

// cycles estimates a plan's time, from the slower of the tensor cores and the L2 cache.
func (d *demand) cycles(p plan) int {
	const bytesPerCycle, latency, epilogue = 30, 1600, 500
	taps, windows := p.y.taps*p.x.taps, p.y.period()*p.x.period()
	step := max(4*p.width(), 2*p.width()+128, latency/(p.weights-1)) // narrow products wait for shared memory
	loads := (taps*p.panels*lineLength + windows*p.loaded()) * lineBytes / bytesPerCycle
	round := max(taps*step, loads, windows*latency/(p.windows-1)) + loads/16
	round += windows * p.images * p.y.box() // long rows suit memory better
	return kit.CeilDiv(d.tiles(p), d.processors) * (d.rounds*round + epilogue + p.width())
}

// A box is compiled in, so its sides come from a short list.
var tileSides = [...]int{1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 28, 32, 40, 56, 64, 80, 112, 128, 192, 224}

// cuts returns the ways to tile an axis.
func (d *demand) cuts(i int, shared bool, wanted int) (list []axis) {
	for _, size := range tileSides {
		a := d.axes[i]
		a.size, a.shared = size, shared
		whole := size >= d.axes[i].size
		if whole && a.stride == 1 {
			a.overlap = max(0, min(a.shift(a.taps-1), d.pads[i], a.box()-d.pads[i]-d.inputs[i]))
		}
		if a.box() <= maxBox && (wanted == 0 || wanted == size) {
			list = append(list, a)
		}
		if whole {
			break
		}
	}
	return list
}

var plans sync.Map

// plan returns the fastest, or the zero plan if none fits.
func (d demand) plan() plan {
	best, known := plans.Load(d)
	if !known {
		kept := d // so that only a miss moves it to the heap
		best, _ = plans.LoadOrStore(kept, kept.search())
	}
	return best.(plan)
}

func (d *demand) search() (best plan) {
	consider := func(p plan) {
		for _, p.images = range tileSides {
			if p.images > d.images || p.width() > maxBox {
				break
			}
			if p, ok := p.deepened(d.shared); ok && (best == plan{} || d.cycles(p) < d.cycles(best)) {
				best = p
			}
		}
	}
	for panels := 1; panels <= hopperConsumers; panels++ {
		for sharing := shareNone; sharing <= shareBoth; sharing++ {
			spills := d.groups > 1 && d.filters%(panels*lineLength) != 0 // into the next group
			if spills || d.panels != 0 && d.panels != panels || d.sharing != 0 && d.sharing != sharing {
				continue
			}
			across := d.cuts(1, sharing == shareBoth, d.cols)
			for _, y := range d.cuts(0, sharing != shareNone, d.rows) {
				for _, x := range across {
					consider(plan{y: y, x: x, panels: panels})
				}
			}
		}
	}
	return best
}
