//go:build !ios && !nodynlib

package mtl

import (
	"github.com/ebitengine/purego/objc"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// objcRuntime is the system's Objective-C runtime.
type objcRuntime struct{}

func runtimePath(string) string { return "/usr/lib/libobjc.A.dylib" }

func (*objcRuntime) bind(*dynlib.Library) error   { return nil }
func (*objcRuntime) selector(name string) uintptr { return uintptr(objc.RegisterName(name)) }
func (*objcRuntime) class(name string) uintptr    { return uintptr(objc.GetClass(name)) }

func (*objcRuntime) sendForFloat(id, selector uintptr) float64 {
	return objc.Send[float64](objc.ID(id), objc.SEL(selector))
}
