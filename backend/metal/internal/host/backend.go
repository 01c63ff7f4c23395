// Package host implements package hal on Metal.
//
// Enqueuing calls nothing foreign: it adds commands to a batch in Go's memory. Each
// queue has one goroutine that turns batches into command buffers, and another that
// sleeps until those finish (see queue). Kernels reach buffers by address.
package host

import (
	"cmp"
	"os"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/internal/platform"
	"github.com/oxicuda-go/oxicuda/backend/metal/internal/mtl"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	libraryVariable = "OXICUDA_LIBMETAL"
	framework       = "/System/Library/Frameworks/Metal.framework/Metal"
)

// New returns the back end, which loads Metal when first asked for its adapters.
func New() hal.Backend { return hal.Lazy("metal", discover) }

var loaded = sync.OnceValue(func() error { return load(os.Getenv(libraryVariable)) })

// load loads Apple's framework, or else a library that stands in for it, on any system.
func load(override string) error {
	if err := platform.Check("Metal", "darwin"); err != nil && (override == "" || dynlib.Unavailable() != nil) {
		return err
	}
	path, cure := framework, updateSystem
	if override != "" {
		path, cure = override, "correct or unset "+libraryVariable
	}
	if err := mtl.Load(path); err != nil {
		return &hal.UnavailableError{Tried: []string{path + " (" + err.Error() + ")"}, Cure: cure}
	}
	return nil
}

func discover() (adapters []hal.Adapter, err error) {
	if err := loaded(); err != nil {
		return nil, err
	}
	mtl.Pool(func() {
		for _, gpu := range mtl.Devices() {
			adapters = append(adapters, newAdapter(gpu))
		}
	})
	if len(adapters) == 0 {
		return nil, &hal.UnavailableError{Tried: []string{"Metal (it sees no GPU)"}, Cure: "run outside any sandbox or virtual machine"}
	}
	slices.SortStableFunc(adapters, func(a, b hal.Adapter) int { return cmp.Compare(a.(*adapter).rank(), b.(*adapter).rank()) })
	return adapters, nil
}
