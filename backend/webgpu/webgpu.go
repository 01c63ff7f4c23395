// Package webgpu runs kernels through WebGPU: on wgpu-native in an ordinary
// program, and on the browser's GPU in one built with GOOS=js. Importing it adds
// the device "webgpu", and loads nothing until a device is asked for.
//
//	import _ "github.com/oxicuda-go/oxicuda/backend/webgpu"
//
// Outside a browser it needs wgpu-native 27, which it looks for where the system
// keeps libraries, or at the path in $OXICUDA_LIBWGPU.
//
// In a browser, any call may wait for the event loop. A function given to
// js.FuncOf holds that loop up, so it must start a goroutine to use the device.
//
// WebGPU has no float64 or int64, and promises nothing of NaN and infinity.
package webgpu

import (
	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/device"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func init() { hal.Register(hal.Lazy("webgpu", adapters), hal.Generic) }

func adapters() ([]hal.Adapter, error) {
	found, err := discover()
	var all []hal.Adapter
	for _, a := range found {
		all = append(all, device.NewAdapter(a))
	}
	return all, err
}
