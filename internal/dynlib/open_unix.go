//go:build (linux || darwin) && (amd64 || arm64) && !android && !ios && !nodynlib

package dynlib

import (
	"errors"
	"runtime"
	"strings"

	"github.com/ebitengine/purego"
)

func open(name string) (uintptr, error) {
	// The loader keeps the reason for a failure on the thread that met it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(name, purego.RTLD_LAZY|purego.RTLD_LOCAL)
	if err != nil {
		reason := strings.TrimPrefix(err.Error(), name+": ")
		return 0, errors.New(strings.TrimPrefix(reason, "cannot open shared object file: "))
	}
	return handle, nil
}

func lookup(handle uintptr, name string) uintptr {
	addr, err := purego.Dlsym(handle, name)
	if err != nil {
		return 0
	}
	return addr
}
