// Package compute implements [backend.Backend] on every device, with the kernels of
// packages blas, dnn and primitives.
//
// CUDA and the emulator are built in. For the other vendors' devices, import
// backend/all, or the one package that you need.
package compute

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/host"
	"github.com/oxicuda-go/oxicuda/backend/validate"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Open opens a device by any name that [driver.Open] takes, or "host" for package
// [host], which is never chosen unless the name or $OXICUDA_DEVICE asks for it.
//
// The first call of an operation compiles its kernels. On every device but the host,
// the size of an attention head is at most 256.
func Open(name string) (backend.Backend, error) {
	if name == host.Name || (name == "" || name == "auto") && os.Getenv("OXICUDA_DEVICE") == host.Name {
		return host.New(), nil
	}
	gpu, err := driver.Open(name)
	if err != nil {
		return nil, err
	}
	return &device{gpu.Stream()}, nil
}

// device does all its work on its context's own stream.
type device struct{ s *driver.Stream }

// storage is one allocation.
type storage struct {
	owner *device
	bytes memory.Buffer[byte]
	freed atomic.Bool // an empty buffer would not remember
}

func (d *device) Info() backend.Info {
	about := d.s.Context().Device()
	return backend.Info{
		Name: about.Name, Model: about.Model, Software: about.Software, NonFinite: about.Features&ptx.FeatureNonFinite != 0,
		Types: []backend.Type{backend.Float32, backend.Float16, backend.BFloat16},
	}
}

// named puts the method's name on an error.
func named(op string, err error) error {
	if err == nil {
		return nil
	}
	return &driver.Error{Op: "backend." + op, Err: err}
}

// run does the work of a call, unless its arguments were refused or a tensor cannot
// be used. If the first tensor is empty there is none to do.
func (d *device) run(op string, refusal error, tensors []backend.Tensor, work func() error) error {
	if refusal != nil {
		return refusal
	}
	for _, t := range tensors {
		if t.IsZero() {
			continue // an optional operand
		}
		s, err := d.own(t)
		if err == nil && s.freed.Load() {
			err = fmt.Errorf("%w: %v was freed", backend.ErrClosed, t)
		}
		if err != nil {
			return named(op, err)
		}
	}
	if tensors[0].Len() == 0 {
		return named(op, d.s.Err())
	}
	return named(op, work())
}

func (d *device) own(t backend.Tensor) (*storage, error) {
	record, _ := t.Storage()
	if s, ok := record.(*storage); ok && s.owner == d {
		return s, nil
	}
	return nil, fmt.Errorf("%w: %v belongs to another Backend; move it with Download and Upload", backend.ErrInvalid, t)
}

// bytesOf returns the memory of a tensor that run has checked.
func bytesOf(t backend.Tensor) memory.Buffer[byte] {
	record, offset := t.Storage()
	size := t.Type().Size()
	return record.(*storage).bytes.Slice(offset*size, (offset+t.Len())*size)
}

func (d *device) Alloc(t backend.Type, shape ...int) (backend.Tensor, error) {
	size, err := validate.Alloc(d.Info().Types, t, shape)
	if err != nil {
		return backend.Tensor{}, err
	}
	bytes, err := memory.Alloc[byte](d.s, size)
	if err != nil {
		return backend.Tensor{}, named("Alloc", err)
	}
	return backend.NewTensor(&storage{owner: d, bytes: bytes}, t, shape...), nil
}

func (d *device) Free(t backend.Tensor) error {
	if t.IsZero() {
		return nil
	}
	s, err := d.own(t)
	if err == nil {
		s.freed.Store(true)
		err = s.bytes.Close()
	}
	return named("Free", err)
}

func (d *device) Upload(dst backend.Tensor, src []byte) error {
	return d.run("Upload", validate.Upload(dst, src), []backend.Tensor{dst}, func() error { return bytesOf(dst).CopyFrom(d.s, src) })
}

func (d *device) Download(dst []byte, src backend.Tensor) error {
	return d.run("Download", validate.Download(dst, src), []backend.Tensor{src}, func() error { return bytesOf(src).CopyTo(d.s, dst) })
}

func (d *device) Wait(ctx context.Context) error { return named("Wait", d.s.Wait(ctx)) }

func (d *device) Close() error { return named("Close", d.s.Context().Close()) }
