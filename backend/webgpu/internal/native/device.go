package native

import (
	"sync"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

type device struct {
	api           *library
	handle, queue handle
	listeners     [2]uintptr
	clock         handle // a query set of one timestamp, or zero
	ticks         host.Buffer

	mu      sync.Mutex // held across calls that may report an error
	failure atomic.Pointer[reply]
	lost    atomic.Pointer[reply]
	offset  uint32 // passed by address, and kept here so that a dispatch allocates nothing
}

func (a *adapter) Open() (host.Device, error) {
	d := &device{api: a.api}
	d.listeners = [...]uintptr{
		listen(func(r reply) { d.lost.CompareAndSwap(nil, &r) }),
		listen(func(r reply) { d.failure.CompareAndSwap(nil, &r) }),
	}
	var features []uint32
	if a.info.Timestamps {
		features = append(features, featureTimestampQuery)
	}
	if a.info.SubgroupSize > 0 {
		features = append(features, featureSubgroup)
	}
	r := <-request(a.api.AdapterRequestDevice, onStatusObject(), dynlib.Int(a.handle), dynlib.Ptr(&deviceDescriptor{
		features: arrayOf(features),
		limits:   &a.limits,
		lost:     callbackInfo{mode: allowSpontaneous, callback: onDeviceEvent(), userdata: d.listeners[0]},
		onError:  onDeviceEvent(), errorUserdata: d.listeners[1],
	}))
	if r.code != statusSuccess {
		d.Release()
		return nil, host.Refused(hal.ErrNoDevice, "to open the device", r.message)
	}
	d.handle = r.object
	d.queue = d.api.DeviceGetQueue.Call(dynlib.Int(d.handle))
	if a.info.Timestamps {
		if err := d.makeClock(); err != nil {
			d.Release()
			return nil, err
		}
	}
	return d, nil
}

func (d *device) makeClock() (err error) {
	d.clock = create(d, d.api.DeviceCreateQuerySet, &querySetDescriptor{kind: queryTimestamp, count: 1})
	if err := d.check(hal.ErrInvalid, "a query set"); err != nil {
		return err
	}
	d.ticks, err = d.NewBuffer(host.TimestampSize, host.QueryResolve|host.CopySrc)
	return err
}

func (d *device) TickPeriod() float64 {
	return float64(d.api.QueueGetTimestampPeriod.CallFloat32(d.queue))
}

func (d *device) Release() {
	if d.ticks != nil {
		d.ticks.Release()
	}
	release(d.api.QuerySetRelease, d.clock)
	// Releasing a device waits for it, which ends the process if it is lost.
	if d.lost.Load() == nil {
		release(d.api.QueueRelease, d.queue)
		release(d.api.DeviceRelease, d.handle)
	}
	for _, id := range d.listeners {
		forget(id)
	}
}

// check returns the first error since the last check. A refusal of what was
// asked for gets the given kind.
func (d *device) check(kind error, what string) error {
	failure := d.failure.Swap(nil)
	switch lost := d.lost.Load(); {
	case lost != nil:
		return host.Lost(lost.message)
	case failure == nil:
		return nil
	case failure.code == errorOutOfMemory:
		return host.OutOfMemory(failure.message)
	default:
		return host.Refused(kind, what, failure.message)
	}
}

func create[T any](d *device, f dynlib.Func, descriptor *T) handle {
	return f.Call(dynlib.Int(d.handle), dynlib.Ptr(descriptor))
}

func release(f dynlib.Func, h handle) {
	if h != 0 {
		f.Call(dynlib.Int(h))
	}
}

// checked returns a new object, or releases it if making it raised an error.
func checked[T interface{ Release() }](d *device, object T, kind error, what string) (T, error) {
	if err := d.check(kind, what); err != nil {
		object.Release()
		var none T
		return none, err
	}
	return object, nil
}

type buffer struct {
	api    *library
	handle handle
	size   uint64
}

func (b *buffer) Release() { release(b.api.BufferRelease, b.handle) }

func (d *device) NewBuffer(size int, usage host.Usage) (host.Buffer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	h := create(d, d.api.DeviceCreateBuffer, &bufferDescriptor{usage: uint64(usage), size: uint64(size)})
	return checked[host.Buffer](d, &buffer{d.api, h, uint64(size)}, hal.ErrInvalid, "a buffer")
}

type pipeline struct {
	api            *library
	handle, layout handle
	argsSize       uint64
}

func (p *pipeline) Release() {
	release(p.api.ComputePipelineRelease, p.handle)
	release(p.api.BindGroupLayoutRelease, p.layout)
}

func (d *device) NewPipeline(s host.Shader) (host.Pipeline, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	source := &shaderSource{chain{sType: typeShaderSourceWGSL}, viewOf(s.Text)}
	module := create(d, d.api.DeviceCreateShaderModule, &header{next: &source.chain})
	defer release(d.api.ShaderModuleRelease, module)

	p := &pipeline{api: d.api, argsSize: uint64(s.ArgsSize)}
	p.layout = create(d, d.api.DeviceCreateBindGroupLayout, &listDescriptor[layoutEntry]{items: arrayOf(layoutEntries(s))})
	layout := create(d, d.api.DeviceCreatePipelineLayout, &listDescriptor[handle]{items: arrayOf([]handle{p.layout})})
	defer release(d.api.PipelineLayoutRelease, layout)
	p.handle = create(d, d.api.DeviceCreateComputePipeline, &pipelineDescriptor{layout: layout, module: module, entry: viewOf(s.Entry)})
	return checked[host.Pipeline](d, p, hal.ErrCompile, "the shader")
}

func layoutEntries(s host.Shader) []layoutEntry {
	entries := []layoutEntry{{visibility: stageCompute, kind: bindingUniform, dynamicOffset: 1, minBindingSize: uint64(s.ArgsSize)}}
	for i, writable := range s.Writable {
		e := layoutEntry{binding: uint32(i + 1), visibility: stageCompute, kind: bindingReadOnlyStorage}
		if writable {
			e.kind = bindingStorage
		}
		entries = append(entries, e)
	}
	return entries
}

type group struct {
	pipeline *pipeline
	handle   handle
}

func (g *group) Release() { release(g.pipeline.api.BindGroupRelease, g.handle) }

func (d *device) NewGroup(p host.Pipeline, args host.Buffer, storage []host.Buffer) (host.Group, error) {
	g := &group{pipeline: p.(*pipeline)}
	entries := []groupEntry{{buffer: args.(*buffer).handle, size: g.pipeline.argsSize}}
	for i, s := range storage {
		b := s.(*buffer)
		entries = append(entries, groupEntry{binding: uint32(i + 1), buffer: b.handle, size: b.size})
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	g.handle = create(d, d.api.DeviceCreateBindGroup, &groupDescriptor{layout: g.pipeline.layout, entries: arrayOf(entries)})
	return checked[host.Group](d, g, hal.ErrInvalid, "a bind group")
}
