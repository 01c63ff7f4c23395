// Package platform says whether this build can reach a vendor's driver at all.
package platform

import (
	"runtime"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// Check returns nil if this build can load libraries, and is for one of the systems
// where the API exists. Each is a GOOS, or a GOOS/GOARCH. Otherwise the error is
// a *hal.UnavailableError that matches backend.ErrUnsupportedPlatform, for a back
// end's Adapters to return.
//
//	platform.Check("Level Zero", "linux/amd64", "windows/amd64")
func Check(api string, systems ...string) error {
	const here = runtime.GOOS + "/" + runtime.GOARCH
	supported := strings.Join(systems, " or ")
	if !slices.Contains(systems, runtime.GOOS) && !slices.Contains(systems, here) {
		return unsupported(api+" does not run on "+here, "use another back end here, or build for "+supported)
	}
	if err := dynlib.Unavailable(); err != nil {
		return unsupported(err.Error(), "build for 64-bit "+supported+", without the tag nodynlib")
	}
	return nil
}

func unsupported(cause, cure string) error {
	return &hal.UnavailableError{
		Tried: []string{"no library (" + cause + ")"},
		Cure:  cure,
		Errs:  []error{backend.ErrUnsupportedPlatform},
	}
}
