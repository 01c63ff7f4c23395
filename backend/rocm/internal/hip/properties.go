package hip

import (
	"bytes"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Properties describes a GPU.
type Properties struct {
	Name       string
	Target     string // "gfx90a:sramecc+:xnack-"
	Memory     int64
	Shared     int // bytes for a block
	MaxThreads int
	MaxBlock   [3]int32
	Processors int
}

// properties5 is hipDeviceProp_t until ROCm 5.7. It grew at its end from release to
// release, so this is longer than any.
type properties5 struct {
	name                [256]byte
	totalGlobalMem      uint64
	sharedMemPerBlock   uint64
	_                   [8]byte
	maxThreadsPerBlock  int32
	maxThreadsDim       [3]int32
	_                   [40]byte
	multiProcessorCount int32
	_                   [56]byte
	gcnArchName         [256]byte
	_                   [372]byte
}

// properties6 is hipDeviceProp_tR0600, of ROCm 6 and 7.
type properties6 struct {
	name                [256]byte
	_                   [32]byte
	totalGlobalMem      uint64
	sharedMemPerBlock   uint64
	_                   [16]byte
	maxThreadsPerBlock  int32
	maxThreadsDim       [3]int32
	_                   [52]byte
	multiProcessorCount int32
	_                   [768]byte
	gcnArchName         [256]byte
	_                   [56]byte
}

// Properties describes the GPU with that index.
func (r *Runtime) Properties(device int) (Properties, Result) {
	if r.getProperties6.address == 0 {
		p := new(properties5)
		result := r.getProperties5.Call(dynlib.Ptr(p), dynlib.Int(device))
		return Properties{
			text(p.name[:]), text(p.gcnArchName[:]), int64(p.totalGlobalMem), int(p.sharedMemPerBlock),
			int(p.maxThreadsPerBlock), p.maxThreadsDim, int(p.multiProcessorCount),
		}, result
	}
	p := new(properties6)
	result := r.getProperties6.Call(dynlib.Ptr(p), dynlib.Int(device))
	return Properties{
		text(p.name[:]), text(p.gcnArchName[:]), int64(p.totalGlobalMem), int(p.sharedMemPerBlock),
		int(p.maxThreadsPerBlock), p.maxThreadsDim, int(p.multiProcessorCount),
	}, result
}

func text(chars []byte) string {
	before, _, _ := bytes.Cut(chars, []byte{0})
	return string(before)
}
