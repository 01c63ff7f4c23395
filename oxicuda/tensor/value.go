package tensor

import (
	"sync/atomic"

	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// clock orders the making of storage and of nodes.
var clock atomic.Uint64

// storage is an allocation, and a count of the tensors, nodes and calls that use it.
type storage struct {
	data      memory.Buffer[byte]
	born      uint64
	borrowed  bool // it is the caller's to free
	columns   int  // if it is a matrix with padded rows, those of each that tensors can view
	refs      atomic.Int32
	version   atomic.Uint64 // counts changes in place
	parameter atomic.Bool   // a leaf is a view of it
}

// value is a view of storage. The zero value is an absent operand.
type value struct {
	nd.Array
	store *storage
}

// with returns another view of v's storage.
func (v value) with(a nd.Array) value { return value{a, v.store} }

func (v value) retain() value {
	if v.store != nil {
		v.store.refs.Add(1)
	}
	return v
}

func (v value) release() { v.store.release() }

func (s *storage) release() {
	if s != nil && s.refs.Add(-1) == 0 && !s.borrowed {
		s.data.Close()
	}
}

func releaseAll(values []value) {
	for _, v := range values {
		v.release()
	}
}

// exclusive reports whether v's only holder may overwrite it.
func (v value) exclusive() bool {
	return v.store != nil && v.store.refs.Load() == 1 && !v.store.borrowed && !v.Repeats()
}

// layout returns v's type, shape and strides, which keep no memory alive.
func (v value) layout() nd.Array { return nd.Array{Type: v.Type, Shape: v.Shape, Strides: v.Strides} }

// span returns the elements from a's first to its last.
func span(a nd.Array) int {
	n := 1
	for dim, size := range a.Shape {
		n += (size - 1) * a.Strides[dim]
	}
	return n
}

// dense reports whether a has elements, and neither gaps nor repeats.
func dense(a nd.Array) bool { return a.Len() > 0 && span(a) == a.Len() && !a.Repeats() }

// only returns v if it is needed, and otherwise an absent value.
func only(needed bool, v value) value {
	if needed {
		return v
	}
	return value{}
}
