package device

import (
	"errors"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/internal/wgsl"
	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// pipeline is a compiled shader. It lasts as long as its device.
type pipeline struct {
	id   uint64
	host host.Pipeline
}

func (d *device) newPipeline(s host.Shader) (*pipeline, error) {
	made, err := d.host.NewPipeline(s)
	if err != nil {
		return nil, d.note(err)
	}
	p := &pipeline{d.lastID.Add(1), made}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pipelines = append(d.pipelines, p)
	return p, nil
}

// program is a kernel's shaders. WGSL fixes the block size, the shared memory
// and which views share a binding, so launches that differ in those each get one.
type program struct {
	dev     *device
	kernel  *ir.Kernel
	variant ir.Variant

	mu      sync.Mutex
	shaders map[wgsl.Layout]func() (*shader, error)
}

type shader struct {
	*wgsl.Program
	pipeline *pipeline
}

func (p *program) Name() string { return p.kernel.Name }

// Compile builds the likely shader if the kernel says enough about it, and
// otherwise leaves that to the first launch.
func (d *device) Compile(k *ir.Kernel, v ir.Variant) (hal.Program, error) {
	if err := d.err(); err != nil {
		return nil, err
	}
	p := &program{dev: d, kernel: k, variant: v, shaders: make(map[wgsl.Layout]func() (*shader, error))}
	buffers := 0
	for _, param := range k.Params {
		if param.Kind != ir.ScalarParam {
			buffers++
		}
	}
	if k.Block[0] > 0 && k.DynamicShared() == nil && buffers <= d.target.MaxBindings {
		if _, err := p.shader(wgsl.Layout{Block: k.Block}); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// shader compiles for a layout once, and holds up no launch with another.
func (p *program) shader(layout wgsl.Layout) (*shader, error) {
	p.mu.Lock()
	get := p.shaders[layout]
	if get == nil {
		get = p.once(layout)
		p.shaders[layout] = get
	}
	p.mu.Unlock()
	return get()
}

func (p *program) once(layout wgsl.Layout) func() (*shader, error) {
	return sync.OnceValues(func() (*shader, error) {
		s, err := p.build(layout)
		if errors.Is(err, hal.ErrOutOfMemory) { // the one failure that may pass
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.shaders, layout)
		}
		return s, err
	})
}

func (p *program) build(layout wgsl.Layout) (*shader, error) {
	printed, err := wgsl.Print(p.kernel, p.variant, p.dev.target, layout)
	if err != nil {
		return nil, err
	}
	source := host.Shader{Text: printed.Text, Entry: wgsl.Entry, ArgsSize: printed.ArgsSize}
	for _, b := range printed.Bindings {
		source.Writable = append(source.Writable, b.Writable)
	}
	compiled, err := p.dev.newPipeline(source)
	if err != nil {
		return nil, err
	}
	return &shader{printed, compiled}, nil
}

// Launch cuts the grid into boxes that WebGPU can dispatch.
func (q *queue) Launch(prog hal.Program, l *hal.Launch) error {
	p := prog.(*program)
	layout, err := q.dev.target.Layout(p.kernel, l)
	if err != nil {
		return err
	}
	s, err := p.shader(layout)
	if err != nil {
		return err
	}
	q.ranges, q.bound = q.ranges[:0], q.bound[:0]
	for _, b := range s.Bindings {
		span := l.Args[b.Params[0]].Span
		q.ranges, q.bound = append(q.ranges, hal.Span{Memory: span.Memory}), append(q.bound, memoryOf(span))
	}
	step := q.dev.maxGrid
	for z := 0; z < l.Grid[2]; z += step {
		for y := 0; y < l.Grid[1]; y += step {
			for x := 0; x < l.Grid[0]; x += step {
				q.args = s.AppendArgs(q.args[:0], l, q.ranges, [3]int{x, y, z})
				box := [3]int{min(step, l.Grid[0]-x), min(step, l.Grid[1]-y), min(step, l.Grid[2]-z)}
				if err := q.add(&work{op: op{kind: opDispatch, pipeline: s.pipeline, grid: box}, data: q.args, bound: q.bound}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
