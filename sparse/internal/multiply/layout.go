package multiply

import (
	"fmt"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// layout shares a result's columns among threads. A lane has a run of neighbouring
// columns, and a group of lanes has a panel of neighbouring runs.
type layout struct {
	form
	lanes int // a power of two
}

// form is the part of a layout that is compiled into a kernel.
type form struct {
	value, index array.Type
	run          int
	packed       bool // a run of the result can be moved in one access
}

func (f form) name() string {
	return fmt.Sprintf("%v_%v_by%d%s", f.value, f.index, f.run, suffix(!f.packed, "apart"))
}

func (l layout) shift() int { return bits.TrailingZeros(uint(l.lanes)) }

func (l layout) panels(width int) int { return kit.CeilDiv(width, l.lanes*l.run) }

// longestRun returns the most elements that one access can take from anywhere in d's rows.
func longestRun(d array.Dense) int {
	down, across := d.Steps()
	if across != 1 {
		return 1
	}
	size := d.Data.Type.Size()
	run := max(1, min(accessBytes, d.Data.Bytes.Alignment())/size)
	return 1 << bits.TrailingZeros(uint(run|down|d.Cols))
}

// lanesFor returns the least power of two that covers so many runs, or else most.
func lanesFor(runs, most int) int { return min(most, 1<<bits.Len(uint(runs-1))) }

// groups is a thread's place in a layout.
type groups struct {
	run                        int
	width                      ptx.Int
	lane, lanes, group, groups ptx.Int
}

// newGroups declares two parameters: the result's width, and [layout.shift].
func newGroups(k *ptx.Builder, run int) groups {
	width, shift, thread := kernel.Int(k), kernel.Int(k), k.ThreadIdx().X
	lanes := k.Int(1).Shl(shift)
	return groups{run, width, thread.And(lanes.SubC(1)), lanes, thread.Shr(shift), k.BlockDim().X.Shr(shift)}
}

// column returns where the thread's run starts in a panel. It may be past the width.
func (g groups) column(panel ptx.Int) ptx.Int { return panel.Mul(g.lanes).Add(g.lane).MulC(g.run) }
