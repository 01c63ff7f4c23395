// Package ze is the part of Level Zero that computing needs.
//
// It checks nothing and takes no locks: callers keep Level Zero's rules about what
// may be used from two threads. The calls that a launch makes allocate nothing.
package ze

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Each handle is the one of that name in the header.
//
//nolint:revive // one comment serves them all
type (
	Driver      uintptr
	Device      uintptr
	Context     uintptr
	EventPool   uintptr
	Event       uintptr
	Module      uintptr
	PhysicalMem uintptr
	Kernel      uintptr
)

// Address is a place in unified shared memory, the same for the host and every device.
type Address uintptr

// Advice is ze_memory_advice_t.
type Advice uint32

// Version is a version of the API or of SPIR-V.
type Version uint32

// MakeVersion is ZE_MAKE_VERSION.
func MakeVersion(major, minor uint16) Version { return Version(major)<<16 | Version(minor) }

// String returns a version such as "1.3".
func (v Version) String() string { return fmt.Sprintf("%d.%d", v>>16, v&0xffff) }

// Result is ze_result_t.
type Result uint32

var resultNames = map[Result]string{
	ResultNotReady:                       "ZE_RESULT_NOT_READY",
	ResultErrorDeviceLost:                "ZE_RESULT_ERROR_DEVICE_LOST",
	ResultErrorOutOfHostMemory:           "ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY",
	ResultErrorOutOfDeviceMemory:         "ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY",
	ResultErrorModuleBuildFailure:        "ZE_RESULT_ERROR_MODULE_BUILD_FAILURE",
	ResultErrorDeviceRequiresReset:       "ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET",
	ResultErrorInsufficientPermissions:   "ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS",
	ResultErrorDependencyUnavailable:     "ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE",
	ResultErrorUninitialized:             "ZE_RESULT_ERROR_UNINITIALIZED",
	ResultErrorUnsupportedVersion:        "ZE_RESULT_ERROR_UNSUPPORTED_VERSION",
	ResultErrorUnsupportedFeature:        "ZE_RESULT_ERROR_UNSUPPORTED_FEATURE",
	ResultErrorInvalidArgument:           "ZE_RESULT_ERROR_INVALID_ARGUMENT",
	ResultErrorUnsupportedSize:           "ZE_RESULT_ERROR_UNSUPPORTED_SIZE",
	ResultErrorInvalidGroupSizeDimension: "ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION",
	ResultErrorUnknown:                   "ZE_RESULT_ERROR_UNKNOWN",
}

// Error is a call that did not succeed.
type Error struct {
	Call   string
	Result Result
}

// Error names the call and its result.
func (e *Error) Error() string {
	name, ok := resultNames[e.Result]
	if !ok {
		name = "ze_result_t"
	}
	return fmt.Sprintf("%s: %s (%#x)", e.Call, name, uint32(e.Result))
}

// proc is an entry point.
type proc struct {
	name string
	f    c.Func
}

func (p *proc) call(args ...c.Arg) error { return p.check(Result(p.f.Call(args...))) }

// ask is call for a question, to which "not ready" is no.
func (p *proc) ask(args ...c.Arg) (bool, error) {
	r := Result(p.f.Call(args...))
	if r == ResultNotReady {
		return false, nil
	}
	return r == ResultSuccess, p.check(r)
}

func (p *proc) check(r Result) error {
	if r == ResultSuccess {
		return nil
	}
	return &Error{p.name, r}
}

// API is a loader's entry points.
type API struct {
	init, driverGet, driverVersion, driverProperties, driverExtensions            proc
	deviceGet, subDevices, deviceStatus, canAccessPeer                            proc
	properties, computeProperties, moduleProperties, groups, memories, access     proc
	contextCreate, contextDestroy                                                 proc
	allocDevice, allocHost, allocShared, makeResident, free, allocation, extent   proc
	pageSize, reserve, unreserve, physicalCreate, physicalDestroy, mapTo, unmap   proc
	poolCreate, poolDestroy, eventCreate, eventDestroy, eventStatus, eventReset   proc
	moduleCreate, moduleDestroy, logString, logDestroy                            proc
	kernelCreate, kernelDestroy, setGroupSize, setArgument                        proc
	listCreate, listDestroy                                                       proc
	launch, copy, copyRegion, fill, prefetch, advise, barrier, waitFor, timestamp proc

	synchronize proc // old loaders lack it; the rest date from version 1.0
}

