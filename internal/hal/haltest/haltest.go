// Package haltest checks that a back end keeps the promises of package hal.
package haltest

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// Run runs the suite, each case on a device of its own opened with the given
// limit. It leaves out [Fault].
func Run(t *testing.T, a hal.Adapter, limit string) {
	// Held throughout, so that a driver need not start afresh for each case.
	Open(t, a, limit)
	for _, c := range []struct {
		name  string
		needs ir.Feature
		test  func(*Rig)
	}{
		{"Info", 0, info},
		{"Limits", 0, func(r *Rig) { limits(r, a) }},
		{"RoundTrip", 0, roundTrip},
		{"CopyAndZero", 0, copyAndZero},
		{"EmptySpans", 0, emptySpans},
		{"UploadKeepsNoSlice", 0, uploadKeepsNoSlice},
		{"OutOfMemory", 0, outOfMemory},
		{"Events", 0, events},
		{"Await", 0, await},
		{"Deadline", 0, deadline},
		{"Callbacks", 0, callbacks},
		{"Launch", 0, launch},
		{"SharedMemory", 0, sharedMemory},
		{"Tensors", ir.FeatTMA, tensors},
		{"Goroutines", 0, goroutines},
		{"ForeignKernel", ir.FeatInlinePTX, foreignKernel},
		{"ForeignSharedMemory", ir.FeatInlinePTX, foreignSharedMemory},
		{"ForeignErrors", ir.FeatInlinePTX, foreignErrors},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := Open(t, a, limit)
			if lacks := c.needs &^ r.Device.Info().Features; lacks != 0 {
				t.Skipf("the device lacks %v", lacks)
			}
			c.test(r)
		})
	}
}

// Rig is an open device with one queue. What its methods make is closed when
// the test ends, and their errors fail the test.
type Rig struct {
	T      *testing.T
	Device hal.Device
	Queue  hal.Queue
}

// Open opens a device for the length of a test.
func Open(t *testing.T, a hal.Adapter, limit string) *Rig {
	t.Helper()
	r := &Rig{T: t}
	d, err := a.Open(limit)
	r.Device = own(r, d, err)
	r.Queue = r.NewQueue()
	return r
}

func own[C interface{ Close() error }](r *Rig, c C, err error) C {
	r.T.Helper()
	r.Must(err)
	r.T.Cleanup(func() { assert.NoError(r.T, c.Close()) })
	return c
}

// Must stops the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	require.NoError(r.T, err)
}

// NewQueue makes another queue.
func (r *Rig) NewQueue() hal.Queue {
	r.T.Helper()
	q, err := r.Device.NewQueue()
	return own(r, q, err)
}

// NewEvent makes a timed event.
func (r *Rig) NewEvent() hal.Event {
	r.T.Helper()
	e, err := r.Device.NewEvent(true)
	return own(r, e, err)
}

// Alloc returns the whole of a new allocation.
func (r *Rig) Alloc(size int) hal.Span {
	r.T.Helper()
	m, err := r.Device.Alloc(size)
	return hal.Span{Memory: own(r, m, err), Size: size}
}

// From returns a new allocation to which the upload of words is enqueued.
func (r *Rig) From(words []uint32) hal.Span {
	r.T.Helper()
	s := r.Alloc(4 * len(words))
	r.Must(r.Queue.Upload(s, bytesOf(words)))
	return s
}

// Words downloads a span.
func (r *Rig) Words(s hal.Span) []uint32 {
	r.T.Helper()
	words := make([]uint32, s.Size/4)
	r.Must(r.Queue.Download(bytesOf(words), s))
	return words
}

// Finish waits for the queue.
func (r *Rig) Finish() {
	r.T.Helper()
	e := r.NewEvent()
	r.Must(r.Queue.Record(e))
	r.Must(e.Wait(context.Background()))
}

// hold stops the queue until the function that it returns is called. It gives
// way in the end, so that a back end which waits for it fails rather than hangs.
func (r *Rig) hold() (release func()) {
	r.T.Helper()
	gate := make(chan struct{})
	release = sync.OnceFunc(func() { close(gate) })
	r.T.Cleanup(release)
	time.AfterFunc(10*time.Second, release)
	r.Must(r.Queue.Call(func() { <-gate }))
	return release
}

func bytesOf(words []uint32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), 4*len(words))
}

func part(s hal.Span, offset, size int) hal.Span {
	return hal.Span{Memory: s.Memory, Offset: s.Offset + offset, Size: size}
}

// Count returns the n numbers from first.
func Count(first uint32, n int) []uint32 {
	words := make([]uint32, n)
	for i := range words {
		words[i] = first + uint32(i)
	}
	return words
}

func repeat(word uint32, n int) []uint32 { return slices.Repeat([]uint32{word}, n) }
