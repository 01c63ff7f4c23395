// Package fake is a back end for testing the runtime. It runs nothing and holds
// no data. Instead it counts calls, and works out with vector clocks whether the
// order that the runtime asked for would be safe on a device that ran every
// queue as early or as late as it may. For tests that need results, [Rationed]
// is the emulator with allocations that fail.
package fake

import (
	"fmt"
	"sync"
	"testing"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Device is a fake device. Set its exported fields before opening it.
type Device struct {
	Hardware hal.Info
	// Null makes Launch and Zero return at once, unrecorded, for measuring the layers above.
	Null bool
	// Hook, if set, is called at the start of Open, Alloc, Compile, Launch, Upload,
	// Await and Wait, with that name and any kernel's. It may block, or fail the call.
	Hook func(call, kernel string) error

	t     testing.TB
	index int

	mu     sync.Mutex
	counts Counts
	host   clock // the work that the host has waited for
	last   Launch
}

// Counts is what a device has been asked to do.
type Counts struct {
	Allocs, Compiles, Launches int
	Records, Awaits, Waits     int
	Bytes                      int // allocated now
	Open                       int // allocations, queues, events and modules
}

// Launch is a launch that a device was given.
type Launch struct {
	hal.Launch
	Variant ir.Variant
}

var backend registry

type registry struct {
	sync.Mutex
	adapters []hal.Adapter
}

func (*registry) Name() string { return "fake" }

func (r *registry) Adapters() ([]hal.Adapter, error) {
	r.Lock()
	defer r.Unlock()
	return r.adapters, nil
}

// add lists an adapter, and returns its number.
func (r *registry) add(a hal.Adapter) int {
	r.Lock()
	defer r.Unlock()
	r.adapters = append(r.adapters, a)
	return len(r.adapters) - 1
}

// After the emulator, so that it is opened only by name.
func init() { hal.Register(&backend, hal.Emulated+1) }

// New adds a device with an H100's limits and every feature. It fails the test
// on a race between queues, and on anything closed too early, twice, or never.
func New(t testing.TB) *Device {
	d := &Device{t: t, host: clock{}, Hardware: hal.Info{
		Model: "fake", Software: true, Features: ^ir.Feature(0),
		Processors: 132, SubgroupSize: 32, MaxThreads: 1024,
		MaxBlock: [3]int{1024, 1024, 64}, MaxGrid: [3]int{1<<31 - 1, 65535, 65535},
		MaxShared: 227 << 10, Memory: 80 << 30, MaxBuffer: 80 << 30,
	}}
	d.index = backend.add(d)
	return d
}

// Name returns what driver.Open takes.
func (d *Device) Name() string { return fmt.Sprintf("fake:%d", d.index) }

// Counts returns the counts so far.
func (d *Device) Counts() Counts {
	defer d.lock()()
	return d.counts
}

// LastLaunch returns the latest launch.
func (d *Device) LastLaunch() Launch {
	defer d.lock()()
	return d.last
}

func (d *Device) lock() (unlock func()) {
	d.mu.Lock()
	return d.mu.Unlock
}

func (d *Device) hook(call, kernel string) error {
	if d.Hook == nil {
		return nil
	}
	return d.Hook(call, kernel)
}

// Info implements hal.Device.
func (d *Device) Info() hal.Info { return d.Hardware }

// Open implements hal.Adapter.
func (d *Device) Open(string) (hal.Device, error) { return d, d.hook("Open", "") }

// Close implements hal.Device.
func (d *Device) Close() error {
	if open := d.Counts().Open; open != 0 {
		d.t.Errorf("the device was closed with %d things open", open)
	}
	return nil
}

// object is anything that a device makes and its user closes.
type object struct {
	dev    *Device
	closed bool
}

func (d *Device) newObject() object {
	d.counts.Open++
	return object{dev: d}
}

func (o *object) use() {
	if o.closed {
		o.dev.t.Errorf("something was used after its Close")
	}
}

func (o *object) Close() error {
	defer o.dev.lock()()
	o.use()
	o.closed = true
	o.dev.counts.Open--
	return nil
}

// memory is an allocation, or a module's code.
type memory struct {
	object
	size     int
	accesses []access
}

// Alloc implements hal.Device.
func (d *Device) Alloc(size int) (hal.Memory, error) {
	if err := d.hook("Alloc", ""); err != nil {
		return nil, err
	}
	defer d.lock()()
	if int64(d.counts.Bytes+size) > d.Hardware.Memory {
		return nil, &hal.Error{Kind: hal.ErrOutOfMemory, Code: 2, Cause: "the fake device is full"}
	}
	d.counts.Allocs++
	d.counts.Bytes += size
	return &memory{object: d.newObject(), size: size}, nil
}

func (m *memory) Close() error {
	unlock := m.dev.lock()
	m.dev.counts.Bytes -= m.size
	for _, a := range m.accesses {
		if m.dev.host[a.queue] < a.time && !a.queue.closed {
			m.dev.t.Errorf("memory was freed under work that nobody waited for")
			break
		}
	}
	unlock()
	return m.object.Close()
}

type program struct {
	name    string
	kernel  *ir.Kernel // nil for a foreign one
	variant ir.Variant
	code    *memory // of a foreign one
}

func (p *program) Name() string { return p.name }

// Compile implements hal.Device.
func (d *Device) Compile(k *ir.Kernel, v ir.Variant) (hal.Program, error) {
	if err := d.hook("Compile", k.Name); err != nil {
		return nil, err
	}
	defer d.lock()()
	d.counts.Compiles++
	return &program{name: k.Name, kernel: k, variant: v}, nil
}

// module has a function of every name, whose parameters the image lists.
type module struct {
	*memory
	params []hal.ForeignParam
}

// Image returns what Load takes, for functions with these parameters.
func Image(params ...hal.ForeignParam) []byte {
	image := []byte{0}
	for _, p := range params {
		image = append(image, byte(p.Size), byte(p.Type))
	}
	return image
}

// Load implements hal.Device.
func (d *Device) Load(image []byte) (hal.Module, error) {
	defer d.lock()()
	m := &module{memory: &memory{object: d.newObject()}}
	for i := 1; i+1 < len(image); i += 2 {
		m.params = append(m.params, hal.ForeignParam{Size: int(image[i]), Type: ir.Type(image[i+1])})
	}
	return m, nil
}

func (m *module) Function(name string) (hal.Program, []hal.ForeignParam, error) {
	defer m.dev.lock()()
	m.use()
	return &program{name: name, code: m.memory}, m.params, nil
}
