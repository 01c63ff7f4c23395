package device

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/backend/internal/wgsl"
	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

type device struct {
	info    hal.Info
	target  wgsl.Target
	maxGrid int     // of one dispatch
	period  float64 // nanoseconds in a tick; zero without timestamps
	host    host.Device
	groups  groups
	pump    pump

	lastID  atomic.Uint64 // of memory and pipelines
	fault   atomic.Pointer[error]
	stopped chan struct{} // closed when the pump has ended, over a fault or Close

	mu        sync.Mutex // guards the rest, every queue's backlog, and every mark's waiters
	ready     worklist
	filled    sync.Cond // the pump has something to do
	emptied   sync.Cond // ready has room
	closing   bool
	pipelines []*pipeline
}

func newDevice(a *adapter, h host.Device) (hal.Device, error) {
	info := a.host.Info()
	d := &device{info: a.info, target: a.target, maxGrid: info.Grid, host: h, stopped: make(chan struct{})}
	d.filled.L, d.emptied.L = &d.mu, &d.mu
	if info.Timestamps {
		d.period = h.TickPeriod()
	}
	if err := d.pump.init(d); err != nil {
		d.release()
		return nil, err
	}
	go func() {
		defer close(d.stopped)
		if err := d.pump.run(); err != nil {
			d.fail(err)
		}
	}()
	return d, nil
}

func (d *device) Info() hal.Info { return d.info }

func (d *device) err() error {
	if fault := d.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

// fail ends the device. Work that was accepted has been lost, so whatever the
// cause, it is a fault.
func (d *device) fail(err error) {
	if !errors.Is(err, hal.ErrFault) {
		err = &hal.Error{Kind: hal.ErrFault, Cause: err.Error(), Cure: "close the device and open it again"}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault.CompareAndSwap(nil, &err)
	d.filled.Signal()
	d.emptied.Broadcast()
}

// note passes on a host's error, and ends the device if it says that it is lost.
func (d *device) note(err error) error {
	if errors.Is(err, hal.ErrFault) {
		d.fail(err)
	}
	return err
}

func (*device) Load([]byte) (hal.Module, error) {
	return nil, &hal.Error{Kind: hal.ErrUnsupported, Cause: "a WebGPU device loads no foreign code", Cure: "write the kernel with package ptx"}
}

func (d *device) Close() error {
	d.mu.Lock()
	d.closing = true
	d.filled.Signal()
	d.mu.Unlock()
	<-d.stopped
	d.release()
	return nil
}

func (d *device) release() {
	d.groups.trim(0)
	for _, p := range d.pipelines {
		p.host.Release()
	}
	d.pump.release()
	d.host.Release()
}

type memory struct {
	dev    *device
	id     uint64
	buffer host.Buffer
}

func (d *device) Alloc(size int) (hal.Memory, error) {
	if err := d.err(); err != nil {
		return nil, err
	}
	if int64(size) > d.info.MaxBuffer {
		return nil, host.OutOfMemory(fmt.Sprintf("%d bytes exceed the %d that one buffer may have", size, d.info.MaxBuffer))
	}
	m, err := d.alloc(size, 0)
	if err != nil {
		return nil, d.note(err)
	}
	return m, nil
}

func (d *device) alloc(size int, extra host.Usage) (*memory, error) {
	b, err := d.host.NewBuffer(roundUp(size, wgsl.Granule), host.Storage|host.CopySrc|host.CopyDst|extra)
	if err != nil {
		return nil, err
	}
	return &memory{d, d.lastID.Add(1), b}, nil
}

func (m *memory) Close() error {
	if m.dev.err() != nil {
		<-m.dev.stopped // after a fault nobody waits for work, which may yet be encoded
	}
	m.dev.groups.forget(m)
	m.buffer.Release()
	return nil
}

func memoryOf(s hal.Span) *memory { return s.Memory.(*memory) }

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
