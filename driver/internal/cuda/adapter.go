package cuda

import (
	"cmp"
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver/internal/cuapi"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/nvhal"
	"github.com/oxicuda-go/oxicuda/internal/nvptx"
)

// adapter is one GPU.
type adapter struct {
	api      *cuapi.Driver
	version  int  // of the driver
	alone    bool // the process sees no other GPU
	handle   cuapi.Device
	sm       int
	hardware hal.Info // before any target caps it
}

// describe fills in the GPU's properties, and returns the first failure.
func (a *adapter) describe(ordinal int32) cuapi.Result {
	handle, failure := a.api.DeviceGet(ordinal)
	if failure != cuapi.Success {
		return failure
	}
	get := func(attribute cuapi.DeviceAttribute) int {
		value, r := a.api.DeviceGetAttribute(attribute, handle)
		failure = cmp.Or(failure, r)
		return int(value)
	}
	model, r1 := a.api.DeviceGetName(handle)
	memory, r2 := a.api.DeviceTotalMem(handle)
	a.handle = handle
	a.sm = 10*get(cuapi.DeviceComputeCapabilityMajor) + get(cuapi.DeviceComputeCapabilityMinor)
	a.hardware = hal.Info{
		Model:        model,
		Driver:       "CUDA " + nvhal.Version(a.version),
		Arch:         fmt.Sprintf("sm_%d", a.sm),
		Processors:   get(cuapi.DeviceMultiprocessorCount),
		SubgroupSize: get(cuapi.DeviceWarpSize),
		MaxThreads:   get(cuapi.DeviceMaxThreadsPerBlock),
		MaxBlock:     [3]int{get(cuapi.DeviceMaxBlockDimX), get(cuapi.DeviceMaxBlockDimY), get(cuapi.DeviceMaxBlockDimZ)},
		MaxGrid:      [3]int{get(cuapi.DeviceMaxGridDimX), get(cuapi.DeviceMaxGridDimY), get(cuapi.DeviceMaxGridDimZ)},
		MaxShared:    get(cuapi.DeviceMaxSharedMemoryPerBlockOptin),
		Memory:       int64(memory),
		MaxBuffer:    int64(memory),
	}
	return cmp.Or(r1, r2, failure)
}

// target is what to compile for, less the features whose calls the driver lacks.
func (a *adapter) target(limit string) (nvptx.Arch, error) {
	arch, err := nvhal.Target(limit, a.sm, a.version)
	if !a.api.HasTensorMaps() {
		arch.Features &^= ir.FeatTMA
	}
	return arch, err
}

// Info gives a GPU that is too old to open no features.
func (a *adapter) Info() hal.Info {
	arch, err := a.target("")
	if err != nil {
		return a.hardware
	}
	return nvhal.Limit(a.hardware, arch)
}

func (a *adapter) Open(limit string) (hal.Device, error) {
	arch, err := a.target(limit)
	if err != nil {
		return nil, err
	}
	ctx, r := a.api.DevicePrimaryCtxRetain(a.handle)
	if r != cuapi.Success {
		return nil, newError("cuDevicePrimaryCtxRetain", r)
	}
	return &device{
		api:            a.api,
		handle:         a.handle,
		ctx:            ctx,
		arch:           arch,
		info:           nvhal.Limit(a.hardware, arch),
		directLaunches: a.alone && a.version >= 13000,
	}, nil
}
