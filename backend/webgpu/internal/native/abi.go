package native

import (
	"strings"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// The structs and constants of the webgpu.h (webgpu-headers at bac5208) and the
// wgpu.h that wgpu-native 27 is built with. Fields that stay zero have no name.

// handle is a reference to one of the library's objects.
type handle = uintptr

const (
	statusSuccess = 1 // of every kind of status

	errorOutOfMemory = 3

	typeShaderSourceWGSL = 2
	typeInstanceExtras   = 0x30006

	featureTimestampQuery = 3
	featureSubgroup       = 0x30021

	backendsPrimary = 1<<0 | 1<<2 | 1<<3 // Vulkan, Metal and Direct3D 12

	backendD3D12  = 4
	backendMetal  = 5
	backendVulkan = 6

	adapterCPU = 3 // after discrete and integrated GPUs

	bindingUniform         = 2
	bindingStorage         = 3
	bindingReadOnlyStorage = 4

	stageCompute     = 4
	mapModeRead      = 1
	queryTimestamp   = 2
	noQuery          = 1<<32 - 1
	allowSpontaneous = 3
)

type stringView struct {
	data   *byte
	length uintptr
}

func viewOf(s string) stringView { return stringView{unsafe.StringData(s), uintptr(len(s))} }

// String copies the text. The library always gives its length.
func (v stringView) String() string {
	if v.data == nil {
		return ""
	}
	return strings.TrimSpace(string(unsafe.Slice(v.data, v.length)))
}

type chain struct {
	_     uintptr
	sType uint32
}

// header starts each descriptor: its extensions and its label.
type header struct {
	next *chain
	_    stringView
}

// array is a count, and the address of that many elements.
type array[T any] struct {
	count uintptr
	first *T
}

func arrayOf[T any](s []T) array[T] { return array[T]{uintptr(len(s)), unsafe.SliceData(s)} }

type callbackInfo struct {
	_        uintptr
	mode     uint32
	callback dynlib.Func
	userdata uintptr
	_        uintptr
}

type instanceDescriptor struct {
	next *chain
	_    [3]uintptr
}

type instanceExtras struct {
	chain
	backends uint64
	_        [8]uint64
}

type adapterInfo struct {
	_                   uintptr
	_                   [2]stringView
	device, description stringView
	backend, kind       uint32
	vendorID, _         uint32
}

type limits struct {
	_                 uintptr
	_                 [11]uint32
	storageBuffers    uint32
	_                 [2]uint32
	_, bindingSize    uint64
	_                 [3]uint32
	bufferSize        uint64
	_                 [5]uint32
	sharedBytes       uint32
	threads           uint32
	block             [3]uint32
	groupsInDimension uint32
}

type deviceDescriptor struct {
	_        header
	features array[uint32]
	limits   *limits
	_        header // the queue's
	lost     callbackInfo

	_             uintptr
	onError       dynlib.Func
	errorUserdata uintptr
	_             uintptr
}

type bufferDescriptor struct {
	_           header
	usage, size uint64
	_           uint32
}

type shaderSource struct {
	chain
	code stringView
}

type layoutEntry struct {
	_          uintptr
	binding    uint32
	visibility uint64

	_              uintptr
	kind           uint32
	dynamicOffset  uint32
	minBindingSize uint64

	_ [8]uint64 // a sampler, a texture and a storage texture
}

// listDescriptor describes a bind group layout, or a pipeline layout.
type listDescriptor[T any] struct {
	_     header
	items array[T]
}

type pipelineDescriptor struct {
	_      header
	layout handle
	_      uintptr
	module handle
	entry  stringView
	_      [2]uintptr
}

type groupEntry struct {
	_       uintptr
	binding uint32
	buffer  handle
	_, size uint64
	_       [2]handle
}

type groupDescriptor struct {
	_       header
	layout  handle
	entries array[groupEntry]
}

type querySetDescriptor struct {
	_           header
	kind, count uint32
}

type timestampWrites struct {
	set        handle
	begin, end uint32
}

type passDescriptor struct {
	_          header
	timestamps *timestampWrites
}
