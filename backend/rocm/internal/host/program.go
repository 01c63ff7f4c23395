package host

import (
	"errors"
	"math"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx"
	"github.com/oxicuda-go/oxicuda/backend/internal/kernarg"
	"github.com/oxicuda-go/oxicuda/backend/internal/limits"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// program is a module, and its one function.
type program struct {
	*cxx.Program
	name             string
	module, function uintptr
	code             []byte // HIP does not copy it, and may read it until the module is unloaded
}

func (p *program) Name() string { return p.name }

func (d *device) Compile(k *ir.Kernel, v ir.Variant) (hal.Program, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	printed, err := cxx.Print(k, v, &d.target)
	if err != nil {
		if !errors.Is(err, hal.ErrUnsupported) && !errors.Is(err, hal.ErrLimit) {
			err = &hal.Error{Kind: hal.ErrCompile, Cause: err.Error(), Detail: err}
		}
		return nil, err
	}
	p := &program{Program: printed, name: k.Name}
	if err := d.hiprtc.build(k.Name, printed.Source, d.isa, func(code []byte) error { return d.load(p, code) }); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.programs = append(d.programs, p)
	return p, nil
}

func (d *device) load(p *program, code []byte) error {
	p.code = code
	if err := d.do(&d.api.ModuleLoadData, dynlib.Ptr(&p.module), dynlib.Ptr(&code[0])); err != nil {
		return err
	}
	err := d.do(&d.api.ModuleGetFunction, dynlib.Ptr(&p.function), dynlib.Int(p.module), dynlib.String(cxx.Entry))
	if err != nil {
		_ = d.release(&d.api.ModuleUnload, p.module) // the first error says more
	}
	return err
}

func (q *queue) Launch(prog hal.Program, l *hal.Launch) error {
	d, p := q.dev, prog.(*program)
	most := [3]uint32{d.maxSpan / uint32(l.Block[0]), math.MaxUint16, math.MaxUint16}
	for base, size := range limits.Boxes(l.Grid, most) {
		p.PutArgs(q.launch.Resize(p.ArgBytes), kernarg.Dispatch{Launch: l, Base: base, Address: address})
		err := d.do(&d.api.ModuleLaunchKernel, dynlib.Int(p.function),
			dynlib.Int(size[0]), dynlib.Int(size[1]), dynlib.Int(size[2]),
			dynlib.Int(l.Block[0]), dynlib.Int(l.Block[1]), dynlib.Int(l.Block[2]),
			dynlib.Int(p.SharedBytes(l)), q.arg(), dynlib.Int(0), dynlib.Ptr(q.launch))
		if err != nil {
			return err
		}
	}
	return nil
}
