package host

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// advice explains a result that users meet.
type advice struct {
	kind          error
	meaning, cure string
}

const (
	installDriver = "install the GPU's Vulkan driver, or set VK_DRIVER_FILES to its manifest"
	updateDriver  = "update the GPU's driver"
	freeMemory    = "close buffers, or stop other programs that use the GPU"
)

var advices = map[vk.Result]advice{
	vk.ErrorOutOfDeviceMemory: {hal.ErrOutOfMemory, "out of memory", freeMemory},
	vk.ErrorOutOfHostMemory:   {hal.ErrOutOfMemory, "the host is out of memory", freeMemory},
	vk.ErrorMemoryMapFailed:   {hal.ErrOutOfMemory, "no room to map memory", freeMemory},
	vk.ErrorTooManyObjects:    {hal.ErrOutOfMemory, "too many allocations or open devices", freeMemory},

	vk.ErrorIncompatibleDriver:   {hal.ErrNoDevice, "there is no usable driver", installDriver},
	vk.ErrorInitializationFailed: {hal.ErrNoDevice, "the driver could not start", "check that vulkaninfo sees the GPU"},
	vk.ErrorLayerNotPresent:      {hal.ErrNoDevice, "the validation layer is missing", "install it, set VK_LAYER_PATH to its folder, or unset " + validateVariable},
	vk.ErrorExtensionNotPresent:  {hal.ErrUnsupported, "an extension is missing", updateDriver},
	vk.ErrorFeatureNotPresent:    {hal.ErrUnsupported, "a feature is missing", updateDriver},
}

// newError reports that op failed with r.
func newError(op string, r vk.Result) *hal.Error {
	code := fmt.Sprintf("%v (%d)", r, int(r))
	if r == vk.ErrorDeviceLost {
		// The call that notices a loss is seldom the one that caused it, so op is left out.
		return &hal.Error{
			Kind:  hal.ErrFault,
			Code:  int(r),
			Cause: "the device was lost with " + code + ": a kernel faulted, or ran for longer than the system allows",
			Cure:  "open the device again; to find a faulty instruction, run the same work on the emulator",
		}
	}
	a, ok := advices[r]
	if ok {
		code += ": " + a.meaning
	}
	return &hal.Error{Kind: a.kind, Code: int(r), Cause: op + ": " + code, Cure: a.cure}
}

// faulted returns the device's fault, once there is one.
func (d *device) faulted() error {
	if err := d.fault.Load(); err != nil {
		return err
	}
	if text, ok := d.instance.Complaint(); ok {
		return d.fail(&hal.Error{
			Kind:  hal.ErrFault,
			Cause: "Vulkan's validation layer reported: " + text,
			Cure:  "report this as a bug in OxiCUDA, or unset " + validateVariable,
		})
	}
	return nil
}

// fail makes err the answer to every later call, unless there already is one.
func (d *device) fail(err *hal.Error) error {
	d.fault.CompareAndSwap(nil, err)
	return d.fault.Load()
}

// check turns the result of a call into an error, and remembers a fault.
func (d *device) check(op string, r vk.Result) error {
	if err := d.faulted(); err != nil || r >= vk.Success {
		return err
	}
	if r == vk.ErrorDeviceLost {
		return d.fail(newError(op, r))
	}
	return newError(op, r)
}

// must is check for a call that accepted work depends on, so any failure is a fault.
func (d *device) must(op string, r vk.Result) error {
	if r >= vk.Success || r == vk.ErrorDeviceLost {
		return d.check(op, r)
	}
	return d.fail(&hal.Error{
		Kind: hal.ErrFault, Code: int(r), Cause: "enqueued work was lost: " + newError(op, r).Cause, Cure: "open the device again",
	})
}
