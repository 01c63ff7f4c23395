package host

import (
	"context"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	// Large copies go through staging memory in pieces, so that the host fills or
	// empties one while the device moves another.
	stagingPiece = 4 << 20
	piecesAhead  = 3
	// commandBytes keeps each command clear of the 32-bit sizes inside some drivers.
	commandBytes = 1 << 30
)

func (q *queue) Upload(dst hal.Span, src []byte) error {
	for at := 0; at < len(src); at += stagingPiece {
		if err := q.uploadPiece(locate(dst).at(at), src[at:min(at+stagingPiece, len(src))]); err != nil {
			return err
		}
	}
	return q.dev.faulted()
}

func (q *queue) uploadPiece(dst region, src []byte) error {
	d := q.dev
	staged, err := d.staging.alloc(len(src))
	if err != nil {
		return err
	}
	copy(staged.data(), src)
	b, err := q.begin()
	if err != nil {
		d.staging.release(staged)
		return err
	}
	q.own(b, staged)
	d.api.CmdCopy(b.commands, dst.buffer, dst.offset, staged.buffer, staged.offset, len(src))
	return q.end(b, len(src) >= stagingPiece/4)
}

// fetch is a piece of a download that is on its way to staging memory.
type fetch struct {
	staged region
	ready  point
}

func (q *queue) Download(dst []byte, src hal.Span) (err error) {
	if len(dst) == 0 {
		return q.finish()
	}
	var ring [piecesAhead]fetch
	asked, got := 0, 0
	// After a failure it asks for no more, but still sees out the pieces in flight.
	for more := true; more || got < asked; more = err == nil && asked*stagingPiece < len(dst) {
		if more && asked-got < piecesAhead {
			at := asked * stagingPiece
			if ring[asked%piecesAhead], err = q.fetch(locate(src).at(at), min(stagingPiece, len(dst)-at)); err == nil {
				asked++
			}
			continue
		}
		f := ring[got%piecesAhead]
		if fault := f.ready.wait(context.Background()); fault != nil {
			return fault // closing the device frees the staging memory
		}
		copy(dst[got*stagingPiece:], f.staged.data())
		q.dev.staging.release(f.staged)
		got++
	}
	return err
}

func (q *queue) fetch(src region, size int) (fetch, error) {
	d := q.dev
	staged, err := d.staging.alloc(size)
	if err != nil {
		return fetch{}, err
	}
	b, err := q.begin()
	if err != nil {
		d.staging.release(staged)
		return fetch{}, err
	}
	d.api.CmdCopy(b.commands, staged.buffer, staged.offset, src.buffer, src.offset, size)
	d.api.CmdHostBarrier(b.commands)
	f := fetch{staged, point{q, b.number}}
	return f, q.end(b, true)
}

func (q *queue) Copy(dst, src hal.Span) error {
	if dst.Size == 0 {
		return q.dev.faulted()
	}
	b, err := q.begin()
	if err != nil {
		return err
	}
	to, from := locate(dst), locate(src)
	for at := 0; at < to.size; at += commandBytes {
		q.dev.api.CmdCopy(b.commands, to.buffer, to.offset+at, from.buffer, from.offset+at, min(commandBytes, to.size-at))
	}
	return q.end(b, false)
}

// Zero fills the whole words, which is all that Vulkan can fill, and uploads the ends.
func (q *queue) Zero(dst hal.Span) error {
	if dst.Size == 0 {
		return q.dev.faulted()
	}
	var zeros [3]byte
	r := locate(dst)
	head := min(-r.offset&3, r.size)
	words := (r.size - head) &^ 3
	for _, end := range [...]region{{r.block, r.offset, head}, r.at(head + words)} {
		if end.size > 0 {
			if err := q.uploadPiece(end, zeros[:end.size]); err != nil {
				return err
			}
		}
	}
	if words == 0 {
		return nil
	}
	b, err := q.begin()
	if err != nil {
		return err
	}
	for at := 0; at < words; at += commandBytes {
		q.dev.api.CmdZero(b.commands, r.buffer, r.offset+head+at, min(commandBytes, words-at))
	}
	return q.end(b, false)
}
