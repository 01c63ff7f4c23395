package tensor

import (
	"math"

	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// ToHost waits for the stream, and returns t's elements in row-major order. If T is not
// their type they are converted, as Go converts numbers.
func ToHost[T Element](t *Tensor) ([]T, error) {
	h, err := download("ToHost", t, nd.TypeFor[T](), false)
	return nd.Values[T](h), err
}

// Item waits for the stream, and returns t's only element.
func (t *Tensor) Item() (float64, error) {
	h, err := download("Item", t, nd.Float64, true)
	if err != nil {
		return math.NaN(), err
	}
	return h.Float(0), nil
}

func download(name string, t *Tensor, as nd.Type, single bool) (h nd.Host, err error) {
	err = perform(name, func(c *call) {
		x := c.arg(0)
		if single && x.Len() != 1 {
			refuse("%v does not have one element; use ToHost", x.Array)
		}
		h = converted(must(nd.Download(c.s, c.pack(x).Array)), as)
	}, t)
	return h, err
}

func converted(h nd.Host, t nd.Type) nd.Host {
	if h.Type == t {
		return h
	}
	to := nd.NewHost(t, h.Shape...)
	for i := range h.Len() {
		if h.Type.IsFloat() || t.IsFloat() {
			to.SetFloat(i, h.Float(i))
		} else {
			to.SetInt(i, h.Int(i))
		}
	}
	return to
}

// rounded returns x as an element of type t would hold it.
func rounded(x float64, t nd.Type) float64 {
	h := nd.NewHost(t)
	h.SetFloat(0, x)
	return h.Float(0)
}

// CopyFrom overwrites t with values, in row-major order, converted to its type. It is a change in place.
func CopyFrom[T Element](t *Tensor, values []T) error { return overwrite(t, nd.HostOf(values)) }

func overwrite(t *Tensor, h nd.Host) error {
	return change("CopyFrom", func(c *call, x value) {
		h.Shape = x.Shape
		if check(h.Check()); x.Type == h.Type && x.Packed() {
			check(x.Data.CopyFrom(c.s, h.Data))
		} else {
			c.copy(x, c.adopt(nd.Upload(c.s, converted(h, x.Type))))
		}
	}, t)
}

// Wrap returns a tensor that is a view of a buffer, with a shape as [From] takes it. The
// buffer stays the caller's to close. A backward pass cannot tell that it was written
// other than through the tensor.
func Wrap[T Element](e *Engine, b memory.Buffer[T], shape ...int) *Tensor {
	return wrap(e, nd.Bytes(b), nd.TypeFor[T](), shape)
}

func wrap(e *Engine, data memory.Buffer[byte], t nd.Type, shape []int) *Tensor {
	return create("Wrap", e, func(c *call) value {
		check(data.Check(c.s))
		v := c.adopt(nd.Over(data, t, shapeOf(data.Len()/t.Size(), shape)...))
		v.store.borrowed = true
		return v
	})
}

// Buffer returns the elements of a contiguous tensor, for a kernel or another library.
// T is their type, or byte for any. The buffer lasts as long as t, and is not the caller's to
// close. Write it only in [Tensor.Modify], unless t is new.
func Buffer[T Element](t *Tensor) (memory.Buffer[T], error) {
	a, err := elements("Buffer", t, nd.TypeFor[T](), true)
	return nd.Buffer[T](a), err
}

// StridedBuffer is [Buffer] for any tensor: all from its first element to its last, among
// which [Tensor.Strides] finds the others.
func StridedBuffer[T Element](t *Tensor) (memory.Buffer[T], error) {
	a, err := elements("StridedBuffer", t, nd.TypeFor[T](), false)
	return nd.Buffer[T](a), err
}

func elements(name string, t *Tensor, as nd.Type, packed bool) (a nd.Array, err error) {
	err = perform(name, func(c *call) {
		switch x := c.arg(0); {
		case as != x.Type && as != nd.Uint8:
			refuse("%v does not hold %v; convert it with To", x.Array, as)
		case packed && !x.Packed():
			refuse("%v has the strides %v; call Contiguous first, or use StridedBuffer", x.Array, x.Strides)
		default:
			t.claim.mu.Lock()
			defer t.claim.mu.Unlock()
			a, t.claim.pinned = x.Array, t
		}
	}, t)
	return a, err
}
