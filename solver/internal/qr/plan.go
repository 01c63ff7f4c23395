package qr

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{
			kernel.Of(streamed{dense.Float32}),
			kernel.Of(resident{dense.Float64, 8, wholeGrid}),
			kernel.Of(resident{dense.Float64, 16, oneCluster}),
		}
	})
}

// plan is the choices of a factorisation.
type plan struct {
	block      int        // columns that update the rest of the matrix together
	residents  []resident // of which a panel gets the first that holds it
	processors int
}

func planFor(d driver.Device, t dense.Type) plan {
	p := plan{block: 256, processors: d.Processors}
	if p.processors < 1 {
		p.processors = 32
	}
	if !d.Features.Has(kernel.Warps | ptx.FeatureGridBarrier) {
		return p
	}
	p.residents = []resident{{t, 8, oneBlock}}
	for _, s := range []scope{oneCluster, wholeGrid} {
		if s == oneCluster && !d.Features.Has(kernel.Clusters) {
			continue
		}
		p.residents = append(p.residents, resident{t, 8, s})
		if t != dense.Complex128 { // whose squares would then take every register
			p.residents = append(p.residents, resident{t, 16, s})
		}
	}
	return p
}

// residence returns the kernel and the grid that keep a panel of so many rows on the chip, if any does.
func (p plan) residence(rows int) (v resident, blocks int, fits bool) {
	for _, v := range p.residents {
		blocks = kit.CeilDiv(rows, v.warps*side)
		switch {
		case v.scope == oneCluster && blocks <= clusterSize:
			return v, clusterSize, true
		case v.scope == oneBlock && blocks == 1, v.scope == wholeGrid && blocks <= p.processors:
			return v, blocks, true
		}
	}
	return resident{}, 0, false
}

// streamedBlocks returns the most blocks of any panel's grid.
func (p plan) streamedBlocks() int { return streamedCrowd * p.processors }
