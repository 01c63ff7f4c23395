package host

import (
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

const (
	// On macOS a blit moves only whole words, and a kernel does the rest.
	word = 4
	// movePiece suits the kernel's 32-bit indices, and any 32-bit sizes inside a driver.
	movePiece = ir.NarrowLimit / 2
)

func (q *queue) Upload(dst hal.Span, src []byte) error   { return q.dev.staging.Upload(q, dst, src) }
func (q *queue) Download(dst []byte, src hal.Span) error { return q.dev.staging.Download(q, dst, src) }

func (q *queue) Zero(dst hal.Span) error { return q.Copy(dst, hal.Span{}) }

// Copy clears dst if src has no memory.
func (q *queue) Copy(dst, src hal.Span) error {
	if err := q.dev.faulted(); err != nil {
		return err
	}
	inStep := src.Memory == nil || (dst.Offset-src.Offset)%word == 0
	for dst.Size > 0 {
		n, move := min(dst.Size, movePiece), q.moveBytes
		switch head := -dst.Offset & (word - 1); {
		case inStep && head > 0:
			n = min(n, head)
		case inStep && n >= word:
			n, move = n&^(word-1), q.moveWords
		}
		if err := move(dst, src, n); err != nil {
			return err
		}
		dst.Offset, src.Offset, dst.Size = dst.Offset+n, src.Offset+n, dst.Size-n
	}
	return nil
}

func (q *queue) moveWords(dst, src hal.Span, n int) error {
	b := q.begin()
	defer q.end(b)
	b.commands = append(b.commands, command{dst: locate(dst), src: locate(src), size: n})
	return nil
}

func (q *queue) moveBytes(dst, src hal.Span, n int) error {
	dst.Size, src.Size = n, n
	kernel, args := q.dev.copier, []hal.Arg{{Span: dst, Bits: uint64(n)}, {Span: src, Bits: uint64(n)}}
	if src.Memory == nil {
		kernel, args = q.dev.clearer, args[:1]
	}
	p, err := kernel()
	if err != nil {
		return err
	}
	return q.Launch(p, &hal.Launch{Grid: [3]int{(n + moveSpan - 1) / moveSpan, 1, 1}, Block: [3]int{moveBlock, 1, 1}, Args: args})
}
