//go:build linux && (amd64 || arm64) && !android && !nodynlib

package native

import (
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
)

func open(path string, global bool) (uintptr, error) {
	runtime.LockOSThread() // the loader keeps the reason for a failure on the thread that met it
	defer runtime.UnlockOSThread()
	if global {
		return purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_GLOBAL)
	}
	return purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
}

func unload(library uintptr) error { return purego.Dlclose(library) }

func lookup(library uintptr, name string) uintptr {
	address, _ := purego.Dlsym(library, name) // zero says that it is missing
	return address
}

func call(f uintptr, args []uintptr) uintptr {
	result, _, _ := purego.SyscallN(f, args...)
	return result
}

// action is the kernel's struct sigaction, whose first word is the handler.
type action [4]uintptr

func sigaction(signal int, set, get *action) {
	const maskBytes = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(get)), maskBytes, 0, 0)
}

var keeping sync.Mutex

// KeepingSignals calls f, and then puts back the signal handlers that it replaced.
//
// MPI and the libraries under it catch SIGSEGV, SIGINT and others. Their handlers would turn a
// nil dereference into a crash, hide signals from os/signal, and overflow a goroutine's stack.
func KeepingSignals(f func()) {
	keeping.Lock()
	defer keeping.Unlock()
	var saved [32]action // the real-time signals are the C library's
	for signal := 1; signal < len(saved); signal++ {
		sigaction(signal, nil, &saved[signal])
	}
	f()
	for signal := 1; signal < len(saved); signal++ {
		var now action
		if sigaction(signal, nil, &now); now != saved[signal] {
			sigaction(signal, &saved[signal], nil)
		}
	}
}
