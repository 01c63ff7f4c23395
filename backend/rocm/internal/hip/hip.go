// Package hip binds the part of HIP's runtime that the back end uses, which ROCm 5,
// 6 and 7 all have.
package hip

import (
	"errors"
	"fmt"

	"github.com/oxicuda-go/oxicuda/backend/internal/hiprtc"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Func is one of the runtime's functions.
type Func struct {
	Name    string
	address dynlib.Func
}

// Call calls f, and allocates nothing.
func (f *Func) Call(args ...dynlib.Arg) Result { return Result(f.address.Call(args...)) }

// Runtime is a loaded libamdhip64. Each field is the function of that name, after "hip".
type Runtime struct {
	Init, RuntimeGetVersion, GetDeviceCount, SetDevice Func

	Malloc, Free, MemGetInfo, MemGetAddressRange                             Func
	HostMalloc, HostFree, HostRegister, HostUnregister, HostGetDevicePointer Func
	MemcpyAsync, Memcpy2DAsync                                               Func
	MemsetD8Async, MemsetD16Async, MemsetD32Async                            Func
	DeviceCanAccessPeer, DeviceEnablePeerAccess, DeviceDisablePeerAccess     Func

	StreamCreateWithFlags, StreamDestroy, StreamQuery, StreamWaitEvent, StreamAddCallback Func
	EventCreateWithFlags, EventDestroy, EventRecord, EventQuery, EventElapsedTime         Func

	ModuleLoadData, ModuleUnload, ModuleGetFunction, ModuleLaunchKernel Func

	getErrorName dynlib.Func
	// ROCm 6 changed hipDeviceProp_t, and gave the function for the new one a new name.
	getProperties5, getProperties6 Func
}

func (r *Runtime) functions() map[string]*Func {
	return map[string]*Func{
		"hipInit": &r.Init, "hipRuntimeGetVersion": &r.RuntimeGetVersion, "hipGetDeviceCount": &r.GetDeviceCount, "hipSetDevice": &r.SetDevice,

		"hipMalloc": &r.Malloc, "hipFree": &r.Free, "hipMemGetInfo": &r.MemGetInfo, "hipMemGetAddressRange": &r.MemGetAddressRange,
		"hipHostMalloc": &r.HostMalloc, "hipHostFree": &r.HostFree, "hipHostGetDevicePointer": &r.HostGetDevicePointer,
		"hipHostRegister": &r.HostRegister, "hipHostUnregister": &r.HostUnregister,
		"hipMemcpyAsync": &r.MemcpyAsync, "hipMemcpy2DAsync": &r.Memcpy2DAsync,
		"hipMemsetD8Async": &r.MemsetD8Async, "hipMemsetD16Async": &r.MemsetD16Async, "hipMemsetD32Async": &r.MemsetD32Async,
		"hipDeviceCanAccessPeer":    &r.DeviceCanAccessPeer,
		"hipDeviceEnablePeerAccess": &r.DeviceEnablePeerAccess, "hipDeviceDisablePeerAccess": &r.DeviceDisablePeerAccess,

		"hipStreamCreateWithFlags": &r.StreamCreateWithFlags, "hipStreamDestroy": &r.StreamDestroy, "hipStreamQuery": &r.StreamQuery,
		"hipStreamWaitEvent": &r.StreamWaitEvent, "hipStreamAddCallback": &r.StreamAddCallback,
		"hipEventCreateWithFlags": &r.EventCreateWithFlags, "hipEventDestroy": &r.EventDestroy, "hipEventRecord": &r.EventRecord,
		"hipEventQuery": &r.EventQuery, "hipEventElapsedTime": &r.EventElapsedTime,

		"hipModuleLoadData": &r.ModuleLoadData, "hipModuleUnload": &r.ModuleUnload,
		"hipModuleGetFunction": &r.ModuleGetFunction, "hipModuleLaunchKernel": &r.ModuleLaunchKernel,
	}
}

// New binds a library, and calls nothing in it.
func New(lib *dynlib.Library) (*Runtime, error) {
	r := new(Runtime)
	addresses := map[string]*dynlib.Func{"hipGetErrorName": &r.getErrorName}
	for name, f := range r.functions() {
		f.Name, addresses[name] = name, &f.address
	}
	if err := hiprtc.Bind(lib, addresses); err != nil {
		return nil, err
	}
	optional := func(name string) Func { return Func{name, lib.Func(name)} }
	r.getProperties5, r.getProperties6 = optional("hipGetDeviceProperties"), optional("hipGetDevicePropertiesR0600")
	if r.getProperties5.address == 0 && r.getProperties6.address == 0 {
		return nil, errors.New("it has no hipGetDeviceProperties")
	}
	return r, nil
}

// Describe returns a result's name and number.
func (r *Runtime) Describe(result Result) string {
	return fmt.Sprintf("%s (%d)", hiprtc.String(r.getErrorName.Call(dynlib.Int(result))), result)
}

// Version is what hipRuntimeGetVersion gives.
type Version int32

// Major returns the 6 of ROCm 6.3.
func (v Version) Major() int { return int(v / 10_000_000) }

// Minor returns the 3 of ROCm 6.3.
func (v Version) Minor() int { return int(v / 100_000 % 100) }

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major(), v.Minor(), v%100_000) }
