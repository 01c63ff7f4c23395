package host

import (
	"fmt"
	"math"
	"runtime"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx"
	"github.com/oxicuda-go/oxicuda/backend/internal/limits"
	"github.com/oxicuda-go/oxicuda/backend/metal/internal/mtl"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	maxThreads = 1024 // in a block, and along each of its sides, on every GPU with Metal 3
	appleLanes = 32
)

// adapter is one GPU.
type adapter struct {
	gpu      mtl.Device
	metal3   bool // without it, buffers have no addresses
	unified  bool
	language mtl.Language
	target   cxx.Target
	info     hal.Info
}

func newAdapter(gpu mtl.Device) *adapter {
	desc := gpu.Describe()
	a := &adapter{gpu: gpu, metal3: gpu.Supports(mtl.GPUFamilyMetal3), unified: desc.Unified}
	a.target.Dialect = cxx.Metal
	switch {
	case mtl.SystemIsAtLeast(15):
		a.language, a.target.Version = mtl.LanguageVersion3_2, 32
	case mtl.SystemIsAtLeast(14):
		a.language, a.target.Version = mtl.LanguageVersion3_1, 31
	default:
		a.language, a.target.Version = mtl.LanguageVersion3_0, 30
	}
	// On AMD's and Intel's GPUs the compiler picks each kernel's width, so they get no subgroups.
	if gpu.Supports(mtl.GPUFamilyApple7) {
		a.target.SubgroupSize, a.target.Unit = appleLanes, cxx.Simdgroup
	}
	a.info = hal.Info{
		Model:    desc.Name,
		Driver:   "macOS " + strings.TrimPrefix(mtl.System(), "Version "),
		Arch:     fmt.Sprintf("metal%d.%d", a.target.Version/10, a.target.Version%10),
		Software: runtime.GOOS != "darwin",
		Features: a.target.Features(),
		Matrices: a.target.Matrices(),

		Processors:   processors(desc),
		SubgroupSize: appleLanes,
		MaxThreads:   maxThreads,
		MaxBlock:     [3]int{maxThreads, maxThreads, maxThreads},
		MaxGrid:      [3]int{math.MaxInt32, 65535, 65535}, // CUDA's; launches are split to fit Metal's
		MaxShared:    int(desc.MaxShared),
		Memory:       desc.WorkingSet,
		MaxBuffer:    min(desc.MaxBuffer, desc.WorkingSet) - hal.Alignment,
	}
	return a
}

// processors guesses at the GPU's cores, which Metal does not count. The number only sizes grids.
func processors(desc mtl.Description) int {
	switch {
	case strings.HasSuffix(desc.Name, " Ultra"):
		return 64
	case strings.HasSuffix(desc.Name, " Max"), !desc.Unified:
		return 32
	case strings.HasSuffix(desc.Name, " Pro"):
		return 16
	}
	return 8
}

func (a *adapter) Info() hal.Info { return a.info }

// rank puts the GPUs that users would want first.
func (a *adapter) rank() int {
	switch {
	case !a.metal3:
		return 3
	case a.target.Unit == cxx.Simdgroup:
		return 0
	case !a.unified:
		return 1
	}
	return 2
}

func (a *adapter) Open(limit string) (hal.Device, error) {
	info, err := limits.Cap(a.info, limit, "Metal")
	if err != nil {
		return nil, err
	}
	if !a.metal3 {
		return nil, &hal.Error{Kind: hal.ErrUnsupported, Cause: info.Model + " lacks Metal 3 on " + info.Driver, Cure: updateSystem + ", or use a newer GPU"}
	}
	return openDevice(a, info)
}
