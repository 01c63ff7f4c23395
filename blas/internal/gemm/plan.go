package gemm

import (
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
)

// plan is how a problem is run.
type plan struct {
	problem problem
	tuned   Config // what the store held for it, if anything
	config  Config
	split   Split
}

// plans keeps recent ones, since weighing every tile takes about as long as a launch.
var plans [1024]atomic.Pointer[plan]

// hash takes in all that often differs, since two problems that take turns in one slot are planned every time.
func (p *problem) hash() (hash uint64) {
	const goldenRatio = 0x9e3779b97f4a7c15
	flags, types := 0, 0
	for _, on := range [...]bool{p.TransA, p.TransB, p.reads, p.loads, p.activates, p.part, p.grouped, p.tf32, p.fastSum, p.scaled, p.a.items > 1, p.b.items > 1} {
		if flags *= 2; on {
			flags++
		}
	}
	for _, t := range [...]view.Type{p.A, p.B, p.C} {
		for i := range len(t) {
			types = 31*types + int(t[i])
		}
	}
	for _, x := range [...]int{p.m, p.n, p.k, p.items, p.longest, p.a.boundary, p.b.boundary, flags, types, p.device.Processors, int(p.device.Features)} {
		hash = (hash>>32 ^ hash + uint64(x)) * goldenRatio
	}
	return hash >> 32
}

func (p problem) plan(gpu *driver.Context) *plan {
	slot, tuned := &plans[p.hash()%uint64(len(plans))], p.tuned(gpu)
	if known := slot.Load(); known != nil && known.problem == p && known.tuned == tuned {
		return known
	}
	fresh := &plan{problem: p, tuned: tuned, config: tuned}
	if !p.allows(tuned) {
		fresh.config = p.choose()
	}
	fresh.split, _ = p.split(fresh.config)
	slot.Store(fresh)
	return fresh
}
