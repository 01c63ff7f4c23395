//go:build !(darwin || (linux && amd64)) || ios || android || nodynlib

package mtl

import (
	"errors"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// objcRuntime is never bound here, so Load fails and nothing calls these.
type objcRuntime struct {
	selector, class func(name string) uintptr
	sendForFloat    func(id, selector uintptr) float64
}

func runtimePath(metal string) string { return metal }

func (*objcRuntime) bind(*dynlib.Library) error {
	return errors.New("this platform has no Objective-C runtime")
}
