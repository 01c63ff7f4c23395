package host

import (
	"errors"
	"fmt"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// program is a module with one kernel. Intel's driver keeps what it compiles on disk.
type program struct {
	*spirv.Kernel
	name   string
	module ze.Module
	kernel ze.Kernel
}

func (p *program) Name() string { return p.name }

func (d *device) Compile(k *ir.Kernel, v ir.Variant) (hal.Program, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	code, err := spirv.WriteKernel(k, v, &d.target)
	if errors.Is(err, hal.ErrUnsupported) || errors.Is(err, hal.ErrLimit) {
		return nil, err
	} else if err != nil {
		return nil, &hal.Error{Kind: hal.ErrCompile, Cause: err.Error(), Detail: err}
	}
	return d.build(k.Name, code)
}

func (d *device) build(name string, code *spirv.Kernel) (hal.Program, error) {
	module, log, err := d.api.CreateModule(d.context.handle, d.desc.Handle, code.Code, code.Flags)
	if err != nil {
		if module != 0 { // Intel's driver may return the wreck
			_ = d.api.DestroyModule(module)
		}
		return nil, d.refused(name, log, err)
	}
	kernel, err := d.api.CreateKernel(module, code.Entry)
	if err != nil {
		_ = d.api.DestroyModule(module) // the first error says more
		return nil, d.refused(name, "", err)
	}
	code.Code = nil
	p := &program{code, name, module, kernel}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.programs = append(d.programs, p)
	return p, nil
}

// refused reports that the driver would not compile a kernel.
func (d *device) refused(name, log string, err error) error {
	err = d.check(err)
	e, ok := errors.AsType[*hal.Error](err)
	if !ok || errors.Is(err, hal.ErrFault) || errors.Is(err, hal.ErrOutOfMemory) {
		return err
	}
	cause := fmt.Sprintf("kernel %q: %s", name, e.Cause)
	if log != "" {
		cause += ":\n" + log
	}
	return &hal.Error{Kind: hal.ErrCompile, Code: e.Code, Cause: cause, Cure: updateDriver}
}

// launch sets the kernel's arguments, which the list copies, and appends it.
func (p *program) launch(list *ze.List, l *hal.Launch) (err error) {
	for i, a := range p.Args {
		if value, size := a.Of(l, address); a.Local() {
			err = list.SetLocal(p.kernel, i, size)
		} else {
			err = list.SetValue(p.kernel, i, value, size)
		}
		if err != nil {
			return err
		}
	}
	return list.Launch(p.kernel, l.Grid, p.Group(l.Block))
}
