package blas

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/blas/internal/matrix"
	"github.com/oxicuda-go/oxicuda/memory"
)

// Matrix is a view of a buffer as a matrix. It is cheap to copy, and owns
// nothing. Making one checks nothing: a matrix that does not fit its buffer is
// reported by the operation that gets it.
type Matrix[T any] struct{ view matrix.View[T] }

// NewMatrix returns the row-major matrix at the start of data. For
// column-major data, swap rows and cols and take [Matrix.T].
func NewMatrix[T any](rows, cols int, data memory.Buffer[T]) Matrix[T] {
	return NewStrided(rows, cols, cols, data)
}

// NewStrided is [NewMatrix] for rows that start stride elements apart. No
// operation reads or writes what lies between them.
func NewStrided[T any](rows, cols, stride int, data memory.Buffer[T]) Matrix[T] {
	return Matrix[T]{matrix.View[T]{Data: data, Rows: rows, Cols: cols, Stride: stride}}
}

// Dims returns the numbers of rows and columns.
func (m Matrix[T]) Dims() (rows, cols int) { return m.view.Rows, m.view.Cols }

// T returns the transpose, which shares m's elements.
func (m Matrix[T]) T() Matrix[T] { return Matrix[T]{m.view.T()} }

// Slice returns the view of rows i to k-1 and columns j to l-1, as gonum's
// matrices do. It panics unless 0 ≤ i ≤ k ≤ rows and 0 ≤ j ≤ l ≤ cols.
func (m Matrix[T]) Slice(i, k, j, l int) Matrix[T] {
	v := m.view
	if i < 0 || k < i || v.Rows < k || j < 0 || l < j || v.Cols < l {
		panic(fmt.Sprintf("blas: slice [%d:%d, %d:%d] is out of range of a %d×%d matrix", i, k, j, l, v.Rows, v.Cols))
	}
	if v.Validate() != nil {
		return m // still bad, for the operation to report
	}
	first := i*v.Stride + j
	if v.ColMajor {
		first = j*v.Stride + i
	}
	if v.Rows, v.Cols = k-i, l-j; !v.Empty() {
		v.Data = v.Data.Slice(first, first+v.Span())
	}
	return Matrix[T]{v}
}
