// Package cuapi is the CUDA driver API, as cuda.h declares it.
//
// It checks nothing and keeps no state: callers lock their thread and make a
// context current where CUDA asks for one. Each entry point is bound on its own
// and by its versioned name, so the arguments always match the symbol, and an
// older driver loses only the newer calls. Those return
// [ErrorCallRequiresNewerDriver].
package cuapi

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Driver is a loaded CUDA driver.
type Driver struct {
	init, driverGetVersion                               entry
	deviceGetCount, deviceGet, deviceGetName             entry
	deviceGetAttribute, deviceTotalMem                   entry
	primaryCtxRetain, primaryCtxRelease, ctxSetCurrent   entry
	memAlloc, memFree, memHostAlloc, memFreeHost         entry
	memcpyHtoDAsync, memcpyDtoHAsync, memcpyDtoDAsync    entry
	memsetD8Async                                        entry
	streamCreate, streamDestroy, streamWaitEvent         entry
	eventCreate, eventDestroy, eventRecord, eventQuery   entry
	eventElapsedTime                                     entry
	moduleLoadDataEx, moduleUnload, moduleGetFunction    entry
	funcGetAttribute, funcSetAttribute, funcGetParamInfo entry
	launchKernel, launchKernelEx, launchHostFunc         entry
	tensorMapEncodeTiled                                 entry
}

// entry is an entry point, or zero if the driver lacks it.
type entry dynlib.Func

func (e entry) call(args ...dynlib.Arg) Result {
	if e == 0 {
		return ErrorCallRequiresNewerDriver
	}
	return Result(dynlib.Func(e).Call(args...))
}

// symbol says where an entry point comes from.
type symbol struct {
	entry *entry
	name  string
	since int // the CUDA version that added it, or zero if every supported driver has it
}

// symbols lists the entry points. Where one appears twice, both symbols take the
// same arguments, and the later is preferred.
func (d *Driver) symbols() []symbol {
	return []symbol{
		{&d.init, "cuInit", 0},
		{&d.driverGetVersion, "cuDriverGetVersion", 0},
		{&d.deviceGetCount, "cuDeviceGetCount", 0},
		{&d.deviceGet, "cuDeviceGet", 0},
		{&d.deviceGetName, "cuDeviceGetName", 0},
		{&d.deviceGetAttribute, "cuDeviceGetAttribute", 0},
		{&d.deviceTotalMem, "cuDeviceTotalMem_v2", 0},
		{&d.primaryCtxRetain, "cuDevicePrimaryCtxRetain", 0},
		{&d.primaryCtxRelease, "cuDevicePrimaryCtxRelease_v2", 0},
		{&d.ctxSetCurrent, "cuCtxSetCurrent", 0},
		{&d.memAlloc, "cuMemAlloc_v2", 0},
		{&d.memFree, "cuMemFree_v2", 0},
		{&d.memHostAlloc, "cuMemHostAlloc", 0},
		{&d.memFreeHost, "cuMemFreeHost", 0},
		{&d.memcpyHtoDAsync, "cuMemcpyHtoDAsync_v2", 0},
		{&d.memcpyDtoHAsync, "cuMemcpyDtoHAsync_v2", 0},
		{&d.memcpyDtoDAsync, "cuMemcpyDtoDAsync_v2", 0},
		{&d.memsetD8Async, "cuMemsetD8Async", 0},
		{&d.streamCreate, "cuStreamCreate", 0},
		{&d.streamDestroy, "cuStreamDestroy_v2", 0},
		{&d.streamWaitEvent, "cuStreamWaitEvent", 0},
		{&d.eventCreate, "cuEventCreate", 0},
		{&d.eventDestroy, "cuEventDestroy_v2", 0},
		{&d.eventRecord, "cuEventRecord", 0},
		{&d.eventQuery, "cuEventQuery", 0},
		{&d.eventElapsedTime, "cuEventElapsedTime", 0},
		{&d.eventElapsedTime, "cuEventElapsedTime_v2", 12080},
		{&d.moduleLoadDataEx, "cuModuleLoadDataEx", 0},
		{&d.moduleUnload, "cuModuleUnload", 0},
		{&d.moduleGetFunction, "cuModuleGetFunction", 0},
		{&d.funcGetAttribute, "cuFuncGetAttribute", 0},
		{&d.funcSetAttribute, "cuFuncSetAttribute", 0},
		{&d.funcGetParamInfo, "cuFuncGetParamInfo", 12040},
		{&d.launchKernel, "cuLaunchKernel", 0},
		{&d.launchKernelEx, "cuLaunchKernelEx", 11060},
		{&d.launchHostFunc, "cuLaunchHostFunc", 0},
		{&d.tensorMapEncodeTiled, "cuTensorMapEncodeTiled", 12000},
	}
}

// Open loads the driver from a library's name or path. It fails if the library
// lacks an entry point that CUDA 11.0 has.
func Open(name string) (*Driver, error) {
	lib, err := dynlib.Open(name)
	if err != nil {
		return nil, err
	}
	d := new(Driver)
	symbols := d.symbols()
	for _, s := range symbols {
		if f := lib.Func(s.name); f != 0 {
			*s.entry = entry(f)
		}
	}
	for _, s := range symbols {
		if *s.entry == 0 && s.since == 0 {
			return nil, fmt.Errorf("it has no %s, so it is not a driver for CUDA 11 or later", s.name)
		}
	}
	return d, nil
}

// HasTensorMaps reports whether the driver has [Driver.TensorMapEncodeTiled].
func (d *Driver) HasTensorMaps() bool { return d.tensorMapEncodeTiled != 0 }
