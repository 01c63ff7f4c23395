package host

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// program is a shader. Vulkan fixes a block's size and shared memory when it
// compiles, so there is a pipeline for each that launches have asked for.
type program struct {
	*spirv.Program
	dev    *device
	name   string
	module vk.ShaderModule

	mu        sync.Mutex                                      // held while compiling
	pipelines atomic.Pointer[map[spirv.Constants]vk.Pipeline] // replaced, never changed
}

func (p *program) Name() string { return p.name }

func (d *device) Compile(k *ir.Kernel, v ir.Variant) (hal.Program, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	code, err := spirv.Write(k, v, &d.target)
	if err != nil {
		if !errors.Is(err, hal.ErrUnsupported) && !errors.Is(err, hal.ErrLimit) {
			err = &hal.Error{Kind: hal.ErrCompile, Cause: err.Error(), Detail: err}
		}
		return nil, err
	}
	if err := dump(code.Code); err != nil {
		return nil, err
	}
	p := &program{Program: code, dev: d, name: k.Name}
	p.pipelines.Store(&map[spirv.Constants]vk.Pipeline{})
	var r vk.Result
	if p.module, r = d.api.CreateShaderModule(code.Code); r != vk.Success {
		return nil, p.refused("vkCreateShaderModule", r)
	}
	d.mu.Lock()
	d.programs = append(d.programs, p)
	d.mu.Unlock()

	if d.fixesLaunch(k) {
		if _, err := p.pipeline(&hal.Launch{Block: k.Block}); err != nil {
			return nil, err
		}
	}
	if err := d.faulted(); err != nil {
		return nil, err
	}
	return p, nil
}

// fixesLaunch reports whether k can have only one pipeline, and the device can hold that.
func (d *device) fixesLaunch(k *ir.Kernel) bool {
	for i, n := range k.Block {
		if n == 0 || n > d.info.MaxBlock[i] {
			return false
		}
	}
	return k.DynamicShared() == nil && threads(k.Block) <= d.info.MaxThreads && k.SharedBytes() <= d.info.MaxShared
}

func threads(block [3]int) int { return block[0] * block[1] * block[2] }

// refused reports that the driver would not compile p.
func (p *program) refused(op string, r vk.Result) error {
	err := p.dev.check(op, r)
	if errors.Is(err, hal.ErrFault) || errors.Is(err, hal.ErrOutOfMemory) {
		return err
	}
	return &hal.Error{
		Kind: hal.ErrCompile, Code: int(r), Cure: updateDriver,
		Cause: fmt.Sprintf("%s: %v (%d): the driver could not compile kernel %q", op, r, int(r), p.name),
	}
}

// pipeline returns the pipeline for l, compiling it the first time.
func (p *program) pipeline(l *hal.Launch) (vk.Pipeline, error) {
	key := p.Constants(l)
	if known, ok := (*p.pipelines.Load())[key]; ok {
		return known, nil
	}
	return p.specialize(key, threads(l.Block))
}

func (p *program) specialize(key spirv.Constants, threads int) (vk.Pipeline, error) {
	d := p.dev
	p.mu.Lock()
	defer p.mu.Unlock()
	all := maps.Clone(*p.pipelines.Load())
	if known, ok := all[key]; ok {
		return known, nil
	}
	if err := d.faulted(); err != nil {
		return 0, err
	}
	stage := vk.Stage{Module: p.module, Entry: spirv.Entry, Layout: d.layout, Constants: key[:]}
	if p.Subgroups {
		if d.pinsSubgroups() {
			stage.SubgroupSize = d.info.SubgroupSize
		}
		stage.FullSubgroups = d.desc.Features.SubgroupSize.ComputeFullSubgroups.Is() && threads%d.info.SubgroupSize == 0
	}
	pipeline, r := d.api.CreatePipeline(d.cache.open(d), stage)
	if r != vk.Success {
		return 0, p.refused("vkCreateComputePipelines", r)
	}
	all[key] = pipeline
	p.pipelines.Store(&all)
	return pipeline, nil
}

func (p *program) destroy() {
	for _, pipeline := range *p.pipelines.Load() {
		p.dev.api.DestroyPipeline(pipeline)
	}
	p.dev.api.DestroyShaderModule(p.module)
}
