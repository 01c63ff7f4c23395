package ze

import (
	"strings"
	"unsafe"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// CreateContext makes a context for all of a driver's devices.
func (a *API) CreateContext(d Driver) (Context, error) {
	return create[Context](&a.contextCreate, c.Int(d), c.Ptr(&contextDesc{base: tag(structureTypeContextDesc)}))
}

// DestroyContext is zeContextDestroy.
func (a *API) DestroyContext(x Context) error { return a.contextDestroy.call(c.Int(x)) }

// CreateEventPool makes room for n events that d signals and the host can see.
func (a *API) CreateEventPool(x Context, d Device, n int) (EventPool, error) {
	desc := &eventPoolDesc{tag(structureTypeEventPoolDesc), eventPoolFlagHostVisible, uint32(n)}
	return create[EventPool](&a.poolCreate, c.Int(x), c.Ptr(desc), c.Int(1), c.Ptr(&d))
}

// DestroyEventPool is zeEventPoolDestroy.
func (a *API) DestroyEventPool(p EventPool) error { return a.poolDestroy.call(c.Int(p)) }

// CreateEvent makes an event whose signal brings earlier writes into the host's view.
func (a *API) CreateEvent(p EventPool, index int) (Event, error) {
	desc := &eventDesc{tag(structureTypeEventDesc), uint32(index), eventScopeFlagHost, eventScopeFlagHost}
	return create[Event](&a.eventCreate, c.Int(p), c.Ptr(desc))
}

// DestroyEvent is zeEventDestroy.
func (a *API) DestroyEvent(e Event) error { return a.eventDestroy.call(c.Int(e)) }

// Signalled asks about an event, without waiting.
func (a *API) Signalled(e Event) (bool, error) { return a.eventStatus.ask(c.Int(e)) }

// ResetEvent is zeEventHostReset.
func (a *API) ResetEvent(e Event) error { return a.eventReset.call(c.Int(e)) }

// CreateModule compiles SPIR-V. If that fails it also returns the compiler's log.
func (a *API) CreateModule(x Context, d Device, code []uint32, flags string) (m Module, log string, err error) {
	desc := &moduleDesc{
		base: tag(structureTypeModuleDesc), format: moduleFormatILSPIRV,
		inputSize: uintptr(len(code)) * unsafe.Sizeof(code[0]), pInputModule: &code[0], pBuildFlags: cString(flags),
	}
	handle, err := create[uintptr](&a.moduleCreate, c.Int(x), c.Int(d), c.Ptr(desc), c.Ptr(&m))
	if handle == 0 {
		return m, "", err
	}
	var size uintptr
	if err != nil && a.logString.call(c.Int(handle), c.Ptr(&size), null) == nil && size > 0 {
		text := make([]byte, size)
		if a.logString.call(c.Int(handle), c.Ptr(&size), c.Ptr(&text[0])) == nil {
			log = strings.TrimSpace(goString(text))
		}
	}
	_ = a.logDestroy.call(c.Int(handle)) // the module is no worse for it
	return m, log, err
}

// DestroyModule is zeModuleDestroy.
func (a *API) DestroyModule(m Module) error { return a.moduleDestroy.call(c.Int(m)) }

// CreateKernel finds an entry point.
func (a *API) CreateKernel(m Module, name string) (Kernel, error) {
	return create[Kernel](&a.kernelCreate, c.Int(m), c.Ptr(&kernelDesc{base: tag(structureTypeKernelDesc), pKernelName: cString(name)}))
}

// DestroyKernel is zeKernelDestroy.
func (a *API) DestroyKernel(k Kernel) error { return a.kernelDestroy.call(c.Int(k)) }
