// Package device implements package hal over a WebGPU host.
//
// WebGPU has one queue, which cannot wait for anything. So a hal queue holds
// back its own work while a host function or another queue is in the way, and
// otherwise adds it to the device's list of ready work. One goroutine, the pump,
// submits that list and waits for the results. What arrives while it waits makes
// the next batch, so batches grow with the load and no timer is needed.
package device

import (
	"fmt"
	"math"
	"runtime"

	"github.com/oxicuda-go/oxicuda/backend/internal/wgsl"
	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/nvptx"
)

const (
	// maxBuffer keeps byte offsets within a shader's 32-bit integers.
	maxBuffer = 1 << 31
	// WebGPU tells neither the size of a device nor of its memory. These stand
	// in, to guide the choice of tiles and the size of the memory pool.
	assumedProcessors = 32
	assumedMemory     = 4 << 30
	assumedSubgroup   = 32
)

type adapter struct {
	host   host.Adapter
	info   hal.Info
	target wgsl.Target
}

// NewAdapter makes a hal adapter of a host's.
func NewAdapter(a host.Adapter) hal.Adapter {
	h := a.Info()
	target := wgsl.Target{Subgroups: h.SubgroupSize > 0, Naga: h.Naga, MaxBindings: h.StorageBuffers, MaxShared: h.SharedBytes}
	info := hal.Info{
		Model: h.Model, Driver: h.Driver, Arch: "wgsl", Software: h.Software, Features: target.Features(),
		Processors:   assumedProcessors,
		SubgroupSize: assumedSubgroup,
		MaxThreads:   h.Threads,
		MaxBlock:     h.Block,
		MaxGrid:      [3]int{math.MaxInt32, math.MaxUint16, math.MaxUint16},
		MaxShared:    h.SharedBytes,
		Memory:       assumedMemory,
		// An allocation is always bound whole, which meets any offset alignment
		// and lets every view of it share a bind group.
		MaxBuffer: min(h.BindingSize, h.BufferSize, maxBuffer) / hal.Alignment * hal.Alignment,
	}
	if h.Software {
		info.Processors = runtime.NumCPU()
	}
	if target.Subgroups {
		info.SubgroupSize = h.SubgroupSize
	}
	return &adapter{a, info, target}
}

func (a *adapter) Info() hal.Info { return a.info }

// Open has nothing to take away for "portable": all that WebGPU offers is.
func (a *adapter) Open(limit string) (hal.Device, error) {
	if limit != "" && limit != "portable" {
		kind := hal.ErrInvalid
		if _, err := nvptx.ParseArch(limit, nvptx.AnyDriver); err == nil {
			kind = hal.ErrUnsupported
		}
		return nil, &hal.Error{Kind: kind, Cause: fmt.Sprintf("a WebGPU device has no cap %q", limit), Cure: `use "portable", or none`}
	}
	h, err := a.host.Open()
	if err != nil {
		return nil, err
	}
	return newDevice(a, h)
}
