// Package host implements package hal on Vulkan.
//
// Kernels reach buffers by device address, so there are no descriptors: a launch
// is a barrier, a pipeline, push constants and a dispatch. Memory is cut from
// large blocks (see heap). Each hal queue gathers its work into command buffers
// and counts them on a timeline semaphore (see queue).
package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	libraryVariable  = "OXICUDA_LIBVULKAN"
	validateVariable = "OXICUDA_VULKAN_VALIDATE"
)

// New returns the back end, which loads Vulkan when first asked for its adapters.
func New() hal.Backend {
	return hal.Lazy("vulkan", func() ([]hal.Adapter, error) {
		return discover(places(runtime.GOOS, os.Getenv(libraryVariable)), validating())
	})
}

func validating() bool {
	value := os.Getenv(validateVariable)
	return value != "" && value != "0"
}

// places lists where the loader may be, in order.
func places(goos, override string) []string {
	switch {
	case override != "":
		return []string{override}
	case goos == "windows":
		return []string{"vulkan-1.dll"}
	case goos == "darwin":
		// A bare name would be looked for in the working directory too.
		return []string{
			"/usr/local/lib/libvulkan.1.dylib",    // the Vulkan SDK
			"/opt/homebrew/lib/libvulkan.1.dylib", // Homebrew
			"/usr/local/lib/libMoltenVK.dylib",    // a driver that needs no loader
			"/opt/homebrew/lib/libMoltenVK.dylib",
		}
	default:
		return []string{"libvulkan.so.1", "libvulkan.so"}
	}
}

// discover returns the devices of the first working loader.
func discover(places []string, validate bool) ([]hal.Adapter, error) {
	if err := dynlib.Unavailable(); err != nil {
		return nil, &hal.UnavailableError{
			Tried: []string{"no library (" + err.Error() + ")"},
			Cure:  "build for 64-bit Linux, Windows or macOS, without the tag nodynlib",
		}
	}
	failure := &hal.UnavailableError{Cure: "install Vulkan's loader and the GPU's driver, or set " + libraryVariable + " to the path of the loader"}
	for _, place := range places {
		adapters, err := adaptersAt(place, validate)
		if err == nil {
			return adapters, nil
		}
		cause := err.Error()
		if e, ok := errors.AsType[*hal.Error](err); ok {
			cause, failure.Cure = e.Cause, cmp.Or(e.Cure, failure.Cure)
		}
		failure.Tried = append(failure.Tried, fmt.Sprintf("%s (%s)", place, cause))
	}
	return nil, failure
}

func adaptersAt(place string, validate bool) ([]hal.Adapter, error) {
	loader, err := vk.Open(place)
	if err != nil {
		return nil, err
	}
	instance, r := loader.NewInstance(validate)
	if r != vk.Success {
		return nil, newError("vkCreateInstance", r)
	}
	handles, r := instance.PhysicalDevices()
	if r != vk.Success {
		return nil, newError("vkEnumeratePhysicalDevices", r)
	}
	if len(handles) == 0 {
		return nil, &hal.Error{Kind: hal.ErrNoDevice, Cause: "no driver sees a device", Cure: installDriver}
	}
	adapters := make([]hal.Adapter, len(handles))
	for i, handle := range handles {
		desc, r := instance.Describe(handle)
		if r != vk.Success {
			return nil, newError(fmt.Sprintf("describing device %d", i), r)
		}
		adapters[i] = newAdapter(instance, desc)
	}
	slices.SortStableFunc(adapters, func(a, b hal.Adapter) int { return a.(*adapter).rank() - b.(*adapter).rank() })
	return adapters, nil
}
