package attention

import (
	"cmp"
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// hopperGradient is the sm_90a kernel for the gradients of one side: dq, or dk and dv.
//
// A job is some rows of that side. Their two operands (q and dout, or k and v) stay
// on the chip while the other side's two stream past. The key side so computes the
// transposed scores, which come out as the left factor that its gradients need.
// No two jobs add to the same sum, so the results repeat.
type hopperGradient struct {
	form
	gradientTiling
	side  side
	width int  // both head sizes, rounded up
	saves bool // the key side makes dq too; see [savedFeed]
}

// gradientTiling is the tunable part of a [hopperGradient].
type gradientTiling struct {
	groups int // warpgroups that multiply, each for 64 rows of a job
	cols   int // rows of the other side in a step
	stages int
	held   int // how many of a job's two operands are in registers, which spares shared memory's bandwidth; if any, cols is not the width
}

func (t gradientTiling) rows() int { return t.groups * groupRows }

// gradientTilings has a tiling for each side, at the widths 64 and 128.
var gradientTilings = [2][2]gradientTiling{
	{querySide: {2, 128, 4, 2}, keySide: {2, 96, 4, 2}},
	{querySide: {2, 64, 4, 2}, keySide: {2, 64, 4, 0}},
}

func init() {
	ptx.Register(func() []*ptx.Kernel {
		p := Problem{Type: view.BFloat16, Size: 128, ValueSize: 128}
		return []*ptx.Kernel{kernel.Of(p.hopperGradient(keySide, true))}
	})
}

func hopperBackwardFits(s *driver.Stream, p Problem) bool {
	return p.onHopper(s) && max(p.Size, p.ValueSize) <= 128 &&
		max(p.places(querySide, groupRows), p.places(keySide, groupRows)) < 1<<28 // jobs are counted in 32 bits
}

func hopperBackward(s *driver.Stream, p Problem) error {
	all := headRange{0, p.Q.Shape[0] * p.KVHeads}
	saved := p.savedHeads(s.Context().Device().Processors)
	tickets, err := newTickets(s, 1+kit.CeilDiv(all.count, cmp.Or(saved, all.count))) // a counter for each launch
	if err != nil {
		return err
	}
	defer tickets.Close()
	pairs, err := p.statistics(s)
	if err != nil {
		return err
	}
	defer pairs.Data.Close()
	if saved > 0 {
		return p.backwardSaving(s, saved, pairs, tickets)
	}
	if !p.DQ.Absent() {
		err = p.runGradient(s, querySide, [2]headRange{querySide: all}, tickets.Slice(0, 1), pairs, nil)
	}
	if err == nil && !p.DK.Absent() {
		err = p.runGradient(s, keySide, [2]headRange{keySide: all}, tickets.Slice(1, 2), pairs, nil)
	}
	return err
}

func (p *Problem) hopperGradient(of side, saves bool) hopperGradient {
	wide := bit(max(p.Size, p.ValueSize) > 64)
	v := hopperGradient{p.form(), gradientTilings[wide][of], of, 64 << wide, saves}
	if v.Masked { // whose elements need the registers
		v.cols, v.held = 64, 0
	}
	if saves {
		v.gradientTiling = savedTiling
	}
	return v
}

// runGradient launches one side's kernel. If it is given saved, each side's jobs use one of those.
func (p *Problem) runGradient(s *driver.Stream, of side, heads [2]headRange, tickets memory.Buffer[int32], pairs view.Tensor, saved *[2]view.Tensor) error {
	v, call := p.hopperGradient(of, saved != nil), kernel.NewCall()
	p.pass(call.Args)
	grid := p.passJobs(s, call.Args, v.rows(), heads, tickets)
	pairs.Rank = 3
	passStrided(call.Args, pairs)
	operands := [...][2]*view.Tensor{querySide: {&p.Q, &p.DOut}, keySide: {&p.K, &p.V}}
	for _, t := range [...]*view.Tensor{operands[of][0], operands[of][1], operands[1-of][0], operands[1-of][1]} {
		passHeads(call.Args, *t)
	}
	if of == querySide {
		passStrided(call.Args, p.DQ)
	} else {
		passStrided(call.Args, p.DK)
		passStrided(call.Args, p.DV)
	}
	if v.saves {
		passHeads(call.Args, saved[keySide])
		passHeads(call.Args, saved[querySide])
		passHeads(call.Args, p.K)
		passStrided(call.Args, p.DQ)
	}
	return call.Run(s, kernel.Of(v), grid)
}

func (v hopperGradient) Name() string {
	results := [...]string{"dq", "dkdv", "dqdkdv"}[int(v.side)+bit(v.saves)]
	return fmt.Sprintf("attention_hopper_%s_%v_%d_%dx%d_s%d_h%d", results, v.form, v.width, v.rows(), v.cols, v.stages, v.held)
}

func (v hopperGradient) Define(k *ptx.Builder) {
	if v.Type == view.Float16 {
		defineGradient[dtype.Float16](k, v)
	} else {
		defineGradient[dtype.BFloat16](k, v)
	}
}
