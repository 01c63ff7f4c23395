package cuapi

import (
	"bytes"
	"runtime"
	"unsafe"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Init is cuInit.
func (d *Driver) Init() Result {
	return d.init.call(c.Int(0))
}

// DriverGetVersion is cuDriverGetVersion.
func (d *Driver) DriverGetVersion() (version int32, r Result) {
	r = d.driverGetVersion.call(c.Ptr(&version))
	return version, r
}

// DeviceGetCount is cuDeviceGetCount.
func (d *Driver) DeviceGetCount() (count int32, r Result) {
	r = d.deviceGetCount.call(c.Ptr(&count))
	return count, r
}

// DeviceGet is cuDeviceGet.
func (d *Driver) DeviceGet(ordinal int32) (dev Device, r Result) {
	r = d.deviceGet.call(c.Ptr(&dev), c.Int(ordinal))
	return dev, r
}

// DeviceGetName is cuDeviceGetName.
func (d *Driver) DeviceGetName(dev Device) (string, Result) {
	name := make([]byte, 256)
	r := d.deviceGetName.call(c.Ptr(&name[0]), c.Int(len(name)), c.Int(dev))
	return goString(name), r
}

// DeviceGetAttribute is cuDeviceGetAttribute.
func (d *Driver) DeviceGetAttribute(a DeviceAttribute, dev Device) (value int32, r Result) {
	r = d.deviceGetAttribute.call(c.Ptr(&value), c.Int(a), c.Int(dev))
	return value, r
}

// DeviceTotalMem is cuDeviceTotalMem_v2.
func (d *Driver) DeviceTotalMem(dev Device) (size uint64, r Result) {
	r = d.deviceTotalMem.call(c.Ptr(&size), c.Int(dev))
	return size, r
}

// DevicePrimaryCtxRetain is cuDevicePrimaryCtxRetain.
func (d *Driver) DevicePrimaryCtxRetain(dev Device) (ctx Context, r Result) {
	r = d.primaryCtxRetain.call(c.Ptr(&ctx), c.Int(dev))
	return ctx, r
}

// DevicePrimaryCtxRelease is cuDevicePrimaryCtxRelease_v2.
func (d *Driver) DevicePrimaryCtxRelease(dev Device) Result {
	return d.primaryCtxRelease.call(c.Int(dev))
}

// CtxSetCurrent is cuCtxSetCurrent.
func (d *Driver) CtxSetCurrent(ctx Context) Result {
	return d.ctxSetCurrent.call(c.Int(ctx))
}

// MemAlloc is cuMemAlloc_v2.
func (d *Driver) MemAlloc(size int) (p DevicePtr, r Result) {
	r = d.memAlloc.call(c.Ptr(&p), c.Int(size))
	return p, r
}

// MemFree is cuMemFree_v2.
func (d *Driver) MemFree(p DevicePtr) Result {
	return d.memFree.call(c.Int(p))
}

// MemHostAlloc is cuMemHostAlloc. The memory is pinned, and outside Go's heap.
func (d *Driver) MemHostAlloc(size int, flags uint32) ([]byte, Result) {
	var p *byte
	if r := d.memHostAlloc.call(c.Ptr(&p), c.Int(size), c.Int(flags)); r != Success {
		return nil, r
	}
	return unsafe.Slice(p, size), Success
}

// MemFreeHost is cuMemFreeHost.
func (d *Driver) MemFreeHost(pinned []byte) Result {
	return d.memFreeHost.call(c.Ptr(&pinned[0]))
}

// MemcpyHtoDAsync is cuMemcpyHtoDAsync_v2.
func (d *Driver) MemcpyHtoDAsync(dst DevicePtr, pinned []byte, s Stream) Result {
	return d.memcpyHtoDAsync.call(c.Int(dst), c.Ptr(&pinned[0]), c.Int(len(pinned)), c.Int(s))
}

// MemcpyDtoHAsync is cuMemcpyDtoHAsync_v2.
func (d *Driver) MemcpyDtoHAsync(pinned []byte, src DevicePtr, s Stream) Result {
	return d.memcpyDtoHAsync.call(c.Ptr(&pinned[0]), c.Int(src), c.Int(len(pinned)), c.Int(s))
}

// MemcpyDtoDAsync is cuMemcpyDtoDAsync_v2.
func (d *Driver) MemcpyDtoDAsync(dst, src DevicePtr, size int, s Stream) Result {
	return d.memcpyDtoDAsync.call(c.Int(dst), c.Int(src), c.Int(size), c.Int(s))
}

// MemsetD8Async is cuMemsetD8Async.
func (d *Driver) MemsetD8Async(dst DevicePtr, value byte, size int, s Stream) Result {
	return d.memsetD8Async.call(c.Int(dst), c.Int(value), c.Int(size), c.Int(s))
}

// StreamCreate is cuStreamCreate.
func (d *Driver) StreamCreate(flags uint32) (s Stream, r Result) {
	r = d.streamCreate.call(c.Ptr(&s), c.Int(flags))
	return s, r
}

// StreamDestroy is cuStreamDestroy_v2.
func (d *Driver) StreamDestroy(s Stream) Result {
	return d.streamDestroy.call(c.Int(s))
}

// StreamWaitEvent is cuStreamWaitEvent.
func (d *Driver) StreamWaitEvent(s Stream, e Event, flags uint32) Result {
	return d.streamWaitEvent.call(c.Int(s), c.Int(e), c.Int(flags))
}

// EventCreate is cuEventCreate.
func (d *Driver) EventCreate(flags uint32) (e Event, r Result) {
	r = d.eventCreate.call(c.Ptr(&e), c.Int(flags))
	return e, r
}

// EventDestroy is cuEventDestroy_v2.
func (d *Driver) EventDestroy(e Event) Result {
	return d.eventDestroy.call(c.Int(e))
}

// EventRecord is cuEventRecord.
func (d *Driver) EventRecord(e Event, s Stream) Result {
	return d.eventRecord.call(c.Int(e), c.Int(s))
}

// EventQuery is cuEventQuery.
func (d *Driver) EventQuery(e Event) Result {
	return d.eventQuery.call(c.Int(e))
}

// EventElapsedTime is cuEventElapsedTime.
func (d *Driver) EventElapsedTime(start, end Event) (ms float32, r Result) {
	r = d.eventElapsedTime.call(c.Ptr(&ms), c.Int(start), c.Int(end))
	return ms, r
}

// ModuleLoadDataEx is cuModuleLoadDataEx, asked for the compiler's error log.
// An image that is text must end in a NUL.
func (d *Driver) ModuleLoadDataEx(image []byte) (m Module, log string, r Result) {
	buf := make([]byte, 16<<10)
	options := [...]JITOption{JITErrorLogBuffer, JITErrorLogBufferSizeBytes}
	values := struct {
		log  *byte
		size uintptr
	}{&buf[0], uintptr(len(buf))}
	r = d.moduleLoadDataEx.call(c.Ptr(&m), c.Ptr(&image[0]), c.Int(len(options)), c.Ptr(&options), c.Ptr(&values))
	return m, goString(buf), r
}

// ModuleUnload is cuModuleUnload.
func (d *Driver) ModuleUnload(m Module) Result {
	return d.moduleUnload.call(c.Int(m))
}

// ModuleGetFunction is cuModuleGetFunction.
func (d *Driver) ModuleGetFunction(m Module, name string) (f Function, r Result) {
	r = d.moduleGetFunction.call(c.Ptr(&f), c.Int(m), c.String(name))
	return f, r
}

// FuncGetAttribute is cuFuncGetAttribute.
func (d *Driver) FuncGetAttribute(a FuncAttribute, f Function) (value int32, r Result) {
	r = d.funcGetAttribute.call(c.Ptr(&value), c.Int(a), c.Int(f))
	return value, r
}

// FuncSetAttribute is cuFuncSetAttribute.
func (d *Driver) FuncSetAttribute(f Function, a FuncAttribute, value int32) Result {
	return d.funcSetAttribute.call(c.Int(f), c.Int(a), c.Int(value))
}

// FuncGetParamInfo is cuFuncGetParamInfo, from CUDA 12.4.
func (d *Driver) FuncGetParamInfo(f Function, index int) (offset, size uint64, r Result) {
	r = d.funcGetParamInfo.call(c.Int(f), c.Int(index), c.Ptr(&offset), c.Ptr(&size))
	return offset, size, r
}

// LaunchArgs is room for the arguments of [Driver.LaunchKernel].
type LaunchArgs [11]uintptr

// LaunchKernel is cuLaunchKernel. It copies the values that params point to.
// Every driver has it. Room and params are on the heap.
func (d *Driver) LaunchKernel(room *LaunchArgs, f Function, grid, block *[3]int, shared int, s Stream, params []unsafe.Pointer) Result {
	room[0] = uintptr(f)
	room[1], room[2], room[3] = uintptr(grid[0]), uintptr(grid[1]), uintptr(grid[2])
	room[4], room[5], room[6] = uintptr(block[0]), uintptr(block[1]), uintptr(block[2])
	room[7], room[8], room[9] = uintptr(shared), uintptr(s), uintptr(unsafe.Pointer(unsafe.SliceData(params)))
	r := Result(c.Func(d.launchKernel).CallWords(room[:]))
	runtime.KeepAlive(params)
	return r
}

// LaunchKernelEx is cuLaunchKernelEx, from CUDA 11.6.
func (d *Driver) LaunchKernelEx(config *LaunchConfig, f Function, params []unsafe.Pointer) Result {
	return d.launchKernelEx.call(c.Ptr(config), c.Int(f), c.Ptr(unsafe.SliceData(params)), c.Int(0))
}

// LaunchHostFunc is cuLaunchHostFunc.
func (d *Driver) LaunchHostFunc(s Stream, f c.Func, arg uintptr) Result {
	return d.launchHostFunc.call(c.Int(s), c.Int(f), c.Int(arg))
}

// TensorMapEncodeTiled is cuTensorMapEncodeTiled, from CUDA 12.0.
func (d *Driver) TensorMapEncodeTiled(m *TensorMap, t *TiledTensor) Result {
	return d.tensorMapEncodeTiled.call(c.Ptr(m), c.Int(t.Type), c.Int(t.Rank), c.Int(t.Address),
		c.Ptr(&t.Dims), c.Ptr(&t.Strides), c.Ptr(&t.Box), c.Ptr(&t.ElementStrides),
		c.Int(t.Interleave), c.Int(t.Swizzle), c.Int(t.L2Promotion), c.Int(t.OOBFill))
}

func goString(buf []byte) string {
	text, _, _ := bytes.Cut(buf, []byte{0})
	return string(text)
}
