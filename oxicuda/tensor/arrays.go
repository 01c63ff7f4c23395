package tensor

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

// adopt makes storage of a new array, which the call holds.
func (c *call) adopt(a nd.Array, err error) value {
	check(err)
	v := value{a, &storage{data: a.Data, born: clock.Add(1)}}.retain()
	c.held = append(c.held, v.store)
	return v
}

// hold keeps v until the call ends.
func (c *call) hold(v value) value {
	c.held = append(c.held, v.retain().store)
	return v
}

// new returns an uninitialised row-major array.
func (c *call) new(t nd.Type, shape ...int) value { return c.adopt(nd.New(c.s, t, shape...)) }

// like is new with a's shape, and its dimensions nested as a's are.
func (c *call) like(t nd.Type, a nd.Array) value {
	if !dense(a) || !t.Valid() {
		return c.adopt(nd.NewLike(c.s, t, a))
	}
	data, err := memory.Scratch[byte](c.s, a.Len()*t.Size())
	return c.adopt(nd.Array{Data: data, Type: t, Shape: a.Shape, Strides: a.Strides}, err)
}

// matrix is new for an operand of later products. Long rows of 16-bit floats, such as
// a vocabulary's logits, are padded so that tensor cores can load them without a copy.
func (c *call) matrix(t nd.Type, shape ...int) value {
	const long, aligned = 1024, 8
	last := len(shape) - 1
	if last < 1 || t.Size() != 2 || shape[last] < long || shape[last]%aligned == 0 {
		return c.new(t, shape...)
	}
	all := c.new(t, resized(shape, last, padded(shape[last]))...)
	all.store.columns = shape[last]
	return all.with(all.Slice(last, 0, shape[last], 1))
}

// padded rounds a row of 16-bit floats up to whole lines of 128 bytes.
func padded(columns int) int { return (columns + 63) / 64 * 64 }

// withPadding returns x with the padding after each row, if it is consecutive rows of a [call.matrix].
func withPadding(x value) (value, bool) {
	if x.Rank() != 2 || x.Len() == 0 || x.Shape[1] != x.store.columns || x.Strides[1] != 1 || x.Strides[0] != padded(x.Shape[1]) {
		return x, false
	}
	start, _ := memory.Distance(x.store.data, x.Data)
	return x.with(must(nd.Over(x.store.data.Slice(start, x.store.data.Len()), x.Type, x.Shape[0], x.Strides[0]))), true
}

// broadcast is new in the shape that the operands stretch to, laid out as the first that has it.
func (c *call) broadcast(t nd.Type, operands ...value) value {
	shape := operands[0].Shape
	for _, x := range operands[1:] {
		if !x.Absent() && !slices.Equal(x.Shape, shape) {
			shape = must(nd.Broadcast(shape, x.Shape))
		}
	}
	for _, x := range operands {
		if !x.Absent() && slices.Equal(x.Shape, shape) && !x.Repeats() {
			return c.like(t, x.Array)
		}
	}
	return c.new(t, shape...)
}

// eval returns an expression of the operands, which broadcast.
func (c *call) eval(t nd.Type, f each.Expr, operands ...value) value {
	y := c.broadcast(t, operands...)
	c.set(y, f, nil, operands...)
	return y
}

// set enqueues y = f of the operands.
func (c *call) set(y value, f each.Expr, scalars []float64, operands ...value) {
	arrays := make([]nd.Array, 0, 8)
	for _, x := range operands {
		arrays = append(arrays, x.Array)
	}
	check(each.RunWith(c.s, y.Array, f, scalars, arrays...))
}

// copy enqueues dst = src, and returns dst.
func (c *call) copy(dst, src value) value {
	check(each.Copy(c.s, dst.Array, src.Array))
	return dst
}

// fill enqueues the setting of every element, and returns dst.
func (c *call) fill(dst value, x float64) value {
	if dst.Type.IsInteger() && rounded(x, dst.Type) != math.Trunc(x) {
		refuse("%v cannot hold %v; use a type that does", dst.Type, x)
	}
	check(each.Fill(c.s, dst.Array, x))
	return dst
}

// cast returns x if it is absent or of type t, and otherwise a copy that is.
func (c *call) cast(x value, t nd.Type) value {
	if x.Absent() || x.Type == t {
		return x
	}
	return c.copy(c.like(t, x.Array), x)
}

// pack returns x if it is row-major, and otherwise a copy that is.
func (c *call) pack(x value) value {
	if x.Packed() {
		return x
	}
	return c.copy(c.new(x.Type, x.Shape...), x)
}

// reshape returns x in a shape of the same count, as a view if it can.
func (c *call) reshape(x value, shape ...int) value {
	view, ok := x.Reshape(shape...)
	if !ok {
		x = c.pack(x)
		view, _ = x.Reshape(shape...)
	}
	return x.with(view)
}

// rows returns x as a matrix whose rows are its last dimension.
func (c *call) rows(x value) value {
	if x.Absent() || x.Rank() == 2 {
		return x
	}
	last := x.Rank() - 1
	return c.reshape(x, nd.Count(x.Shape[:last]), x.Shape[last])
}

// indexType returns int64, or int32 on a device without it.
func (c *call) indexType() nd.Type {
	if c.s.Context().Device().Features.Has(nd.Int64.Needs()) {
		return nd.Int64
	}
	return nd.Int32
}

// indices returns an operand that must be integers.
func (c *call) indices(i int) value {
	x := c.arg(i)
	if !x.Type.IsInteger() {
		refuse("the indices are %v, and must be integers; convert them with To", x.Array)
	}
	return x
}

// floats returns an operand that must be floats.
func (c *call) floats(i int) value {
	x := c.arg(i)
	if !x.Type.IsFloat() {
		refuse("%v must be floats; convert it with To", x.Array)
	}
	return x
}

// axis returns x's dimension of that number.
func axis(x value, dim int) int { return must(nd.Axis(dim, x.Rank())) }

// resized returns a copy of a shape with one size changed.
func resized(shape []int, dim, size int) []int {
	shape = slices.Clone(shape)
	shape[dim] = size
	return shape
}
