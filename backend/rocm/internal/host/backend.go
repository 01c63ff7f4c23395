// Package host implements package hal on HIP.
//
// A kernel is printed as HIP source (package cxx), compiled by hiprtc, and loaded
// as a module. Queues are streams, and events are events.
package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/internal/platform"
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// softwareMark is exported by a stand-in for HIP's runtime that computes on the CPU.
const softwareMark = "oxicudaComputesOnCPU"

// New returns the back end, which loads HIP when first asked for its adapters.
func New() hal.Backend {
	return hal.Lazy("rocm", func() ([]hal.Adapter, error) {
		if err := platform.Check("ROCm", "linux", "windows/amd64"); err != nil {
			return nil, err
		}
		return discover(search{runtime.GOOS, os.Getenv})
	})
}

// system is a working HIP runtime.
type system struct {
	api      *hip.Runtime
	version  hip.Version
	gpus     int
	software bool
	compiler func() (*compiler, error) // loaded when a device is first opened, as it holds all of LLVM
}

// discover returns the GPUs of the first runtime that loads. It tries no other,
// since two releases of ROCm cannot share a process.
func discover(s search) ([]hal.Adapter, error) {
	failure := &hal.UnavailableError{Cure: "install ROCm 5 or later, or set " + runtimeVariable + " to the path of HIP's runtime"}
	for _, place := range s.runtimes() {
		lib, err := dynlib.Open(place)
		if err == nil {
			var adapters []hal.Adapter
			if adapters, err = adaptersOf(lib, place, s); err == nil {
				return adapters, nil
			}
		}
		cause := err.Error()
		if e, ok := errors.AsType[*hal.Error](err); ok {
			cause, failure.Cure = e.Cause, cmp.Or(e.Cure, failure.Cure)
		}
		failure.Tried = append(failure.Tried, fmt.Sprintf("%s (%s)", place, cause))
		if lib != nil {
			break
		}
	}
	return nil, failure
}

func adaptersOf(lib *dynlib.Library, place string, s search) ([]hal.Adapter, error) {
	api, err := hip.New(lib)
	if err != nil {
		return nil, err
	}
	sys := &system{api: api, software: lib.Func(softwareMark) != 0}
	var count int32
	if r := api.Init.Call(dynlib.Int(0)); r != hip.Success {
		return nil, sys.newError(api.Init.Name, r)
	}
	if r := api.RuntimeGetVersion.Call(dynlib.Ptr(&sys.version)); r != hip.Success {
		return nil, sys.newError(api.RuntimeGetVersion.Name, r)
	}
	if sys.version.Major() < 5 {
		return nil, fmt.Errorf("it is HIP %v", sys.version)
	}
	if r := api.GetDeviceCount.Call(dynlib.Ptr(&count)); r != hip.Success || count == 0 {
		return nil, sys.newError(api.GetDeviceCount.Name, cmp.Or(r, hip.ErrorNoDevice))
	}
	sys.gpus = int(count)
	sys.compiler = sync.OnceValues(func() (*compiler, error) { return loadCompiler(s, place, sys.version) })

	adapters := make([]hal.Adapter, count)
	for i := range adapters {
		p, r := api.Properties(i)
		if r != hip.Success {
			return nil, sys.newError("hipGetDeviceProperties", r)
		}
		adapters[i] = newAdapter(sys, i, &p)
	}
	return adapters, nil
}
