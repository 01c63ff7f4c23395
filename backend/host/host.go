// Package host implements [backend.Backend] on the CPU, with gonum's matrix product.
// Nothing falls back to it: a program calls [New], or opens "host" with package oxicuda/compute.
//
// Calls run one at a time, and have finished when they return. Tensors live in Go's
// heap, so running out of memory ends the program, as it does for make. As in the
// reference BLAS, a product may skip a zero factor, and so miss a NaN in the other.
package host

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/validate"
)

// Name is the host's [backend.Info.Name].
const Name = "host"

// maxBytes bounds a tensor, so that a mistaken size is an error and not the end of the program.
const maxBytes = min(1<<35, math.MaxInt)

// New returns a Backend that computes on the CPU.
func New() backend.Backend { return new(cpu) }

type cpu struct {
	mu     sync.Mutex // held throughout each call
	closed bool
}

func (*cpu) Info() backend.Info {
	return backend.Info{
		Name: Name, Model: "gonum on " + runtime.GOARCH, Software: true, NonFinite: true,
		Types: []backend.Type{backend.Float32, backend.Float16, backend.BFloat16},
	}
}

// run does the work of a call, unless its arguments were refused or a tensor cannot be used.
func (h *cpu) run(op string, refusal error, tensors []backend.Tensor, work func()) error {
	if refusal != nil {
		return refusal
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return fmt.Errorf("backend.%s: the host is %w", op, backend.ErrClosed)
	}
	for _, t := range tensors {
		if t.IsZero() {
			continue // an optional operand
		}
		s, err := h.own(op, t)
		if err != nil {
			return err
		}
		if s.words == nil {
			return fmt.Errorf("backend.%s: %w: %v was freed", op, backend.ErrClosed, t)
		}
	}
	work()
	return nil
}

// compute is run for work that writes the first of the tensors, and has nothing to do if that is empty.
func (h *cpu) compute(op string, refusal error, tensors []backend.Tensor, work func(out []float32)) error {
	return h.run(op, refusal, tensors, func() {
		if t := tensors[0]; t.Len() > 0 {
			out := load(t)
			work(out)
			store(t, out)
		}
	})
}

func (h *cpu) own(op string, t backend.Tensor) (*storage, error) {
	if s := storageOf(t); s != nil && s.owner == h {
		return s, nil
	}
	return nil, fmt.Errorf("backend.%s: %w: %v belongs to another Backend; move it with Download and Upload", op, backend.ErrInvalid, t)
}

func (h *cpu) Alloc(typ backend.Type, shape ...int) (t backend.Tensor, err error) {
	bytes, err := validate.Alloc(h.Info().Types, typ, shape)
	if bytes > maxBytes {
		err = fmt.Errorf("backend.Alloc: %w: the shape %v takes %d bytes, and the most is %d; split it", backend.ErrLimit, shape, bytes, maxBytes)
	}
	err = h.run("Alloc", err, nil, func() {
		t = backend.NewTensor(&storage{h, make([]float32, (bytes+3)/4)}, typ, shape...)
	})
	return t, err
}

func (h *cpu) Free(t backend.Tensor) error {
	if t.IsZero() {
		return nil
	}
	s, err := h.own("Free", t)
	if err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		s.words = nil
	}
	return err
}

func (h *cpu) Upload(dst backend.Tensor, src []byte) error {
	return h.run("Upload", validate.Upload(dst, src), []backend.Tensor{dst}, func() { copy(bytesOf(dst), src) })
}

func (h *cpu) Download(dst []byte, src backend.Tensor) error {
	return h.run("Download", validate.Download(dst, src), []backend.Tensor{src}, func() { copy(dst, bytesOf(src)) })
}

func (h *cpu) Wait(context.Context) error { return h.run("Wait", nil, nil, func() {}) }

func (h *cpu) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	return nil
}
