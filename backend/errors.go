package backend

import (
	"errors"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// ErrUnsupportedPlatform means that a back end cannot run in this build, whatever
// is installed: Metal on Linux, say, or any driver under the tag nodynlib. An error
// that matches it also matches [ErrNoDevice].
var ErrUnsupportedPlatform = errors.New("unsupported platform")

// The kinds of failure, for errors.Is. They are the same values as package
// driver's errors of the same names.
var (
	// ErrNoDevice means that there is no such device, or no driver for it.
	ErrNoDevice = hal.ErrNoDevice
	// ErrInvalid means that the arguments are wrong on any device.
	ErrInvalid = hal.ErrInvalid
	// ErrUnsupported means that the device lacks something, such as an element type.
	ErrUnsupported = hal.ErrUnsupported
	// ErrLimit means that a size is beyond what the device can take.
	ErrLimit = hal.ErrLimit
	// ErrOutOfMemory means that the device has no room for an allocation.
	ErrOutOfMemory = hal.ErrOutOfMemory
	// ErrClosed means that the back end was closed, or the tensor freed.
	ErrClosed = hal.ErrClosed
	// ErrFault means that the device failed while it worked. Only closing it helps.
	ErrFault = hal.ErrFault
)
