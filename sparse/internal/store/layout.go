package store

import (
	"cmp"
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/csr"
)

// Layout is a matrix's arrays. Those that its format lacks are empty, and Col always has a type.
type Layout struct {
	Format                    Format
	Rows, Cols                int
	Offsets, Row, Col, Values array.Array
}

func layoutOf(m csr.Matrix) Layout {
	return Layout{Format: Format{Kind: CSR}, Rows: m.Rows, Cols: m.Cols, Offsets: m.Offsets, Col: m.Columns, Values: m.Values}
}

// flip returns the compressed layout of the transpose, which has the same arrays.
func (l Layout) flip() Layout {
	l.Format.Kind = CSR + CSC - l.Format.Kind
	l.Rows, l.Cols, l.Row, l.Col = l.Cols, l.Rows, l.Col, l.Row
	return l
}

// most is above every size and count of a matrix with indices of type t. Two such add up to an int.
func most(t array.Type) int { return min(t.Most(), math.MaxInt/2) }

// fits reports whether count·each + more is below most(t). None is negative.
func fits(t array.Type, count, each, more int) bool {
	return more < most(t) && (each == 0 || count <= (most(t)-1-more)/each)
}

// checkSize returns an error unless indices of type t suit a matrix with so many values.
func checkSize(t array.Type, rows, cols, values int) error {
	switch {
	case rows < 0 || cols < 0:
		return array.Invalid("the matrix is %d×%d; neither may be negative", rows, cols)
	case max(rows, cols, values) >= most(t):
		return fmt.Errorf("%w: the matrix is %d×%d with %d values; with int%d indices, each must be below %d",
			driver.ErrLimit, rows, cols, values, 8*t.Size(), most(t))
	}
	return nil
}

// checkLengths makes every check that needs no look at the indices.
func (l Layout) checkLengths(s *driver.Stream) error {
	t, f, n := l.Col.Type, l.Format, l.Values.Len()
	if err := cmp.Or(f.check(t), checkSize(t, l.Rows, l.Cols, n)); err != nil {
		return err
	}
	offsets, row, col := 0, 0, n
	switch f.Kind {
	case CSR:
		offsets = l.Rows + 1
	case CSC:
		offsets, row, col = l.Cols+1, n, 0
	case COO:
		row = n
	case BSR:
		if n%(f.Height*f.Width) != 0 {
			return array.Invalid("values has %d elements; in %s it must have whole blocks", n, f)
		}
		offsets, col = kit.CeilDiv(l.Rows, f.Height)+1, n/(f.Height*f.Width)
	case ELL:
		if n > 0 && (l.Rows == 0 || n%l.Rows != 0) {
			return array.Invalid("values has %d elements; in ELL it must have as many for each of the %d rows", n, l.Rows)
		}
	case SlicedELL:
		offsets = kit.CeilDiv(l.Rows, f.Height) + 1
	case Hybrid:
		if !fits(t, l.Rows, f.Width, 0) || n < l.Rows*f.Width {
			return array.Invalid("values has %d elements; in %s it must have at least %d for each of the %d rows", n, f, f.Width, l.Rows)
		}
		row = n - l.Rows*f.Width
	}
	check := func(name string, x array.Array, want int) error {
		if x.Len() != want {
			return array.Invalid("%s has %d elements; it must have %d, for a %d×%d matrix in %s with %d values", name, x.Len(), want, l.Rows, l.Cols, f, n)
		}
		if err := x.Bytes.Check(s); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	return cmp.Or(check("values", l.Values, n), check("offsets", l.Offsets, offsets), check(rowName, l.Row, row), check(colName, l.Col, col))
}

// The arrays of indices, as errors name them.
const rowName, colName = "row", "col"

// checkIndices fails the job at the first bad offset, or else at the first place with a bad index.
func (j *job) checkIndices(l Layout) {
	f, n := l.Format, l.Col.Len()
	switch f.Kind {
	case CSR:
		j.reject(j.badOffset(l.Offsets, n, 1))
		j.reject(j.outOfRange(colName, l.Col, 0, l.Cols))
	case CSC:
		j.reject(j.badOffset(l.Offsets, l.Row.Len(), 1))
		j.reject(j.outOfRange(rowName, l.Row, 0, l.Rows))
	case BSR:
		j.reject(j.badOffset(l.Offsets, n, 1))
		j.reject(j.outOfRange(colName, l.Col, 0, kit.CeilDiv(l.Cols, f.Width)))
	case SlicedELL:
		j.reject(j.badOffset(l.Offsets, n, f.Height))
		j.reject(earlier(j.outOfRange(colName, l.Col, -1, l.Cols), j.belowMatrix(l), 0))
	case COO, ELL, Hybrid: // an ELL part and then a COO part, either of which may be empty
		head := n - l.Row.Len()
		j.reject(j.outOfRange(colName, l.Col.Slice(0, head), -1, l.Cols))
		badCol := j.outOfRange(colName, l.Col.Slice(head, n), 0, l.Cols).after(head)
		j.reject(earlier(j.outOfRange(rowName, l.Row, 0, l.Rows), badCol, head))
	}
}
