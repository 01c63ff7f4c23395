// Package vk is the part of Vulkan 1.2 that computing needs, as vulkan_core.h
// declares it.
//
// It checks nothing and takes no locks: callers keep Vulkan's rules about what
// may be used from two threads. The calls that a launch makes allocate nothing.
package vk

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
	PhysicalDevice uintptr
	Queue          uintptr
	CommandBuffer  uintptr
	Buffer         uint64
	DeviceMemory   uint64
	Semaphore      uint64
	CommandPool    uint64
	QueryPool      uint64
	ShaderModule   uint64
	PipelineLayout uint64
	PipelineCache  uint64
	Pipeline       uint64
)

// Bool is VkBool32.
type Bool uint32

// Is reports whether b is true.
func (b Bool) Is() bool { return b != 0 }

// Result is VkResult. Failures are negative.
type Result int32

var resultNames = map[Result]string{
	Success:                   "VK_SUCCESS",
	NotReady:                  "VK_NOT_READY",
	Timeout:                   "VK_TIMEOUT",
	Incomplete:                "VK_INCOMPLETE",
	ErrorOutOfHostMemory:      "VK_ERROR_OUT_OF_HOST_MEMORY",
	ErrorOutOfDeviceMemory:    "VK_ERROR_OUT_OF_DEVICE_MEMORY",
	ErrorInitializationFailed: "VK_ERROR_INITIALIZATION_FAILED",
	ErrorDeviceLost:           "VK_ERROR_DEVICE_LOST",
	ErrorMemoryMapFailed:      "VK_ERROR_MEMORY_MAP_FAILED",
	ErrorLayerNotPresent:      "VK_ERROR_LAYER_NOT_PRESENT",
	ErrorExtensionNotPresent:  "VK_ERROR_EXTENSION_NOT_PRESENT",
	ErrorFeatureNotPresent:    "VK_ERROR_FEATURE_NOT_PRESENT",
	ErrorIncompatibleDriver:   "VK_ERROR_INCOMPATIBLE_DRIVER",
	ErrorTooManyObjects:       "VK_ERROR_TOO_MANY_OBJECTS",
	ErrorUnknown:              "VK_ERROR_UNKNOWN",
}

// String returns the result's name in the header.
func (r Result) String() string {
	if name, ok := resultNames[r]; ok {
		return name
	}
	return fmt.Sprintf("VkResult %d", int32(r))
}

// Version is a version of the API, less its patch number.
type Version uint32

// The versions that matter here.
const (
	Version12 Version = 1<<22 | 2<<12
	Version13 Version = 1<<22 | 3<<12
)

// String returns a version such as "1.3".
func (v Version) String() string { return fmt.Sprintf("%d.%d", v>>22&0x7f, v>>12&0x3ff) }

// header starts every structure that can be extended.
type header struct {
	sType uint32
	pNext unsafe.Pointer
}

func tag(sType uint32) header { return header{sType: sType} }

// extend tags the structure that next starts, and chains it after h.
func (h *header) extend(next *header, sType uint32) {
	*next = header{sType, h.pNext}
	h.pNext = unsafe.Pointer(next)
}

// null is a null pointer, and none is no flags or the first of something.
var null, none = c.Int(0), c.Int(0)

func result(f c.Func, args ...c.Arg) Result { return Result(f.Call(args...)) }

// create makes one of the calls that take a parent, a description and an allocator.
func create[H ~uint64 | ~uintptr, Info any](f c.Func, parent uintptr, info *Info) (handle H, r Result) {
	r = result(f, c.Int(parent), c.Ptr(info), null, c.Ptr(&handle))
	return handle, r
}

// enumerate asks for a count and then for that many items, each starting as
// blank, and starts again if there have become more.
func enumerate[T any](blank T, call func(count, items c.Arg) Result) ([]T, Result) {
	for {
		var n uint32
		if r := call(c.Ptr(&n), null); r != Success || n == 0 {
			return nil, r
		}
		items := make([]T, n)
		for i := range items {
			items[i] = blank
		}
		if r := call(c.Ptr(&n), c.Ptr(&items[0])); r != Incomplete {
			return items[:n], r
		}
	}
}

// String returns the text in a C array of characters.
func String(chars []byte) string {
	text, _, _ := bytes.Cut(chars, []byte{0})
	return string(text)
}

func cString(s string) *byte { return &append([]byte(s), 0)[0] }

func cStrings(list []string) (count uint32, first **byte) {
	var pointers []*byte
	for _, s := range list {
		pointers = append(pointers, cString(s))
	}
	return uint32(len(list)), unsafe.SliceData(pointers)
}

// symbols maps the names of entry points to where they are kept.
type symbols map[string]*c.Func

// bind looks each entry point up with one of the GetProcAddr functions. It binds
// all that there are, and fails if that is not all.
func (s symbols) bind(getProcAddr c.Func, parent uintptr) (err error) {
	for name, f := range s {
		if *f = c.Func(getProcAddr.Call(c.Int(parent), c.String(name))); *f == 0 {
			err = errors.New("it has no " + name)
		}
	}
	return err
}
