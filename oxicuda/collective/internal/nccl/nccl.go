// Package nccl binds NVIDIA's collective communication library, from version 2.27.
//
// Earlier ones keep an unfinished call's state in the calling thread, which goroutines share and
// may end. Some also block while they connect, even in the non-blocking mode.
package nccl

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/native"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Functions is all that is called.
var Functions = []string{
	"ncclGetVersion", "ncclGetErrorString", "ncclGetLastError", "ncclGetUniqueId",
	"ncclCommInitRankConfig", "ncclCommGetAsyncError", "ncclCommFinalize", "ncclCommDestroy", "ncclCommAbort",
	"ncclGroupStart", "ncclGroupEnd", "ncclAllReduce", "ncclReduce", "ncclReduceScatter", "ncclAllGather", "ncclBroadcast",
	"ncclSend", "ncclRecv",
}

// Values of ncclResult_t.
const (
	InvalidArgument = 4
	InvalidUsage    = 5
	InProgress      = 7
)

// Values of ncclRedOp_t.
const (
	Sum = iota
	Prod
	Max
	Min
	Avg
)

// Types has the values of ncclDataType_t.
var Types = map[nd.Type]uintptr{
	nd.Int8: 0, nd.Uint8: 1, nd.Int32: 2, nd.Uint32: 3, nd.Int64: 4, nd.Uint64: 5, nd.Float16: 6, nd.Float32: 7, nd.Float64: 8, nd.BFloat16: 9,
}

// ID is ncclUniqueId.
type ID [128]byte

// Config is the start of ncclConfig_t. NCCL gives the fields past its size their defaults.
type Config struct {
	Size                                       uint64
	Magic, Version                             uint32
	Blocking, CGAClusterSize, MinCTAs, MaxCTAs int32
	NetName                                    uintptr
	SplitShare, TrafficClass                   int32
}

// What goes in a Config.
const (
	Oldest    = 22700
	Magic     = 0xcafebeef
	Undefined = math.MinInt32
)

// Library is a loaded NCCL.
type Library struct{ *native.Library }

// Load finds the library.
func Load() (*Library, error) {
	const name = "libnccl.so.2"
	places := []string{name, filepath.Join(cmp.Or(os.Getenv("CUDA_HOME"), "/usr/local/cuda"), "lib64", name), "libnccl.so"}
	found, err := native.Search{Name: "NCCL", Variable: "OXICUDA_LIBNCCL", Places: places, Functions: Functions}.Load()
	if err != nil {
		return nil, err
	}
	l := &Library{found}
	var version int32
	if err := l.Do("ncclGetVersion", uintptr(unsafe.Pointer(&version))); err != nil {
		return nil, err
	}
	if version < Oldest {
		return nil, nd.Unsupported("%s is NCCL %d.%d, and 2.27 is needed; name a newer one in OXICUDA_LIBNCCL", l.Path, version/10000, version/100%100)
	}
	return l, nil
}

// Error is a failure that NCCL reported.
type Error struct {
	Code int32
	text string
}

func (e *Error) Error() string { return e.text }

// Do calls a function that returns an ncclResult_t. Work that is still in progress is no error.
//
//go:uintptrescapes
func (l *Library) Do(function string, args ...uintptr) error {
	return l.explain(function, int32(l.Call(function, args...)))
}

func (l *Library) explain(what string, code int32) error {
	if code == 0 || code == InProgress {
		return nil
	}
	text := fmt.Sprintf("%s failed: %s", what, native.String(l.Call("ncclGetErrorString", uintptr(code))))
	if last := native.String(l.Call("ncclGetLastError", 0)); last != "" {
		text += ": " + last
	}
	return &Error{code, text}
}

// NewID makes an ID, and has this process listen for the ranks that will use it.
func (l *Library) NewID() (ID, error) {
	var id ID
	if err := l.Do("ncclGetUniqueId", uintptr(unsafe.Pointer(&id))); err != nil {
		return ID{}, err
	}
	return id, nil
}

// Init begins to make a communicator, whose calls do not block, on the thread's device.
// It may return one to abort, even with an error.
func (l *Library) Init(id ID, rank, size int) (comm uintptr, err error) {
	type arguments struct {
		comm   uintptr
		id     [unsafe.Sizeof(id) / unsafe.Sizeof(comm)]uintptr
		config Config
	}
	a := &arguments{config: Config{
		Size: uint64(unsafe.Sizeof(Config{})), Magic: Magic, Version: Oldest,
		CGAClusterSize: Undefined, MinCTAs: Undefined, MaxCTAs: Undefined, SplitShare: Undefined, TrafficClass: Undefined,
	}}
	*(*ID)(unsafe.Pointer(&a.id)) = id
	var pinned runtime.Pinner
	pinned.Pin(a)
	defer pinned.Unpin()
	args := []uintptr{uintptr(unsafe.Pointer(&a.comm)), uintptr(size), uintptr(rank), uintptr(unsafe.Pointer(&a.config))}
	err = l.Do("ncclCommInitRankConfig", native.WithStruct(args, 2, a.id[:])...)
	return a.comm, err
}

// Busy reports whether a communicator's last call is still in progress, or how it has failed.
func (l *Library) Busy(comm uintptr) (bool, error) {
	var state int32
	if err := l.Do("ncclCommGetAsyncError", comm, uintptr(unsafe.Pointer(&state))); err != nil {
		return false, err
	}
	return state == InProgress, l.explain("NCCL", state)
}
