package autotune

import (
	"bytes"
	"io"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

// Sandbox owns the buffers that candidates write, so that tuning leaves the
// caller's data alone. [Op.Tune] makes it, resets it before each check and each
// timing, and frees it.
type Sandbox struct {
	stream *driver.Stream
	owned  []io.Closer
	resets []func() error
}

// Clone returns a copy of src for candidates to update in place. Every checked
// run finds it equal to src, which must not change while tuning.
func Clone[T any](box *Sandbox, src memory.Buffer[T]) (memory.Buffer[T], error) {
	return own(box, src.Len(), func(b memory.Buffer[T]) error { return memory.Copy(box.stream, b, src) })
}

// Output returns n elements for candidates to write. Every checked run finds all
// their bits set, which is a NaN in each floating-point type, so a candidate
// that skips an element cannot pass on the work of the one before.
func Output[T any](box *Sandbox, n int) (memory.Buffer[T], error) {
	return own(box, n, func(b memory.Buffer[T]) error {
		raw, err := memory.Reinterpret[byte](b)
		if err != nil {
			return err
		}
		return poison(box.stream, raw)
	})
}

func own[T any](box *Sandbox, n int, reset func(memory.Buffer[T]) error) (memory.Buffer[T], error) {
	b, err := memory.Scratch[T](box.stream, n)
	if err != nil {
		return b, err
	}
	box.owned = append(box.owned, b)
	box.resets = append(box.resets, func() error { return reset(b) })
	return b, reset(b)
}

// poison uploads a little, and doubles it on the device until b is full.
func poison(s *driver.Stream, b memory.Buffer[byte]) error {
	filled := min(b.Len(), 4096)
	err := b.Slice(0, filled).CopyFrom(s, bytes.Repeat([]byte{0xff}, filled))
	for err == nil && filled < b.Len() {
		n := min(filled, b.Len()-filled)
		err = memory.Copy(s, b.Slice(filled, filled+n), b.Slice(0, n))
		filled += n
	}
	return err
}

func (box *Sandbox) reset() error {
	for _, reset := range box.resets {
		if err := reset(); err != nil {
			return err
		}
	}
	return nil
}

func (box *Sandbox) close() {
	for _, b := range box.owned {
		_ = b.Close() // only a faulted device fails, which is reported already
	}
}