func (a *API) procs() map[string]*proc {
	return map[string]*proc{
		"zeInit":                         &a.init,
		"zeDriverGet":                    &a.driverGet,
		"zeDriverGetApiVersion":          &a.driverVersion,
		"zeDriverGetProperties":          &a.driverProperties,
		"zeDriverGetExtensionProperties": &a.driverExtensions,

		"zeDeviceGet":                            &a.deviceGet,
		"zeDeviceGetSubDevices":                  &a.subDevices,
		"zeDeviceGetStatus":                      &a.deviceStatus,
		"zeDeviceCanAccessPeer":                  &a.canAccessPeer,
		"zeDeviceGetProperties":                  &a.properties,
		"zeDeviceGetComputeProperties":           &a.computeProperties,
		"zeDeviceGetModuleProperties":            &a.moduleProperties,
		"zeDeviceGetCommandQueueGroupProperties": &a.groups,
		"zeDeviceGetMemoryProperties":            &a.memories,
		"zeDeviceGetMemoryAccessProperties":      &a.access,

		"zeContextCreate":             &a.contextCreate,
		"zeContextDestroy":            &a.contextDestroy,
		"zeContextMakeMemoryResident": &a.makeResident,
		"zeMemAllocDevice":            &a.allocDevice,
		"zeMemAllocHost":              &a.allocHost,
		"zeMemAllocShared":            &a.allocShared,
		"zeMemFree":                   &a.free,
		"zeMemGetAllocProperties":     &a.allocation,
		"zeMemGetAddressRange":        &a.extent,

		"zeVirtualMemQueryPageSize": &a.pageSize,
		"zeVirtualMemReserve":       &a.reserve,
		"zeVirtualMemFree":          &a.unreserve,
		"zeVirtualMemMap":           &a.mapTo,
		"zeVirtualMemUnmap":         &a.unmap,
		"zePhysicalMemCreate":       &a.physicalCreate,
		"zePhysicalMemDestroy":      &a.physicalDestroy,

		"zeEventPoolCreate":  &a.poolCreate,
		"zeEventPoolDestroy": &a.poolDestroy,
		"zeEventCreate":      &a.eventCreate,
		"zeEventDestroy":     &a.eventDestroy,
		"zeEventQueryStatus": &a.eventStatus,
		"zeEventHostReset":   &a.eventReset,

		"zeModuleCreate":            &a.moduleCreate,
		"zeModuleDestroy":           &a.moduleDestroy,
		"zeModuleBuildLogGetString": &a.logString,
		"zeModuleBuildLogDestroy":   &a.logDestroy,
		"zeKernelCreate":            &a.kernelCreate,
		"zeKernelDestroy":           &a.kernelDestroy,
		"zeKernelSetGroupSize":      &a.setGroupSize,
		"zeKernelSetArgumentValue":  &a.setArgument,

		"zeCommandListCreateImmediate":            &a.listCreate,
		"zeCommandListDestroy":                    &a.listDestroy,
		"zeCommandListAppendLaunchKernel":         &a.launch,
		"zeCommandListAppendMemoryCopy":           &a.copy,
		"zeCommandListAppendMemoryCopyRegion":     &a.copyRegion,
		"zeCommandListAppendMemoryFill":           &a.fill,
		"zeCommandListAppendMemoryPrefetch":       &a.prefetch,
		"zeCommandListAppendMemAdvise":            &a.advise,
		"zeCommandListAppendBarrier":              &a.barrier,
		"zeCommandListAppendWaitOnEvents":         &a.waitFor,
		"zeCommandListAppendWriteGlobalTimestamp": &a.timestamp,
	}
}

// Open loads Level Zero's loader, given its path or a name to search for.
func Open(place string) (*API, error) {
	library, err := c.Open(place)
	if err != nil {
		return nil, err
	}
	const synchronize = "zeCommandListHostSynchronize"
	a := &API{synchronize: proc{synchronize, library.Func(synchronize)}}
	for name, p := range a.procs() {
		if *p = (proc{name, library.Func(name)}); p.f == 0 {
			return nil, errors.New("it has no " + name)
		}
	}
	return a, nil
}

// base starts every structure that can be extended.
type base struct {
	stype uint32
	pNext unsafe.Pointer
}

func tag(stype uint32) base { return base{stype: stype} }

// extend tags the structure that next starts, and chains it after b.
func (b *base) extend(next *base, stype uint32) {
	*next = base{stype, b.pNext}
	b.pNext = unsafe.Pointer(next)
}

// null is a null pointer or handle, and none a count of zero.
var null, none = c.Int(0), c.Int(0)

// create makes a call whose last argument receives a handle.
func create[H ~uintptr](p *proc, args ...c.Arg) (H, error) {
	handle := new(H)
	err := p.call(append(args, c.Ptr(handle))...)
	return *handle, err
}

// enumerate asks for a count and then for that many items, each starting as blank.
func enumerate[T any](p *proc, blank T, args ...c.Arg) ([]T, error) {
	var n uint32
	if err := p.call(append(args, c.Ptr(&n), null)...); err != nil || n == 0 {
		return nil, err
	}
	items := make([]T, n)
	for i := range items {
		items[i] = blank
	}
	err := p.call(append(args, c.Ptr(&n), c.Ptr(&items[0]))...)
	return items[:n], err
}

func goString(chars []byte) string {
	text, _, _ := bytes.Cut(chars, []byte{0})
	return string(text)
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }
