//go:build js

package browser

import (
	"syscall/js"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	stageCompute = 4 // GPUShaderStage.COMPUTE
	mapModeRead  = 1 // GPUMapMode.READ
)

type device struct {
	gpu, queue js.Value
	clock      js.Value // a query set of one timestamp, if the device has them
	ticks      host.Buffer
	bytes      js.Value // a Uint8Array through which writes pass
	lost       error
	// unheard holds the verdicts on calls that the next submission depends on.
	// It reports them, which saves each a round trip to the GPU's process.
	unheard []verdict
}

func newDevice(gpu js.Value, timestamps bool) (_ host.Device, err error) {
	d := &device{gpu: gpu, queue: gpu.Get("queue"), bytes: js.Global().Get("Uint8Array").New(0)}
	whenSettled(gpu.Get("lost"), func(info js.Value, _ error) { d.lost = host.Lost(info.Get("message").String()) })
	if timestamps {
		d.later("a query set", func() { d.clock = gpu.Call("createQuerySet", object{"type": "timestamp", "count": 1}) })
		if d.ticks, err = d.NewBuffer(host.TimestampSize, host.QueryResolve|host.CopySrc); err != nil {
			d.Release()
			return nil, err
		}
	}
	return d, nil
}

func (*device) TickPeriod() float64 { return 1 }
func (d *device) Release()          { d.gpu.Call("destroy") }

// verdict waits to hear whether some calls succeeded.
type verdict func() error

// scoped makes calls, which must not block, and catches their errors. A refusal
// of what was asked for gets the given kind.
func (d *device) scoped(kind error, what string, calls func()) verdict {
	d.gpu.Call("pushErrorScope", "validation")
	d.gpu.Call("pushErrorScope", "out-of-memory")
	thrown := try(calls)
	caught := js.Global().Get("Promise").Call("all", list{d.gpu.Call("popErrorScope"), d.gpu.Call("popErrorScope")})
	return func() error {
		errs, err := await(caught)
		switch {
		case d.lost != nil:
			return d.lost
		case err != nil:
			return host.Lost(err.Error())
		case thrown != nil:
			return host.Refused(kind, what, thrown.Error())
		case errs.Index(0).Truthy():
			return host.OutOfMemory(errs.Index(0).Get("message").String())
		case errs.Index(1).Truthy():
			return host.Refused(kind, what, errs.Index(1).Get("message").String())
		}
		return nil
	}
}

// later makes calls whose errors the next submission reports.
func (d *device) later(what string, calls func()) {
	d.unheard = append(d.unheard, d.scoped(hal.ErrInvalid, what, calls))
}

type buffer struct{ js.Value }

func (b *buffer) Release() { b.Call("destroy") }

func (d *device) NewBuffer(size int, usage host.Usage) (host.Buffer, error) {
	b := new(buffer)
	err := d.scoped(hal.ErrInvalid, "a buffer", func() {
		b.Value = d.gpu.Call("createBuffer", object{"size": size, "usage": uint64(usage)})
	})()
	if err != nil {
		return nil, err
	}
	return b, nil
}

// collected is an object that only the garbage collector frees.
type collected struct{ js.Value }

func (collected) Release() {}

type pipeline struct {
	collected
	layout   js.Value
	argsSize int
}

func (d *device) NewPipeline(s host.Shader) (host.Pipeline, error) {
	p := &pipeline{argsSize: s.ArgsSize}
	var compiled js.Value
	described := d.scoped(hal.ErrCompile, "the shader", func() {
		p.layout = d.gpu.Call("createBindGroupLayout", object{"entries": layoutEntries(s)})
		compiled = d.gpu.Call("createComputePipelineAsync", object{
			"layout":  d.gpu.Call("createPipelineLayout", object{"bindGroupLayouts": list{p.layout}}),
			"compute": object{"module": d.gpu.Call("createShaderModule", object{"code": s.Text}), "entryPoint": s.Entry},
		})
	})
	var refusal error
	if compiled.Truthy() {
		p.Value, refusal = await(compiled)
	}
	// The module's error comes first, because it holds the compiler's log.
	if err := described(); err != nil {
		return nil, err
	}
	if refusal != nil {
		return nil, host.Refused(hal.ErrCompile, "the shader", refusal.Error())
	}
	return p, nil
}

func layoutEntries(s host.Shader) list {
	entry := func(binding int, buffer object) object {
		return object{"binding": binding, "visibility": stageCompute, "buffer": buffer}
	}
	entries := list{entry(0, object{"type": "uniform", "hasDynamicOffset": true, "minBindingSize": s.ArgsSize})}
	for i, writable := range s.Writable {
		kind := "read-only-storage"
		if writable {
			kind = "storage"
		}
		entries = append(entries, entry(i+1, object{"type": kind}))
	}
	return entries
}

type group struct {
	collected
	pipeline *pipeline
}

func (d *device) NewGroup(p host.Pipeline, args host.Buffer, storage []host.Buffer) (host.Group, error) {
	g := &group{pipeline: p.(*pipeline)}
	entries := list{object{"binding": 0, "resource": object{"buffer": valueOf(args), "size": g.pipeline.argsSize}}}
	for i, b := range storage {
		entries = append(entries, object{"binding": i + 1, "resource": object{"buffer": valueOf(b)}})
	}
	d.later("a bind group", func() {
		g.Value = d.gpu.Call("createBindGroup", object{"layout": g.pipeline.layout, "entries": entries})
	})
	return g, nil
}

func valueOf(b host.Buffer) js.Value { return b.(*buffer).Value }
