package memory

import (
	"unsafe"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/rt"
)

// CopyFrom enqueues a copy of host into b, which has the same length. The slice
// may be reused as soon as CopyFrom returns.
func (b Buffer[T]) CopyFrom(s *driver.Stream, host []T) error {
	err := sameLength(b.Len(), len(host))
	if err == nil {
		err = rt.StreamOf(s).Upload(&b.view, bytesOf(host))
	}
	return wrap("memory.Buffer.CopyFrom", err)
}

// CopyTo waits for the stream, and copies b into host, which has the same
// length. Other goroutines that enqueue on s wait their turn meanwhile; to spare
// them, or for a deadline, call [driver.Stream.Wait] first.
func (b Buffer[T]) CopyTo(s *driver.Stream, host []T) error {
	err := sameLength(len(host), b.Len())
	if err == nil {
		err = rt.StreamOf(s).Download(bytesOf(host), &b.view)
	}
	return wrap("memory.Buffer.CopyTo", err)
}

// ToHost is [Buffer.CopyTo] into a new slice.
func (b Buffer[T]) ToHost(s *driver.Stream) ([]T, error) {
	host := make([]T, b.Len())
	if err := rt.StreamOf(s).Download(bytesOf(host), &b.view); err != nil {
		return nil, wrap("memory.Buffer.ToHost", err)
	}
	return host, nil
}

// Clear enqueues the setting of every byte of b to zero.
func (b Buffer[T]) Clear(s *driver.Stream) error {
	return wrap("memory.Buffer.Clear", rt.StreamOf(s).Zero(&b.view))
}

// Copy enqueues a copy of src into dst. They have the same length, and do not overlap.
func Copy[T any](s *driver.Stream, dst, src Buffer[T]) error {
	const op = "memory.Copy"
	if err := sameLength(dst.Len(), src.Len()); err != nil {
		return wrap(op, err)
	}
	if Overlap(dst, src) {
		return wrap(op, rt.Errorf(driver.ErrInvalid, "the source and the destination overlap; copy through a Scratch buffer"))
	}
	return wrap(op, rt.StreamOf(s).Copy(&dst.view, &src.view))
}

func sameLength(dst, src int) error {
	if dst != src {
		return rt.Errorf(driver.ErrInvalid, "the destination has %d elements and the source %d; slice the longer one", dst, src)
	}
	return nil
}

func bytesOf[T any](host []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(host))), len(host)*sizeOf[T]())
}
