// Package planner chooses how to factorise a transform, and turns a choice into passes.
package planner

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
)

// Layout is the stride of each axis, and last that of the batch, in elements.
type Layout []int

// Packed returns the row-major layout of a shape.
func Packed(shape []int) Layout {
	l, stride := make(Layout, len(shape)+1), 1
	for i, n := range slices.Backward(shape) {
		l[i], stride = stride, stride*n
	}
	l[len(shape)] = stride
	return l
}

// Problem is a batch of forward complex transforms.
type Problem struct {
	Precision arith.Precision
	Shape     []int
	Batch     int
	Src, Dst  Layout
	Hooks     pass.Hooks
	Device    driver.Device

	forms [2]form // of each side, within a recipe
}

// counts returns the shape, and last the batch.
func (p Problem) counts() []int { return append(slices.Clip(p.Shape), p.Batch) }

// Size returns the number of elements in one transform.
func (p Problem) Size() int { return product(p.Shape) }

// MaxElements bounds a problem's size and span, with room for padding and for counting bytes.
const MaxElements = math.MaxInt >> 7

// CheckShape says what is wrong with the shape or the batch, if anything, for elements of a size in bytes.
func (p Problem) CheckShape(size int) error {
	if len(p.Shape) < 1 || len(p.Shape) > 3 || slices.Min(p.Shape) < 1 {
		return Invalid("the shape is %v; give one to three lengths, each at least 1", p.Shape)
	}
	if p.Batch < 0 {
		return Invalid("the batch is %d; it cannot be negative", p.Batch)
	}
	room := MaxElements
	for _, n := range p.counts() {
		if room /= max(n, 1); room == 0 {
			return Invalid("%d transforms of shape %v overflow an int", p.Batch, p.Shape)
		}
	}
	if limit := p.Device.MaxBuffer; int64(p.Size()*size) > limit {
		return fmt.Errorf("%w: a transform of shape %v exceeds the device's largest buffer, of %d bytes", driver.ErrLimit, p.Shape, limit)
	}
	return nil
}

// Layout checks a user's strides and distance, and fills in those that are left out.
func (p Problem) Layout(name string, strides []int, distance int) (Layout, error) {
	if len(strides) == 0 {
		strides = Packed(p.Shape)[:len(p.Shape)]
	}
	if len(strides) != len(p.Shape) || slices.Min(strides) < 1 || distance < 0 {
		return nil, Invalid("the %s layout has strides %v and distance %d; give a positive stride for each length in %v, and a distance that is not negative",
			name, strides, distance, p.Shape)
	}
	l := append(slices.Clone(strides), distance)
	for i, n := range p.counts() {
		if l[i] > MaxElements/max(n, 1) {
			return nil, Invalid("the %s layout has strides %v and distance %d, which overflow an int", name, strides, distance)
		}
		if distance == 0 && i < len(strides) {
			l[len(strides)] = max(l[len(strides)], n*l[i])
		}
	}
	return l, nil
}

// Span returns the number of elements from the first of a layout to its last.
func (p Problem) Span(l Layout) int {
	if p.Batch == 0 {
		return 0
	}
	span := 1
	for i, n := range p.counts() {
		span += (n - 1) * l[i]
	}
	return span
}

// Alike reports whether two layouts put each element in the same place.
func (p Problem) Alike(a, b Layout) bool {
	for i, n := range p.counts() {
		if n > 1 && a[i] != b[i] {
			return false
		}
	}
	return true
}

// Distinct reports whether each stride clears all that the smaller ones reach,
// so that no two elements share a place.
func (p Problem) Distinct(l Layout) bool {
	var digits []pass.Digit
	for i, n := range p.counts() {
		if n > 1 {
			digits = append(digits, pass.Digit{Count: n, Stride: l[i]})
		}
	}
	slices.SortFunc(digits, func(a, b pass.Digit) int { return cmp.Compare(a.Stride, b.Stride) })
	reach := 0
	for _, d := range digits {
		if d.Stride <= reach {
			return false
		}
		reach += (d.Count - 1) * d.Stride
	}
	return true
}

// Invalid returns an error that matches [driver.ErrInvalid].
func Invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", driver.ErrInvalid, fmt.Sprintf(format, args...))
}

func product(list []int) int {
	n := 1
	for _, x := range list {
		n *= x
	}
	return n
}
