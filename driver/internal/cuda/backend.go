// Package cuda is the back end for NVIDIA's driver. Importing it registers the
// back end as "cuda", and loads nothing.
//
// A device is the GPU's primary context, which the CUDA runtime and the vendor's
// libraries in the same process share. CUDA keeps the current context in the
// thread, and goroutines change threads, so each call locks its thread and sets
// the context first. That costs a tenth of a microsecond; handing calls to a
// worker thread costs over thirty.
package cuda

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/oxicuda-go/oxicuda/driver/internal/cuapi"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func init() {
	hal.Register(hal.Lazy("cuda", func() ([]hal.Adapter, error) {
		return discover(places(runtime.GOOS, os.Getenv(libraryVariable)))
	}), hal.Native)
}

// libraryVariable names the one library to load, in place of a search.
const libraryVariable = "OXICUDA_LIBCUDA"

// places lists where the driver may be, in order. The bare libcuda.so is left
// out: it belongs to the toolkit, and is often the stub.
func places(goos, override string) []string {
	switch {
	case override != "":
		return []string{override}
	case goos == "windows":
		return []string{"nvcuda.dll"}
	case goos == "linux":
		return []string{
			"libcuda.so.1",
			"/usr/lib/wsl/lib/libcuda.so.1",        // WSL2
			"/usr/local/nvidia/lib64/libcuda.so.1", // Kubernetes device plugins
			"/run/opengl-driver/lib/libcuda.so.1",  // NixOS
		}
	default:
		return nil
	}
}

// discover returns the GPUs of the first working driver.
func discover(places []string) ([]hal.Adapter, error) {
	if err := dynlib.Unavailable(); err != nil {
		return nil, &hal.UnavailableError{
			Tried: []string{"no library (" + err.Error() + ")"},
			Cure:  "build for 64-bit Linux or Windows, without the tag nodynlib",
		}
	}
	if len(places) == 0 {
		return nil, &hal.UnavailableError{
			Tried: []string{"no library (NVIDIA has no driver for " + runtime.GOOS + ")"},
			Cure:  "use Linux or Windows",
		}
	}
	failure := &hal.UnavailableError{Cure: "install NVIDIA's driver, or set " + libraryVariable + " to the path of its library"}
	for _, place := range places {
		adapters, err := adaptersAt(place)
		if err == nil {
			return adapters, nil
		}
		cause := err.Error()
		// A driver that loads and then refuses knows best what is wrong.
		if e, ok := errors.AsType[*hal.Error](err); ok && e.Cure != "" {
			cause, failure.Cure = e.Cause, e.Cure
		}
		failure.Tried = append(failure.Tried, fmt.Sprintf("%s (%s)", place, cause))
	}
	return nil, failure
}

func adaptersAt(place string) ([]hal.Adapter, error) {
	api, err := cuapi.Open(place)
	if err != nil {
		return nil, err
	}
	if r := api.Init(); r != cuapi.Success {
		return nil, newError("cuInit", r)
	}
	version, r := api.DriverGetVersion()
	if r != cuapi.Success {
		return nil, newError("cuDriverGetVersion", r)
	}
	count, r := api.DeviceGetCount()
	if r == cuapi.Success && count == 0 {
		r = cuapi.ErrorNoDevice
	}
	if r != cuapi.Success {
		return nil, newError("cuDeviceGetCount", r)
	}
	adapters := make([]hal.Adapter, count)
	for i := range count {
		a := &adapter{api: api, version: int(version), alone: count == 1}
		if r := a.describe(i); r != cuapi.Success {
			return nil, newError(fmt.Sprintf("describing GPU %d", i), r)
		}
		adapters[i] = a
	}
	return adapters, nil
}
