package host

import (
	"errors"

	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	installDriver = "install Intel's GPU driver for Level Zero, and on Linux join the group that owns /dev/dri/renderD*"
	updateDriver  = "update the GPU's driver"
	freeMemory    = "close buffers, or stop other programs that use the GPU"
	reopen        = "open the device again"
	findFault     = reopen + "; to find a faulty instruction, run the same work on the emulator"
)

// meanings explains the results that users meet.
var meanings = map[ze.Result]hal.Error{
	ze.ResultErrorDeviceLost:          {Kind: hal.ErrFault, Cause: "a kernel faulted, or ran for longer than the system allows", Cure: findFault},
	ze.ResultErrorDeviceRequiresReset: {Kind: hal.ErrFault, Cause: "the device has stopped", Cure: "restart the machine"},

	ze.ResultErrorOutOfDeviceMemory: {Kind: hal.ErrOutOfMemory, Cause: "out of memory", Cure: freeMemory},
	ze.ResultErrorOutOfHostMemory:   {Kind: hal.ErrOutOfMemory, Cause: "the host is out of memory", Cure: freeMemory},
	ze.ResultErrorUnsupportedSize:   {Kind: hal.ErrOutOfMemory, Cause: "too large for one allocation", Cure: "use several smaller buffers"},

	ze.ResultErrorUninitialized:           {Kind: hal.ErrNoDevice, Cause: "no driver sees a GPU", Cure: installDriver},
	ze.ResultErrorInsufficientPermissions: {Kind: hal.ErrNoDevice, Cause: "this user may not use the GPU", Cure: installDriver},
	ze.ResultErrorDependencyUnavailable:   {Kind: hal.ErrNoDevice, Cause: "a part of the driver is missing", Cure: "install Intel's graphics compiler"},
	ze.ResultErrorUnsupportedVersion:      {Kind: hal.ErrUnsupported, Cause: "the loader and the driver do not match", Cure: updateDriver},
	ze.ResultErrorUnsupportedFeature:      {Kind: hal.ErrUnsupported, Cause: "a feature is missing", Cure: updateDriver},

	ze.ResultErrorModuleBuildFailure:        {Kind: hal.ErrCompile, Cause: "the driver could not compile it", Cure: updateDriver},
	ze.ResultErrorInvalidGroupSizeDimension: {Kind: hal.ErrLimit, Cause: "the kernel cannot have so many threads in a block", Cure: "use a smaller block"},
}

func explain(e *ze.Error) *hal.Error {
	m := meanings[e.Result]
	cause := e.Error()
	if m.Cause != "" {
		cause += ": " + m.Cause
	}
	return &hal.Error{Kind: m.Kind, Code: int(e.Result), Cause: cause, Cure: m.Cure}
}

// translate explains an error of package ze, and returns any other as it is.
func translate(err error) error {
	if e, ok := errors.AsType[*ze.Error](err); ok {
		return explain(e)
	}
	return err
}

// faulted returns the device's fault, once there is one.
func (d *device) faulted() error {
	if err := d.fault.Load(); err != nil {
		return err
	}
	return nil
}

// fail makes err the answer to every later call, unless there already is one.
func (d *device) fail(err *hal.Error) error {
	d.driver.retire(d.context)
	d.fault.CompareAndSwap(nil, err)
	return d.fault.Load()
}

// check translates the result of a call, and remembers a fault.
func (d *device) check(err error) error {
	if err == nil {
		return nil
	}
	err = translate(err)
	if e, ok := errors.AsType[*hal.Error](err); ok && errors.Is(e, hal.ErrFault) {
		return d.fail(e)
	}
	return err
}

// must is check for a call that accepted work depends on, so any failure is a fault.
func (d *device) must(err error) error {
	if err = d.check(err); err == nil || errors.Is(err, hal.ErrFault) {
		return err
	}
	lost := &hal.Error{Kind: hal.ErrFault, Cause: "enqueued work was lost: " + err.Error(), Cure: reopen}
	if e, ok := errors.AsType[*hal.Error](err); ok {
		lost.Code = e.Code
	}
	return d.fail(lost)
}

// closed is check for the calls that release things, which on a faulted device may fail.
func (d *device) closed(errs ...error) error {
	if err := d.check(errors.Join(errs...)); d.faulted() == nil {
		return err
	}
	return nil
}
