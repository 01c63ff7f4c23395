package driver

import "github.com/oxicuda-go/oxicuda/internal/rt"

// Module is code that was compiled elsewhere, such as by nvcc.
type Module struct{ impl *rt.Module }

// Function is a kernel of a [Module]. Run it with launch.Call.
type Function struct{ impl *rt.Function }

// Load loads PTX text or a cubin; the emulator takes PTX only. If the code is
// refused, the error matches [ErrCompile] and holds the compiler's log.
func (c *Context) Load(image []byte) (*Module, error) {
	m, err := c.inner().Load(image)
	if err != nil {
		return nil, wrap("driver.Context.Load", err)
	}
	return &Module{m}, nil
}

// Function finds a kernel by its name in the code, which C++ mangles unless the
// kernel is extern "C". If there is none, the error matches [ErrNotFound].
func (m *Module) Function(name string) (*Function, error) {
	f, err := m.inner().Function(name)
	if err != nil {
		return nil, wrap("driver.Module.Function", err)
	}
	return &Function{f}, nil
}

// Close waits for the launches of the module's functions, and unloads it. A
// second Close does nothing.
func (m *Module) Close() error { return wrap("driver.Module.Close", m.inner().Close()) }

// Name returns the name that the function was found by.
func (f *Function) Name() string {
	if f.inner() == nil {
		return "" // the launch that gets the function reports it
	}
	return f.impl.Name
}
