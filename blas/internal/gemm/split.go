package gemm

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Split shares out the last round of a persistent kernel, in which there are
// fewer tiles than workers. Each of those tiles has an owner, and the workers
// left over are helpers: they compute Slices runs of Steps steps from the start
// of each tile's K. The owner computes the rest and adds theirs, in a fixed
// order, so results repeat. The zero Split leaves the helpers idle.
//
// All owners, and all helpers, are at the same depth at the same time, so they
// still share operands in L2.
type Split struct {
	Slices, Steps int
	// Layered says that there are no owners: the slices cover all of K, and the
	// last may be short. See layers.go.
	Layered bool
}

const (
	bytesPerCycle = 65   // between L2 and one multiprocessor
	launchCycles  = 3000 // for the small kernel that a split adds
)

// passCycles estimates the writing, or the adding, of one slice's sums.
func (c Config) passCycles() float64 {
	const latency = 800
	return max(float64(c.TileM*c.TileN*4)/bytesPerCycle, latency)
}

// split returns the best way to share the last round, and the cycles that it then takes.
func (p problem) split(c Config) (Split, float64) {
	s, cycles := p.helped(c)
	if layered, less := p.layers(c); layered.Layered && less < cycles {
		return layered, less
	}
	return s, cycles
}

// helped is split for owners and helpers, which only the Hopper kernel has.
func (p problem) helped(c Config) (Split, float64) {
	const worthwhile = 0.95
	r, course := p.rounds(c), p.course(c)
	busy := float64(r.last) / float64(r.workers)
	whole := course.cycles(busy)
	switch {
	case r.last == 0:
		return Split{}, 0
	case c.Family != Hopper || p.grouped:
		return Split{}, whole
	}
	pass, helpers := c.passCycles(), r.workers-r.last
	// More slices shorten the owner's part, but it must add each.
	slices := max(min(int(math.Sqrt(whole/pass))-1, helpers/r.last), 1)
	each := kit.CeilDiv(r.last*slices, helpers)
	step := course.step(busy * float64(slices+1))
	all := float64(course.steps) * step
	s := Split{Slices: slices, Steps: int((all - float64(each)*pass) / (float64(each+slices) * step))}
	shared := all - float64(s.Slices*s.Steps)*step + float64(slices)*pass + launchCycles
	scratch := r.last * slices * c.Cluster * c.TileM * c.TileN * 4
	if s.Steps < 1 || shared > worthwhile*whole || scratch+p.intake(Hopper).bytes > p.maxScratch() {
		return Split{}, whole
	}
	return s, shared
}

// workspace is where helpers leave their sums for owners.
type workspace struct {
	sums  memory.Buffer[float32]
	flags memory.Buffer[uint32] // one for each warp's part of a slice, set once it is written
}

func newWorkspace(s *driver.Stream, c Config, slices int) (w workspace, err error) {
	if slices == 0 {
		return w, nil
	}
	if w.sums, err = memory.Scratch[float32](s, slices*c.Cluster*c.TileM*c.TileN); err != nil {
		return w, err
	}
	if w.flags, err = memory.Scratch[uint32](s, slices*c.Cluster*c.tileWarps()); err != nil {
		return w, err
	}
	return w, launch.Run(s, clearKernel, launch.For(w.flags.Len()), w.flags)
}

// clearKernel stands in for Buffer.Clear, around which launches cannot overlap.
var clearKernel = ptx.Define("gemm_clear", func(k *ptx.Builder, flags ptx.Out[uint32]) {
	k.EndPrologue()
	for i := range k.GridStride(flags.Len()) {
		flags.Set(i, ptx.Const[uint32](k, 0))
	}
})

func (w workspace) close() {
	_, _ = w.sums.Close(), w.flags.Close() // which never fail
}
