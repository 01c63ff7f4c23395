//go:build amd64 && !android && !nodynlib

package mtl

import (
	"errors"

	"github.com/ebitengine/purego"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// objcRuntime is the Objective-C runtime that a stand-in for Metal brings with it.
type objcRuntime struct {
	selector, class func(name string) uintptr
	sendForFloat    func(id, selector uintptr) float64
}

func runtimePath(metal string) string { return metal }

func (r *objcRuntime) bind(l *dynlib.Library) error {
	selector, class := l.Func("sel_registerName"), l.Func("objc_getClass")
	if selector == 0 || class == 0 {
		return errors.New("it lacks an Objective-C runtime")
	}
	purego.RegisterFunc(&r.selector, uintptr(selector))
	purego.RegisterFunc(&r.class, uintptr(class))
	purego.RegisterFunc(&r.sendForFloat, uintptr(l.Func("objc_msgSend")))
	return nil
}
