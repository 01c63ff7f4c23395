package host

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/backend/internal/staging"
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// device is what one user has made on a GPU. HIP has no context to own.
type device struct {
	*adapter
	capped  hal.Info
	hiprtc  *compiler
	staging staging.Pool
	fault   atomic.Pointer[hal.Error] // the first

	mu       sync.Mutex
	programs []*program
}

func (d *device) Info() hal.Info { return d.capped }

// call calls f with the GPU as the thread's current one, which a lone GPU always is.
func (d *device) call(f *hip.Func, args ...dynlib.Arg) hip.Result {
	if d.gpus > 1 {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if r := d.api.SetDevice.Call(dynlib.Int(d.index)); r != hip.Success {
			return r
		}
	}
	return f.Call(args...)
}

// do calls f unless the device has faulted.
func (d *device) do(f *hip.Func, args ...dynlib.Arg) error {
	_, err := d.unless(hip.Success, f, args...)
	return err
}

// unless is do for a call that has a harmless result, such as "not ready". It
// reports whether the call succeeded outright.
func (d *device) unless(harmless hip.Result, f *hip.Func, args ...dynlib.Arg) (bool, error) {
	if err := d.faulted(); err != nil {
		return false, err
	}
	r := d.call(f, args...)
	if r == hip.Success || r == harmless {
		return r == hip.Success, nil
	}
	return false, d.failure(f, r)
}

// release frees a handle. It does so even after a fault, which is then no failure of its own.
func (d *device) release(f *hip.Func, handle uintptr) error {
	if r := d.call(f, dynlib.Int(handle)); r != hip.Success {
		if err := d.failure(f, r); d.faulted() == nil {
			return err
		}
	}
	return nil
}

// failure turns a result into an error, and remembers a fault.
func (d *device) failure(f *hip.Func, r hip.Result) error {
	err := d.newError(f.Name, r)
	if !errors.Is(err, hal.ErrFault) {
		return err
	}
	d.fault.CompareAndSwap(nil, err)
	return d.faulted()
}

func (d *device) faulted() error {
	if err := d.fault.Load(); err != nil {
		return err
	}
	return nil
}

// unsupported refuses what only CUDA has.
func (d *device) unsupported(cause, cure string) error {
	if err := d.faulted(); err != nil {
		return err
	}
	return &hal.Error{Kind: hal.ErrUnsupported, Cause: "a ROCm device " + cause, Cure: cure}
}

func (d *device) Load([]byte) (hal.Module, error) {
	return nil, d.unsupported("cannot load PTX or other foreign code", "write the kernel with package ptx, or open a CUDA device")
}

var _ hal.Manager = (*device)(nil)

func (d *device) FreeMemory() (free, total int64, err error) {
	err = d.do(&d.api.MemGetInfo, dynlib.Ptr(&free), dynlib.Ptr(&total))
	return free, total, err
}

func (d *device) Limit(int) (int, error) { return 0, d.SetLimit(0, 0) }

func (d *device) SetLimit(_, _ int) error {
	return d.unsupported("has no CUDA limits", "open a CUDA device")
}

func (d *device) SetProfiling(bool) error {
	return d.unsupported("has no CUDA profiler", "run the program under rocprof")
}

func (d *device) Close() error {
	errs := []error{d.staging.Close()}
	for _, p := range d.programs {
		errs = append(errs, d.release(&d.api.ModuleUnload, p.module))
	}
	return errors.Join(errs...)
}
