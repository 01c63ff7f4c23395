package distributed

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// parameter is a tensor whose gradient is averaged.
type parameter struct {
	name    string
	value   *tensor.Tensor
	strides []int // of rank 0's value
	bucket  *bucket
	slot    *tensor.Tensor // its part of the bucket
	seated  *tensor.Tensor // what Grad returns while the gradient is in the slot
	done    bool           // the current pass has finished with it
}

// bucket is gradients of one type, side by side. Backward passes write them there, and
// optimisers read them there, so they are never copied.
type bucket struct {
	members []*parameter
	flat    *tensor.Tensor
	data    memory.Buffer[byte] // flat's
	ready   *driver.Event
	pending int // members that the current pass has not finished with
}

// slotAlignment, in bytes, is that of an allocation, so that no kernel is slower for writing to a slot.
const slotAlignment = 256

// room returns the elements from p's slot to the next.
func (p *parameter) room() int {
	unit := slotAlignment / p.value.Type().Size()
	return (p.value.Len() + unit - 1) / unit * unit
}

// partition fills buckets with parameters in their order, and returns them in the order that they fill up.
func partition(parameters []*parameter, limit int) (buckets []*bucket) {
	open, bytes := map[tensor.Type]*bucket{}, map[tensor.Type]int{}
	for _, p := range parameters {
		t := p.value.Type()
		if open[t] == nil || bytes[t] >= limit {
			open[t], bytes[t] = new(bucket), 0
		}
		p.bucket = open[t]
		p.bucket.members = append(p.bucket.members, p)
		bytes[t] += p.room() * t.Size()
	}
	for _, p := range parameters {
		if members := p.bucket.members; p == members[len(members)-1] {
			buckets = append(buckets, p.bucket)
		}
	}
	return buckets
}

// allocate makes the bucket and its slots, which outlive the scope, and moves the gradients in.
func (b *bucket) allocate(e *tensor.Engine) (err error) {
	total := 0
	for _, p := range b.members {
		total += p.room()
	}
	b.flat = tensor.Zeros(e, b.members[0].value.Type(), total).Keep()
	if b.data, err = tensor.Buffer[byte](b.flat); err != nil {
		return err
	}
	start := 0
	for _, p := range b.members {
		p.slot = nested(b.flat.Slice(0, start, start+p.value.Len()), p.value.Shape(), p.strides).Keep()
		start += p.room()
	}
	b.ready, err = e.Stream().Context().NewEvent()
	for _, p := range b.members { // at once, so that a gradient's old memory can serve the next bucket
		if err == nil && p.value.Grad() != nil {
			err = p.settle()
		}
	}
	return cmp.Or(err, e.Err())
}

// nested gives a vector a shape, whose dimensions are nested as the strides nest them.
func nested(vector *tensor.Tensor, shape, strides []int) *tensor.Tensor {
	nesting, sizes, back := make([]int, len(shape)), make([]int, len(shape)), make([]int, len(shape))
	for dim := range nesting {
		nesting[dim] = dim
	}
	slices.SortStableFunc(nesting, func(a, b int) int { return cmp.Compare(strides[b], strides[a]) })
	for depth, dim := range nesting {
		sizes[depth], back[dim] = shape[dim], depth
	}
	return vector.Reshape(sizes...).Permute(back...)
}

// settle puts the rank's gradient in the slot, or zeros if it has none.
func (p *parameter) settle() error {
	switch grad := p.value.Grad(); grad {
	case nil:
		return p.slot.Fill(0)
	case p.seated:
		return nil
	default: // of the first pass, or the caller has replaced it
		return cmp.Or(p.slot.CopyFrom(grad), p.seat())
	}
}

// seat makes the slot the parameter's gradient, and the place for its later ones.
func (p *parameter) seat() error {
	err := p.value.SetGrad(p.slot)
	p.seated = p.value.Grad()
	return err
}

// averagers has, for each type that can be averaged, the call that does so in place.
var averagers = map[tensor.Type]func(peers, memory.Buffer[byte]) error{
	tensor.Float16: average[dtype.Float16], tensor.BFloat16: average[dtype.BFloat16],
	tensor.Float32: average[float32], tensor.Float64: average[float64],
}

func average[T collective.Number](p peers, data memory.Buffer[byte]) error {
	b, err := memory.Reinterpret[T](data)
	if err != nil {
		return err
	}
	return collective.AllReduce(p.s, p.c, b, b, collective.Mean)
}

// send averages the bucket, after the work that filled it and no later work.
func (b *bucket) send(p peers) error {
	if err := p.s.Await(b.ready); err != nil {
		return err
	}
	return averagers[b.flat.Type()](p, b.data)
}

func (b *bucket) close() {
	for _, p := range b.members {
		p.slot.Close()
	}
	if b.flat.Close(); b.ready != nil {
		b.ready.Close()
	}
}
