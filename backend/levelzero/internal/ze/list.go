package ze

import c "github.com/oxicuda-go/oxicuda/internal/dynlib"

// InOrderSince is the first version whose lists can keep their commands in order.
const InOrderSince Version = 1<<16 | 7

const commandQueueFlagInOrder = 1 << 1

// List is an immediate command list: the device starts on a command as soon as it
// is appended. Unless the list is in order, only a barrier keeps commands apart.
type List struct {
	api    *API
	handle c.Arg

	// What calls point to, kept here so that they allocate nothing.
	word   uint64
	groups groupCount
	region copyRegion
}

// CreateList makes a list on the first engine of a group.
func (a *API) CreateList(x Context, d Device, group int, inOrder bool) (*List, error) {
	desc := &commandQueueDesc{base: tag(structureTypeCommandQueueDesc), ordinal: uint32(group), mode: commandQueueModeAsynchronous}
	if inOrder {
		desc.flags = commandQueueFlagInOrder
	}
	handle, err := create[uintptr](&a.listCreate, c.Int(x), c.Int(d), c.Ptr(desc))
	if err != nil {
		return nil, err
	}
	return &List{api: a, handle: c.Int(handle)}, nil
}

// Destroy releases a list whose commands have finished.
func (l *List) Destroy() error { return l.api.listDestroy.call(l.handle) }

// CanTidy reports whether a driver's lists have [List.Tidy].
func (a *API) CanTidy(d *DriverInfo) bool { return a.synchronize.f != 0 && d.API >= MakeVersion(1, 6) }

// Tidy reports whether the list is idle, without waiting. If so the driver takes back what
// finished commands held, such as a copy of each fill's pattern, which it otherwise never does.
func (l *List) Tidy() (bool, error) { return l.api.synchronize.ask(l.handle, none) }

// SetValue sets an argument of k, for its next launch on any list, to the low bytes of value.
func (l *List) SetValue(k Kernel, index int, value uint64, size int) error {
	l.word = value
	return l.api.setArgument.call(c.Int(k), c.Int(index), c.Int(size), c.Ptr(&l.word))
}

// SetLocal is SetValue for an argument that is so many bytes of local memory.
func (l *List) SetLocal(k Kernel, index, size int) error {
	return l.api.setArgument.call(c.Int(k), c.Int(index), c.Int(size), null)
}

// Launch appends a run of k, with the arguments that it has now.
func (l *List) Launch(k Kernel, groups, size [3]int) error {
	if err := l.api.setGroupSize.call(c.Int(k), c.Int(size[0]), c.Int(size[1]), c.Int(size[2])); err != nil {
		return err
	}
	l.groups = groupCount{uint32(groups[0]), uint32(groups[1]), uint32(groups[2])}
	return l.api.launch.call(l.handle, c.Int(k), c.Ptr(&l.groups), null, none, null)
}

// Copy appends a copy.
func (l *List) Copy(dst, src Address, size int) error {
	return l.api.copy.call(l.handle, c.Int(dst), c.Int(src), c.Int(size), null, none, null)
}

// Box is the corner of a box of bytes, and the distances between its rows and its planes.
type Box struct {
	At         Address
	Row, Plane uint32
}

// CopyBox appends a copy of a box, whose size is in bytes, rows and planes.
func (l *List) CopyBox(dst, src Box, size [3]uint32) error {
	l.region = copyRegion{width: size[0], height: size[1], depth: size[2]}
	return l.api.copyRegion.call(l.handle,
		c.Int(dst.At), c.Ptr(&l.region), c.Int(dst.Row), c.Int(dst.Plane),
		c.Int(src.At), c.Ptr(&l.region), c.Int(src.Row), c.Int(src.Plane), null, none, null)
}

// Fill appends the repeating of the low bytes of pattern, as many as period says.
func (l *List) Fill(dst Address, size int, pattern uint64, period int) error {
	l.word = pattern
	return l.api.fill.call(l.handle, c.Int(dst), c.Ptr(&l.word), c.Int(period), c.Int(size), null, none, null)
}

// Prefetch appends the moving of shared memory to the list's device.
func (l *List) Prefetch(at Address, size int) error {
	return l.api.prefetch.call(l.handle, c.Int(at), c.Int(size))
}

// Advise appends advice on how d uses shared memory.
func (l *List) Advise(d Device, at Address, size int, advice Advice) error {
	return l.api.advise.call(l.handle, c.Int(d), c.Int(at), c.Int(size), c.Int(advice))
}

// Barrier makes later commands follow earlier ones. Between them it signals e, unless that is zero.
func (l *List) Barrier(e Event) error { return l.api.barrier.call(l.handle, c.Int(e), none, null) }

// WaitFor holds later commands until e is signalled.
func (l *List) WaitFor(e Event) error {
	l.word = uint64(e)
	return l.api.waitFor.call(l.handle, c.Int(1), c.Ptr(&l.word))
}

// Timestamp appends the writing of the device's clock, as eight bytes.
func (l *List) Timestamp(dst Address) error {
	return l.api.timestamp.call(l.handle, c.Int(dst), null, none, null)
}
