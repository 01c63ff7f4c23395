package cuda

import (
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

// frame is the arguments of a queue's current launch, which the driver copies before it
// returns. Each is passed by its own pointer: in one packed buffer, the offset
// of a tensor map would depend on where the driver puts the first parameter.
type frame struct {
	pointers []unsafe.Pointer // to each parameter's word or tensor map
	words    []uint64         // little-endian, so a narrow parameter reads the low bytes
	tensors  []*tensorMap     // made when a parameter in that place is first a tensor
	args     cuapi.LaunchArgs
	config   cuapi.LaunchConfig
}

// grow makes room for n parameters.
func (f *frame) grow(n int) {
	if n > len(f.words) {
		f.pointers, f.words = make([]unsafe.Pointer, n), make([]uint64, n)
		f.tensors = append(f.tensors, make([]*tensorMap, n-len(f.tensors))...)
	}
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
	if err := d.bind(p, &q.frame, l.Args); err != nil {
		return err
	}
	if d.directLaunches && q.start(p, l, shared) == cuapi.Success {
		return nil
	}
	return d.do("cuLaunchKernel", func() cuapi.Result { return q.start(p, l, shared) })
}

func (q *queue) start(p *program, l *hal.Launch, shared int) cuapi.Result {
	api, f := q.dev.api, &q.frame
	if p.overlaps {
		return api.LaunchKernelEx(f.overlapped(l, shared, q.stream), p.function, f.pointers)
	}
	return api.LaunchKernel(&f.args, p.function, &l.Grid, &l.Block, shared, q.stream, f.pointers)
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
	f.grow(len(p.layout))
	for i, param := range p.layout {
		f.pointers[i] = unsafe.Pointer(&f.words[i])
		switch a := &args[param.Arg]; {
		case param.Part == nvptx.TensorMap:
			if f.tensors[i] == nil {
				f.tensors[i] = newTensorMap()
			}
			f.pointers[i] = unsafe.Pointer(f.tensors[i].encoded)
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
