package host

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/oxicuda-go/oxicuda/backend/internal/staging"
	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// driver gives its open devices one context, within which they can copy to each other.
type driver struct {
	*ze.DriverInfo
	api *ze.API

	mu      sync.Mutex
	current *sharedContext // or nil
}

type sharedContext struct {
	handle ze.Context
	users  int
}

func (d *driver) acquire() (*sharedContext, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.current == nil {
		handle, err := d.api.CreateContext(d.Handle)
		if err != nil {
			return nil, err
		}
		d.current = &sharedContext{handle: handle}
	}
	d.current.users++
	return d.current, nil
}

// retire keeps devices that are opened from now on out of a context.
func (d *driver) retire(x *sharedContext) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.current == x {
		d.current = nil
	}
}

func (d *driver) release(x *sharedContext) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if x.users--; x.users > 0 {
		return nil
	}
	if d.current == x {
		d.current = nil
	}
	return d.api.DestroyContext(x.handle)
}

type device struct {
	*adapter
	api     *ze.API
	info    hal.Info
	context *sharedContext
	inOrder bool // its lists need no barriers
	staging staging.Pool
	fault   atomic.Pointer[hal.Error]

	// mu guards the rest, all of the device's queues and marks, and its kernels' arguments.
	mu       sync.Mutex
	programs []*program
	pools    []*signalPool
	spare    []*signal
	checked  time.Time // when the driver was last asked whether the device is lost
}

func (a *adapter) open(info hal.Info) (hal.Device, error) {
	x, err := a.driver.acquire()
	if err != nil {
		return nil, translate(err)
	}
	d := &device{adapter: a, api: a.driver.api, info: info, context: x, inOrder: a.driver.API >= ze.InOrderSince}
	d.staging.Device = d
	return d, nil
}

func (d *device) Info() hal.Info { return d.info }

func (d *device) Load([]byte) (hal.Module, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	return nil, &hal.Error{Kind: hal.ErrUnsupported, Cause: "a Level Zero device cannot load PTX or a cubin", Cure: "define the kernel with package ptx"}
}

func (d *device) Close() error {
	errs := []error{d.staging.Close()}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.programs {
		errs = append(errs, d.api.DestroyKernel(p.kernel), d.api.DestroyModule(p.module))
	}
	for _, p := range d.pools {
		errs = append(errs, p.destroy(d))
	}
	return d.closed(append(errs, d.driver.release(d.context))...)
}

// IsPeer reports whether each device can reach the other's memory, as a GPU's tiles can.
func (d *device) IsPeer(other hal.Device) bool {
	o, ok := other.(*device)
	if !ok || o.context != d.context {
		return false
	}
	a, b := d.desc.Handle, o.desc.Handle
	return a == b || d.api.CanAccessPeer(a, b) && d.api.CanAccessPeer(b, a)
}

func (*device) CopyPeer(q hal.Queue, dst hal.Span, _ hal.Device, src hal.Span) error {
	return q.Copy(dst, src)
}

// CanAccess reports false: a kernel is only ever given its own device's buffers.
func (d *device) CanAccess(hal.Device) (bool, error) { return false, d.faulted() }

func (*device) SetAccess(hal.Device, bool) error {
	return &hal.Error{Kind: hal.ErrUnsupported, Cause: "Level Zero kernels cannot address another device's memory", Cure: "use memory.CopyPeer"}
}
