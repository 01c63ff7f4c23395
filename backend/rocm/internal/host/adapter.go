package host

import (
	"cmp"
	"math"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx"
	"github.com/oxicuda-go/oxicuda/backend/internal/hiprtc"
	"github.com/oxicuda-go/oxicuda/backend/internal/limits"
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// adapter is one GPU.
type adapter struct {
	*system
	index  int
	isa    string // what hiprtc compiles for: "gfx90a:sramecc+:xnack-"
	target cxx.Target
	info   hal.Info
	// maxSpan is the most threads along one dimension of a dispatch, whose packet counts them in 32 bits.
	maxSpan uint32
}

func newAdapter(sys *system, index int, p *hip.Properties) *adapter {
	arch := hiprtc.Processor(p.Target)
	a := &adapter{system: sys, index: index, isa: p.Target, target: cxx.AMD(arch, lanes(arch)), maxSpan: math.MaxUint32}
	a.info = hal.Info{
		Model:    cmp.Or(p.Name, "AMD "+arch), // it has no name where libdrm's list of them is missing
		Driver:   "HIP " + sys.version.String(),
		Arch:     arch,
		Software: sys.software,
		Features: a.target.Features(),
		Matrices: a.target.Matrices(),

		Processors:   p.Processors,
		SubgroupSize: a.target.SubgroupSize,
		MaxThreads:   p.MaxThreads,
		MaxBlock:     [3]int{int(p.MaxBlock[0]), int(p.MaxBlock[1]), int(p.MaxBlock[2])},
		MaxGrid:      [3]int{math.MaxInt32, math.MaxUint16, math.MaxUint16},
		MaxShared:    p.Shared,
		Memory:       p.Memory,
		MaxBuffer:    p.Memory,
	}
	return a
}

// lanes returns the size of the waves that hiprtc compiles for. From gfx10 on, a GPU
// runs either size, and the code object says which; so the runtime's warpSize is not asked.
func lanes(arch string) int {
	if len(arch) <= len("gfx90a") {
		return 64
	}
	return 32
}

func (a *adapter) Info() hal.Info { return a.info }

func (a *adapter) Open(limit string) (hal.Device, error) {
	info, err := limits.Cap(a.info, limit, "ROCm")
	if err != nil {
		return nil, err
	}
	c, err := a.compiler()
	if err != nil {
		return nil, err
	}
	if err := c.Check(a.isa); err != nil {
		return nil, err
	}
	d := &device{adapter: a, capped: info, hiprtc: c}
	d.staging.Device = d
	return d, nil
}
