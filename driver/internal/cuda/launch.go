package cuda

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/driver/internal/cuapi"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/nvhal"
	"github.com/oxicuda-go/oxicuda/internal/nvptx"
)

// defaultShared is the shared memory that a block may have, static and dynamic
// together, until its function asks for more.
const defaultShared = 48 << 10

// program is a function of a loaded module.
type program struct {
	name     string
	function cuapi.Function
	layout   []nvptx.Param
	params   []*ir.Param // nil for a foreign kernel

	overlaps     bool // see nvptx.Program
	staticShared int
	ownShared    int         // dynamic shared memory that the kernel's fixed arrays take
	optedIn      atomic.Bool // it may have more than defaultShared

	// A launch can block in the driver, so it holds a frame rather than the lock.
	mu    sync.Mutex
	spare []*frame
}

func (p *program) Name() string { return p.name }

func (d *device) newProgram(m cuapi.Module, entry string) (*program, error) {
	p := &program{name: entry}
	return p, d.do("cuModuleGetFunction", func() (r cuapi.Result) {
		if p.function, r = d.api.ModuleGetFunction(m, entry); r != cuapi.Success {
			return r
		}
		static, r := d.api.FuncGetAttribute(cuapi.FuncSharedSizeBytes, p.function)
		p.staticShared = int(static)
		return r
	})
}

// frame is the arguments of one launch, which the driver copies before it
// returns. Each is passed by its own pointer: in one packed buffer, the offset
// of a tensor map would depend on where the driver puts the first parameter.
type frame struct {
	pointers []unsafe.Pointer // to each parameter's word or tensor map
	words    []uint64         // little-endian, so a narrow parameter reads the low bytes
	tensors  []*tensorMap     // nil for other parameters
	config   cuapi.LaunchConfig
}

func (p *program) takeFrame() *frame {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.spare) - 1; last >= 0 {
		f := p.spare[last]
		p.spare = p.spare[:last]
		return f
	}
	n := len(p.layout)
	f := &frame{words: make([]uint64, n), tensors: make([]*tensorMap, n)}
	for i, param := range p.layout {
		at := unsafe.Pointer(&f.words[i])
		if param.Part == nvptx.TensorMap {
			f.tensors[i] = newTensorMap()
			at = unsafe.Pointer(f.tensors[i].encoded)
		}
		f.pointers = append(f.pointers, at)
	}
	return f
}

var mayOverlap = cuapi.LaunchAttribute{ID: cuapi.LaunchProgrammaticStreamSerialization, Value: [16]uint32{1}}

// overlapped configures a launch that may start before the previous kernel has ended.
func (f *frame) overlapped(l *hal.Launch, shared int, s cuapi.Stream) *cuapi.LaunchConfig {
	f.config = cuapi.LaunchConfig{Shared: uint32(shared), Stream: s, Attributes: &mayOverlap, Count: 1}
	for i := range l.Grid {
		f.config.Grid[i], f.config.Block[i] = uint32(l.Grid[i]), uint32(l.Block[i])
	}
	return &f.config
}

func (p *program) putFrame(f *frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare = append(p.spare, f)
}

func (q *queue) Launch(prog hal.Program, l *hal.Launch) error {
	d, p := q.dev, prog.(*program)
	if err := d.faulted(); err != nil {
		return err
	}
	shared := p.ownShared + l.Shared
	if p.staticShared+shared > defaultShared {
		if err := d.allowShared(p, shared); err != nil {
			return err
		}
	}
	f := p.takeFrame()
	defer p.putFrame(f)
	if err := d.bind(p, f, l.Args); err != nil {
		return err
	}
	launch := func() cuapi.Result {
		if p.overlaps {
			return d.api.LaunchKernelEx(f.overlapped(l, shared, q.stream), p.function, f.pointers)
		}
		return d.api.LaunchKernel(p.function, &l.Grid, &l.Block, shared, q.stream, f.pointers)
	}
	if d.directLaunches && launch() == cuapi.Success {
		return nil
	}
	return d.do("cuLaunchKernel", launch)
}

// allowShared lets p launch with that much dynamic shared memory. It asks for
// all there is, once, so that concurrent launches cannot lower each other's limit.
func (d *device) allowShared(p *program, dynamic int) error {
	if err := nvhal.CheckShared(p.staticShared, dynamic, d.info.MaxShared); err != nil || p.optedIn.Load() {
		return err
	}
	err := d.do("cuFuncSetAttribute", func() cuapi.Result {
		return d.api.FuncSetAttribute(p.function, cuapi.FuncMaxDynamicSharedSizeBytes, int32(d.info.MaxShared-p.staticShared))
	})
	if err == nil {
		p.optedIn.Store(true)
	}
	return err
}

func (d *device) bind(p *program, f *frame, args []hal.Arg) error {
	for i, param := range p.layout {
		switch a := &args[param.Arg]; {
		case param.Part == nvptx.TensorMap:
			if err := f.tensors[i].set(d, p.params[param.Arg], a); err != nil {
				return err
			}
		case nvhal.IsAddress(param, a):
			f.words[i] = uint64(address(a.Span))
		default:
			f.words[i] = a.Bits
		}
	}
	return nil
}
