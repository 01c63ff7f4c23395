package attention

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// flashTiling is the choices that change only a flash kernel's speed.
type flashTiling struct {
	consumers  int // warpgroups that multiply, from 1 to 3
	keys       int // in a block
	stages     int // of keys, and of values
	querySlots int // 1 or 2
	// parts is how many products a block's weights make. The next softmax starts when the first has ended.
	parts int
}

// flashShared is the shared memory that sm_90a gives a block, less room for barriers and jobs.
const flashShared = 224 << 10

func (t flashTiling) rows() int { return t.consumers * groupRows }

// takesTurns reports whether there are several warpgroups, which start their products in a fixed order.
func (t flashTiling) takesTurns() bool { return t.consumers > 1 }

// registers returns how many a producing thread and a consuming one have, or zeros if they need not differ.
func (t flashTiling) registers() (producer, consumer int) {
	return [...]int{0, 0, 40, 32}[t.consumers], [...]int{0, 0, 232, 160}[t.consumers]
}

// fits reports whether a block has the shared memory, and a thread the registers, for the tiling.
func (v flash) fits() bool {
	elements := v.querySlots*v.rows()*v.width + v.stages*v.keys*(v.width+v.valueWidth)
	// The output, scores and weights; and the mask with its addresses, if any.
	registers := v.valueWidth/2 + v.keys/2 + v.keys/4 + bit(v.Masked)*(v.keys/4+8)
	return 2*elements+v.consumers*groupWarps*tile.WriterBytes <= flashShared && registers <= [...]int{0, 200, 200, 128}[v.consumers]
}

// tiled returns v with the largest blocks of keys that fit beside so many warpgroups,
// and whatever else there is then room for.
func (v flash) tiled(consumers int) flash {
	v.flashTiling = flashTiling{consumers: consumers, keys: 128, stages: 2, querySlots: 1, parts: 2}
	if consumers == 3 { // two others keep the tensor cores busy through a softmax
		v.parts = 1
	}
	for !v.fits() && v.keys > 64 {
		v.keys -= 32
	}
	if v.querySlots++; !v.fits() {
		v.querySlots--
	}
	if v.stages++; !v.fits() {
		v.stages--
	}
	return v
}

// chooseFlash returns the kernel whose rounds of jobs should end soonest.
func (p *Problem) chooseFlash(processors int) flash {
	v := p.flash()
	// A step's time, by the number of warpgroups. Small heads need three to hide the softmax.
	steps := []int{1: 16, 2: 20}
	if max(v.width, v.valueWidth) == 64 && !v.Masked {
		steps = []int{1: 20, 2: 23, 3: 30}
	}
	best, least := 0, 0
	for consumers := 1; consumers < len(steps); consumers++ {
		if cost := kit.CeilDiv(p.places(querySide, consumers*groupRows), processors) * steps[consumers]; best == 0 || cost <= least {
			best, least = consumers, cost
		}
	}
	return v.tiled(best)
}
