package host

import (
	"encoding/binary"
	"fmt"
	"math"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

var _ interface {
	hal.Pinner
	hal.Unifier
	hal.Pitcher
	hal.Wrapper
	hal.Reserver
	hal.Peer
} = (*device)(nil)

// memory is an allocation. An ordinary one keeps its address to itself: that is for
// giving to peers and other processes, and neither is offered.
type memory struct {
	dev *device
	at  ze.Address
}

func (m *memory) base() ze.Address { return m.at }
func (m *memory) Close() error     { return m.dev.closed(m.dev.api.Free(m.dev.context.handle, m.at)) }

// hostMemory is pinned or shared.
type hostMemory struct{ memory }

func (m *hostMemory) Address() uint64 { return uint64(m.at) }

func (m *hostMemory) Bytes(offset, size int) []byte {
	return unsafe.Slice(dynlib.At[byte](uintptr(m.at)+uintptr(offset)), size)
}

// start returns the address of a span that is not empty.
func start(s hal.Span) ze.Address {
	return s.Memory.(interface{ base() ze.Address }).base() + ze.Address(s.Offset)
}

func address(s hal.Span) uint64 { return uint64(start(s)) }

// padded rounds a size up, as a kernel may reach the whole word that a buffer's last element lies in.
func padded(size int) int { return roundUp(size, hal.Alignment) }

func roundUp(size, unit int) int { return (size + unit - 1) / unit * unit }

func (d *device) Alloc(size int) (hal.Memory, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	at, err := d.api.AllocDevice(d.context.handle, d.desc.Handle, padded(size), hal.Alignment)
	if err != nil {
		return nil, d.check(err)
	}
	return &memory{d, at}, nil
}

func (d *device) AllocPinned(size int) (hal.HostMemory, int, error) { return d.allocHost(size, false) }

func (d *device) AllocUnified(size int) (hal.HostMemory, int, error) {
	return d.allocHost(size, d.migrates())
}

// migrates reports whether the system moves shared memory by itself. Otherwise the
// driver would do it in a signal handler, and the host could not touch it while
// kernels run; there unified memory is pinned memory, which stays where it is.
func (d *device) migrates() bool {
	return has(d.desc.Access.SharedSingleDeviceAllocCapabilities, ze.MemoryAccessCapFlagConcurrent)
}

func (d *device) allocHost(size int, shared bool) (_ hal.HostMemory, offset int, err error) {
	if err := d.faulted(); err != nil {
		return nil, 0, err
	}
	m := &hostMemory{memory{dev: d}}
	if shared {
		m.at, err = d.api.AllocShared(d.context.handle, d.desc.Handle, padded(size), hal.Alignment)
	} else {
		m.at, err = d.api.AllocHost(d.context.handle, padded(size), hal.Alignment)
	}
	if err != nil {
		return nil, 0, d.check(err)
	}
	return m, 0, nil
}

// borrowed is memory that others allocated.
type borrowed uint64

func (b borrowed) Address() uint64  { return uint64(b) }
func (b borrowed) base() ze.Address { return ze.Address(b) }
func (borrowed) Close() error       { return nil }

func (d *device) Wrap(at uint64, size int) (hal.Memory, int, error) {
	if err := d.faulted(); err != nil {
		return nil, 0, err
	}
	room, err := d.api.Room(d.context.handle, d.desc.Handle, ze.Address(at))
	if err != nil {
		return nil, 0, d.check(err)
	}
	if room < size {
		return nil, 0, &hal.Error{
			Kind: hal.ErrInvalid, Cause: fmt.Sprintf("the device has %d bytes at %#x, not %d", room, at, size),
			Cure: "pass the address of one of its pinned or unified buffers",
		}
	}
	offset := at % hal.Alignment
	return borrowed(at - offset), int(offset), nil
}

func (*device) Register([]byte) (hal.HostMemory, int, error) {
	return nil, 0, &hal.Error{Kind: hal.ErrUnsupported, Cause: "Level Zero cannot page-lock memory that it did not allocate", Cure: "use memory.AllocPinned"}
}

// Prefetch is a hint that Level Zero takes only towards the device.
func (d *device) Prefetch(q hal.Queue, s hal.Span, toHost bool) error {
	if toHost || s.Size == 0 || !d.migrates() {
		return d.faulted()
	}
	return q.(*queue).add(&op{kind: opPrefetch, dst: start(s), size: s.Size})
}

// Advise passes on the hints that Level Zero has a word for.
func (d *device) Advise(s hal.Span, a hal.Advice, host, set bool) error {
	give, withdraw := ze.MemoryAdviceSetReadMostly, ze.MemoryAdviceClearReadMostly
	switch {
	case !d.migrates():
		return d.faulted()
	case a == hal.PreferredLocation && !host:
		give, withdraw = ze.MemoryAdviceSetPreferredLocation, ze.MemoryAdviceClearPreferredLocation
	case a != hal.ReadMostly:
		return d.faulted()
	}
	o := &op{kind: opAdvise, dst: start(s), size: s.Size, advice: withdraw}
	if set {
		o.advice = give
	}
	q, err := d.NewQueue() // advice is a command
	if err != nil {
		return err
	}
	if err := q.(*queue).add(o); err != nil {
		_ = q.Close() // the first error says more
		return err
	}
	return q.Close()
}

func (*device) CopyPitched(q hal.Queue, dst, src hal.Pitched, e hal.Extent) error {
	if uint64(max(dst.Size, dst.Pitch.Row, dst.Plane, src.Size, src.Pitch.Row, src.Plane)) > math.MaxUint32 {
		return e.EachRow(func(y, z int) error { return q.Copy(dst.Row(e, y, z), src.Row(e, y, z)) })
	}
	box := func(p hal.Pitched) ze.Box {
		return ze.Box{At: start(p.Span), Row: uint32(p.Pitch.Row), Plane: uint32(p.Plane)}
	}
	return q.(*queue).add(&op{kind: opCopyBox, to: box(dst), from: box(src), extent: [3]uint32{uint32(e.Width), uint32(e.Height), uint32(e.Depth)}})
}

func (*device) Fill(q hal.Queue, dst hal.Pitched, e hal.Extent, pattern []byte) error {
	var word [8]byte
	period := copy(word[:], pattern)
	return e.EachRow(func(y, z int) error {
		return q.(*queue).fill(dst.Row(e, y, z), binary.LittleEndian.Uint64(word[:]), period)
	})
}
