package engine

import (
	"context"
	"encoding/binary"
	"reflect"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
)

// Value is an operand in one run. A tensor has an Array, a Host or both.
type Value struct {
	Kind  graph.Kind
	Items []*Value
	Array nd.Array
	Host  *nd.Host

	constant bool // plans may depend on Host
	holds    *int // of an Array that the run made, and frees when this falls to zero
}

func owning(a nd.Array) *Value { return &Value{Array: a, holds: new(1)} }

// data returns v as something that plans may not depend on, since it changes too often.
func (v *Value) data() *Value {
	same := *v
	same.constant, same.Items = false, make([]*Value, len(v.Items))
	for i, item := range v.Items {
		same.Items[i] = item.data()
	}
	return &same
}

// Describe returns a tensor's type and shape.
func (v *Value) Describe() (nd.Type, []int) {
	if v.Host != nil {
		return v.Host.Type, v.Host.Shape
	}
	return v.Array.Type, v.Array.Shape
}

func retain(v *Value) *Value {
	if v.holds != nil {
		*v.holds++
	}
	for _, item := range v.Items {
		retain(item)
	}
	return v
}

func release(values ...*Value) {
	for _, v := range values {
		if v == nil {
			continue
		}
		if v.holds != nil {
			if *v.holds--; *v.holds == 0 {
				v.Array.Close()
			}
		}
		release(v.Items...)
	}
}

// Fetch returns a tensor's elements, and waits for them if only the device has them.
func (v *Value) Fetch(ctx context.Context, s *driver.Stream) (*nd.Host, error) {
	if v.Host != nil {
		return v.Host, nil
	}
	if err := s.Wait(ctx); err != nil {
		return nil, err
	}
	h, err := nd.Download(s, v.Array)
	if err != nil {
		return nil, err
	}
	v.Host = &h
	return v.Host, nil
}

// Take returns a tensor as a packed array that the caller owns.
func (v *Value) Take(s *driver.Stream) (nd.Array, error) {
	if v.holds != nil && *v.holds == 1 && v.Array.Packed() {
		*v.holds++
		return v.Array, nil
	}
	return v.clone(s)
}

func (v *Value) clone(s *driver.Stream) (nd.Array, error) {
	t, shape := v.Describe()
	a, err := nd.New(s, t, shape...)
	if err != nil {
		return nd.Array{}, err
	}
	if err := v.copyTo(s, a); err != nil {
		a.Close()
		return nd.Array{}, err
	}
	return a, nil
}

// onDevice returns a hold on a tensor as one that has an Array.
func (v *Value) onDevice(s *driver.Stream) (*Value, error) {
	if !v.Array.Absent() {
		return retain(v), nil
	}
	a, err := v.clone(s)
	return owning(a), err
}

// copyTo enqueues a copy to a packed array.
func (v *Value) copyTo(s *driver.Stream, a nd.Array) error {
	switch {
	case v.Array.Absent():
		return a.Data.CopyFrom(s, v.Host.Data)
	case v.Array.Packed():
		return memory.Copy(s, a.Data, v.Array.Data)
	}
	return each.Copy(s, a, v.Array)
}

// maxByContent is the most bytes of a constant that is told from others by its elements, not its address.
const maxByContent = 2048

// sign appends all that a plan may assume of v.
func (v *Value) sign(b []byte, seen bool) []byte {
	t, shape := v.Describe()
	b = binary.AppendUvarint(append(b, byte(v.Kind), byte(t), byte(len(shape))), uint64(len(v.Items)))
	for _, size := range shape {
		b = binary.AppendUvarint(b, uint64(size))
	}
	for _, item := range v.Items {
		b = item.sign(b, false)
	}
	switch {
	case v.constant && len(v.Host.Data) > maxByContent: // the plan keeps it, so no other has this address
		return binary.AppendUvarint(append(b, 'a'), uint64(reflect.ValueOf(v.Host).Pointer()))
	case v.constant:
		return append(append(b, 'c'), v.Host.Data...)
	case seen:
		return append(append(b, 's'), v.Host.Data...)
	}
	return append(b, 0)
}
