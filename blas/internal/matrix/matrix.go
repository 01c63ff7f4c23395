// Package matrix describes matrices in device buffers, for package blas and its kernels.
package matrix

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/oxicuda-go/oxicuda/memory"
)

// View is a matrix stored as lines a stride apart. The lines are its rows, or
// its columns if it is column-major.
type View[T any] struct {
	Data               memory.Buffer[T]
	Rows, Cols, Stride int
	ColMajor           bool
}

// T returns the transpose.
func (v View[T]) T() View[T] { return View[T]{v.Data, v.Cols, v.Rows, v.Stride, !v.ColMajor} }

// Lines returns the number of lines, and the length of each.
func (v View[T]) Lines() (count, length int) {
	if v.ColMajor {
		return v.Cols, v.Rows
	}
	return v.Rows, v.Cols
}

// Empty reports whether the matrix has no elements.
func (v View[T]) Empty() bool { return v.Rows == 0 || v.Cols == 0 }

// ElemSize returns the bytes in one element.
func (v View[T]) ElemSize() int {
	var x T
	return int(unsafe.Sizeof(x))
}

// Span returns the number of elements from the first to the last, of a valid view.
func (v View[T]) Span() int {
	if v.Empty() {
		return 0
	}
	count, length := v.Lines()
	return (count-1)*v.Stride + length
}

// Validate says what is wrong with the view, if anything.
func (v View[T]) Validate() error {
	count, length := v.Lines()
	switch {
	case v.Rows < 0 || v.Cols < 0:
		return fmt.Errorf("is %d×%d; sizes cannot be negative", v.Rows, v.Cols)
	case v.Stride < length:
		return fmt.Errorf("has a stride of %d, and needs at least %d for its rows not to overlap", v.Stride, length)
	case v.Empty():
		return nil
	case count-1 > (math.MaxInt-length)/v.Stride:
		return fmt.Errorf("is %d×%d with a stride of %d, which overflows an int", v.Rows, v.Cols, v.Stride)
	case v.Span() > v.Data.Len():
		return fmt.Errorf("is %d×%d with a stride of %d, so it needs %d elements, and its buffer has %d", v.Rows, v.Cols, v.Stride, v.Span(), v.Data.Len())
	}
	return nil
}

// alignment is what TMA and cp.async ask of each line's start, in bytes.
const alignment = 16

// Trimmed returns a valid view without what it never touches: the end of its
// buffer, which other streams may then use, and the stride of a single line,
// which then does not stand in the way of [View.Aligned].
func (v View[T]) Trimmed() View[T] {
	if count, _ := v.Lines(); count == 1 {
		v.Stride = v.PaddedLength()
	}
	v.Data = v.Data.Slice(0, v.Span())
	return v
}

// PaddedLength returns the least stride that keeps each line aligned.
func (v View[T]) PaddedLength() int {
	_, length := v.Lines()
	unit := alignment / v.ElemSize()
	return (length + unit - 1) / unit * unit
}

// Aligned reports whether every line starts on a 16-byte boundary.
func (v View[T]) Aligned() bool {
	return v.Data.Alignment() >= alignment && v.Stride*v.ElemSize()%alignment == 0
}

// Overlap reports whether two trimmed views share a byte. Blocks of one matrix
// that lie side by side do not, though their lines interleave.
func Overlap[A, B any](a View[A], b View[B]) bool {
	if !memory.Overlap(a.Data, b.Data) {
		return false
	}
	distance, _ := memory.Distance(a.Data, b.Data)
	return a.comb(0).meets(b.comb(distance))
}

// comb is count runs of width bytes, pitch apart.
type comb struct{ start, count, width, pitch int }

func (v View[T]) comb(start int) comb {
	count, length := v.Lines()
	return comb{start, count, length * v.ElemSize(), v.Stride * v.ElemSize()}
}

func (a comb) meets(b comb) bool {
	if a.start > b.start {
		a, b = b, a
	}
	if a.pitch == b.pitch {
		b.count = 1 // later runs fall on a's pattern as the first does, or past its end
	}
	for i := range b.count {
		from := b.start - a.start + i*b.pitch
		// The first of a's runs that ends after this one starts.
		first := (from + a.pitch - a.width) / a.pitch
		if first < a.count && first*a.pitch < from+b.width {
			return true
		}
	}
	return false
}
