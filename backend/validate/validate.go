// Package validate checks the arguments of each method of [backend.Backend], and works
// out the sizes that they imply, so that every implementation refuses the same calls in
// the same words. It is left to an implementation to check that a tensor is its own, and
// not freed.
//
// Each function will always refuse a type, an operation or a setting that is added after
// it. So an implementation never ignores one that it does not know.
package validate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend"
)

// Alloc checks [backend.Backend.Alloc] on a device with those types, and returns the bytes to allocate.
func Alloc(types []backend.Type, t backend.Type, shape []int) (bytes int, err error) {
	if !slices.Contains(types, t) {
		return 0, fmt.Errorf("backend.Alloc: %w: there is no %v; use one of %v", backend.ErrUnsupported, t, types)
	}
	view := backend.NewTensor(new(byte), t, shape...)
	if err := view.Err(); err != nil {
		return 0, fmt.Errorf("backend.Alloc: %w", err)
	}
	return view.Len() * t.Size(), nil
}

// Upload checks [backend.Backend.Upload].
func Upload(dst backend.Tensor, src []byte) error {
	return call("Upload").transfer(operand{"dst", dst}, src)
}

// Download checks [backend.Backend.Download].
func Download(dst []byte, src backend.Tensor) error {
	return call("Download").transfer(operand{"src", src}, dst)
}

// Copy checks [backend.Backend.Copy], and returns the distance in src, in elements,
// along each dimension of dst.
func Copy(dst, src backend.Tensor, order []int) (strides []int, err error) {
	const c = call("Copy")
	out, in := operand{"dst", dst}, operand{"src", src}
	if err := cmp.Or(c.present(out, in), c.apart(out, in)); err != nil {
		return nil, err
	}
	shape := src.Shape()
	strides = packed(shape)
	if len(order) > 0 {
		for i, dim := range slices.Sorted(slices.Values(order)) {
			if dim != i || len(order) != len(shape) {
				return nil, c.invalid("the order is %v; it must name each dimension of %v once, from 0", order, src)
			}
		}
		shape, strides = permuted(shape, order), permuted(strides, order)
	}
	return strides, c.shaped(out, shape...)
}

func permuted(values, order []int) []int {
	result := make([]int, len(order))
	for i, dim := range order {
		result[i] = values[dim]
	}
	return result
}

// Unary checks [backend.Backend.Unary].
func Unary(op backend.UnaryOp, y, x backend.Tensor) error {
	const c = call("Unary")
	out, in := operand{"y", y}, operand{"x", x}
	return cmp.Or(c.known(op, op >= backend.ReLU && op <= backend.Neg), c.alike(in, out), c.shaped(out, x.Shape()...), c.apartOrSame(out, in))
}

// Binary checks [backend.Backend.Binary], and returns the distances in a and in b, in
// elements, along each dimension of y. They are zero where an operand repeats.
func Binary(op backend.BinaryOp, y, a, b backend.Tensor) (stridesA, stridesB []int, err error) {
	const c = call("Binary")
	out, left, right := operand{"y", y}, operand{"a", a}, operand{"b", b}
	stridesA, errA := c.broadcast(left, y.Shape())
	stridesB, errB := c.broadcast(right, y.Shape())
	return stridesA, stridesB, cmp.Or(c.known(op, op >= backend.Add && op <= backend.Minimum), c.alike(left, right, out),
		errA, errB, c.apartOrSame(out, left), c.apartOrSame(out, right))
}

// Reduce checks [backend.Backend.Reduce]. It returns the sizes with which x is
// [outer, n, inner], and y is [outer, inner].
func Reduce(op backend.ReduceOp, y, x backend.Tensor, axis int) (outer, n, inner int, err error) {
	const c = call("Reduce")
	out, in, shape := operand{"y", y}, operand{"x", x}, x.Shape()
	if err := cmp.Or(c.known(op, op >= backend.Sum && op <= backend.Min), c.alike(in, out), c.apart(out, in)); err != nil {
		return 0, 0, 0, err
	}
	if axis < 0 || axis >= len(shape) {
		return 0, 0, 0, c.invalid("%v has no axis %d; they are numbered from 0", x, axis)
	}
	before, after := shape[:axis], shape[axis+1:]
	switch {
	case shape[axis] == 0 && op != backend.Sum:
		err = c.invalid("axis %d of %v is empty, and so has no %v", axis, x, op)
	case len(y.Shape()) == len(shape):
		err = c.shaped(out, slices.Concat(before, []int{1}, after)...)
	default:
		err = c.shaped(out, slices.Concat(before, after)...)
	}
	return product(before), shape[axis], product(after), err
}
