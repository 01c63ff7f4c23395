package host

import (
	"cmp"
	"fmt"

	"github.com/oxicuda-go/oxicuda/backend/metal/internal/mtl"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	updateSystem = "update to macOS 13 or later"
	freeMemory   = "close buffers, or stop other programs that use the GPU"
	findFault    = "to find a faulty instruction, run the same work on the emulator"
	shortenWork  = "give each launch less to do, as macOS stops work that holds the GPU for seconds"
)

var cures = map[int]string{
	mtl.CommandBufferErrorTimeout:       shortenWork,
	mtl.CommandBufferErrorPageFault:     findFault,
	mtl.CommandBufferErrorOutOfMemory:   freeMemory,
	mtl.CommandBufferErrorDeviceRemoved: "first connect the GPU",
}

// lost reports a command buffer that did not finish.
func lost(f *mtl.Failure) *hal.Error {
	return &hal.Error{
		Kind: hal.ErrFault, Code: f.Code,
		Cause: fmt.Sprintf("enqueued work failed with MTLCommandBufferError %d: %s", f.Code, f.Text),
		Cure:  "open the device again; " + cmp.Or(cures[f.Code], findFault),
	}
}

func noRoom(what string) *hal.Error {
	return &hal.Error{Kind: hal.ErrOutOfMemory, Cause: "Metal has no room for " + what, Cure: freeMemory}
}

// faulted returns the device's fault, once there is one.
func (d *device) faulted() error {
	if err := d.fault.Load(); err != nil {
		return err
	}
	return nil
}

// fail makes err the answer to every later call, unless there already is one. Whoever
// sees it may free memory that batches name, so it first waits for those being encoded.
func (d *device) fail(err *hal.Error) {
	d.encoding.Lock()
	defer d.encoding.Unlock()
	d.fault.CompareAndSwap(nil, err)
}
