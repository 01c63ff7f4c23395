package move

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/primitives"
)

// Sort enqueues values = x in order along an axis, and indices = where along it each came from.
// Either may be absent. Equal elements keep their order, and a NaN is greater than any number.
//
// Outputs that are shorter than x along the axis get the first elements in that order, as from a top-k.
func Sort(s *driver.Stream, values, indices, x nd.Array, axis int, descending bool) error {
	axis, err := nd.Axis(axis, x.Rank())
	if err != nil {
		return err
	}
	shape, err := sortedShape(s, values, indices, x, axis)
	if err != nil || nd.Count(shape) == 0 {
		return err
	}
	var own nd.Temporaries
	defer own.Close()
	last := x.Rank() - 1
	rows, length, k := x.Swap(axis, last), x.Shape[axis], shape[axis]
	keys, err := own.New(s, unsigned(max(x.Type.Size(), 4)), rows.Shape...)
	if err != nil {
		return err
	}
	if err := each.Run(s, keys, sortKey(x.Type, descending), rows.As(unsigned(x.Type.Size()))); err != nil {
		return err
	}
	order, err := own.New(s, nd.Uint32, append(slices.Clone(rows.Shape[:last]), k)...)
	if err != nil {
		return err
	}
	if k == length {
		err = argsort(s, order, keys, length, 8*x.Type.Size())
	} else {
		err = least(s, &own, order, keys, length)
	}
	if order = order.Swap(axis, last); err == nil && !indices.Absent() {
		err = each.Copy(s, indices, order)
	}
	if err != nil || values.Absent() {
		return err
	}
	sel, _ := Elements(x.Shape, order, axis) // it was made to fit
	return Gather(s, values, x, sel)
}

// TopK is Sort for the largest elements along an axis, or the smallest. K is the outputs' size along it.
func TopK(s *driver.Stream, values, indices, x nd.Array, axis int, largest bool) error {
	return Sort(s, values, indices, x, axis, largest)
}

// sortedShape checks a sort's operands, and returns its outputs' shape.
func sortedShape(s *driver.Stream, values, indices, x nd.Array, axis int) ([]int, error) {
	lead, other := values, indices
	if lead.Absent() {
		lead, other = other, lead
	}
	err := nd.CheckOutput(s, "a sort", lead, x, other)
	if !other.Absent() {
		err = cmp.Or(err, nd.CheckOutput(s, "a sort", other, x))
	}
	switch {
	case err != nil:
		return nil, err
	case !alikeBut(lead.Shape, x.Shape, axis) || lead.Shape[axis] > x.Shape[axis] || !other.Absent() && !slices.Equal(lead.Shape, other.Shape):
		return nil, nd.Invalid("a sort of %v along dimension %d cannot fill %v and %v", x, axis, values, indices)
	case !values.Absent() && values.Type != x.Type, !indices.Absent() && (!indices.Type.IsInteger() || indices.Type.Size() < 4):
		return nil, nd.Invalid("a sort of %v gives that type and integers of 32 bits or more, and not %v and %v", x.Type, values.Type, indices.Type)
	case x.Shape[axis] > math.MaxInt32:
		return nil, nd.Limit("a sort of %v has too many elements along dimension %d", x, axis)
	}
	return lead.Shape, nil
}

// alikeBut reports whether two shapes differ at most along an axis.
func alikeBut(a, b []int, axis int) bool {
	return len(a) == len(b) && slices.Equal(a[:axis], b[:axis]) && slices.Equal(a[axis+1:], b[axis+1:])
}

// aboveNumbers is the greatest magnitude, as bits, that is not a NaN.
var aboveNumbers = map[nd.Type]int64{
	nd.E4M3: 0x7E, nd.E5M2: 0x7C, nd.Float16: 0x7C00, nd.BFloat16: 0x7F80, nd.Float32: 0x7F80 << 16, nd.Float64: 0x7FF0 << 48,
}

// sortKey returns the unsigned number that rises in the wanted order, given an element's bits.
func sortKey(t nd.Type, descending bool) each.Expr {
	top := int64(1) << (8*t.Size() - 1)
	key, sign, rest := each.X, each.ConstInt(top), each.ConstInt(top-1)
	if t.IsFloat() {
		size := key.And(rest)
		key = each.Where(size.Gt(each.ConstInt(aboveNumbers[t])), each.ConstInt(top|(top-1)), each.Where(key.Eq(size), sign.Add(size), sign.Sub(size)))
	} else if t.IsInteger() && !t.IsUnsigned() {
		key = key.Xor(sign)
	}
	if descending {
		key = key.Not()
	}
	return key
}

// argsort orders each row of unsigned keys by their low bits.
func argsort(s *driver.Stream, order, keys nd.Array, length, bits int) error {
	if keys.Type == nd.Uint64 {
		return primitives.ArgsortRows(s, nd.Buffer[uint32](order), nd.Buffer[uint64](keys), length)
	}
	return primitives.ArgsortRows(s, nd.Buffer[uint32](order), nd.Buffer[uint32](keys), length, primitives.BitRange(0, bits))
}

// least is argsort for the first few of each row.
func least(s *driver.Stream, own *nd.Temporaries, order, keys nd.Array, length int) error {
	found, err := own.New(s, keys.Type, order.Shape...)
	if err != nil {
		return err
	} else if keys.Type == nd.Uint64 {
		return primitives.TopKRows(s, nd.Buffer[uint64](found), nd.Buffer[uint32](order), nd.Buffer[uint64](keys), length, primitives.Smallest())
	}
	return primitives.TopKRows(s, nd.Buffer[uint32](found), nd.Buffer[uint32](order), nd.Buffer[uint32](keys), length, primitives.Smallest())
}
