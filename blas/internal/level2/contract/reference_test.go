package contract_test

import (
	"math"
	"math/cmplx"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

func (c call) hermitian() bool { return strings.HasPrefix(c.routine, "He") }

func (f fixture) vector(n int) []complex128 {
	x := make([]complex128, n)
	for i := range x {
		x[i] = f.number()
	}
	return x
}

// matrix returns a's buffer, with NaN wherever the routine may not look.
func (f fixture) matrix(c call) []complex128 {
	a := poisoned(c.each(func(int, int, int) {}))
	c.each(func(i, j, index int) {
		switch {
		case i != j:
			a[index] = f.number()
		case c.unit:
		case c.hermitian():
			a[index] = complex(real(f.number()), math.NaN())
		case c.routine == "Trsv": // division by these is exact
			pivots := []complex128{2, -1, 4, -2, 1 + 1i, -2i}
			a[index] = pivots[f.IntN(4+2*(f.elem.Size()/f.elem.Real().Size()-1))]
		default:
			a[index] = f.number()
		}
	})
	return a
}

// times returns a·x.
func (c call) times(a, x []complex128, rows int) []complex128 {
	y := make([]complex128, rows)
	c.each(func(i, j, index int) {
		i, j, value := c.seen(i, j, a[index])
		switch {
		case i == j && c.unit:
			value = 1
		case i == j && c.hermitian():
			value = complex(real(value), 0)
		case c.hermitian():
			y[j] += cmplx.Conj(value) * x[i]
		case i != j && c.routine == "Symv":
			y[j] += value * x[i]
		}
		y[i] += value * x[j]
	})
	return y
}

// updated returns a's buffer after a rank update.
func (c call) updated(a, x, y []complex128) []complex128 {
	a = slices.Clone(a)
	c.each(func(i, j, index int) {
		i, j, value := c.seen(i, j, a[index])
		if i == j && c.hermitian() {
			value = complex(real(value), 0)
		}
		switch c.routine {
		case "Ger":
			value += c.alpha * x[i] * y[j]
		case "Gerc":
			value += c.alpha * x[i] * cmplx.Conj(y[j])
		case "Syr":
			value += c.alpha * x[i] * x[j]
		case "Syr2":
			value += c.alpha * (x[i]*y[j] + y[i]*x[j])
		case "Her":
			value += complex(real(c.alpha), 0) * x[i] * cmplx.Conj(x[j])
		case "Her2":
			value += c.alpha*x[i]*cmplx.Conj(y[j]) + cmplx.Conj(c.alpha)*y[i]*cmplx.Conj(x[j])
		}
		a[index] = value
	})
	return a
}

// check makes a call on random operands, and compares every element of every buffer.
func (f fixture) check(c call) {
	c.alpha, c.beta = f.narrow(c.alpha), f.narrow(c.beta)
	rows, cols, _ := c.seen(c.rows, c.cols, 0)
	a, x, y := f.matrix(c), f.vector(cols), f.vector(rows)
	wantA, wantX, wantY := a, x, y
	switch c.routine {
	case "Trmv":
		wantX = c.times(a, x, rows)
	case "Trsv":
		x = c.times(a, x, rows)
	case "Gemv", "Gbmv", "Symv", "Hemv":
		wantY = c.times(a, x, rows)
		for i, sum := range wantY {
			wantY[i] = c.alpha*sum + c.beta*y[i]
		}
		if c.beta == 0 {
			y = poisoned(rows)
		}
		if c.alpha == 0 {
			a, x = poisoned(len(a)), poisoned(cols)
			wantA, wantX = a, x
		}
	default:
		x, y, wantX, wantY = y, x, y, x
		if c.alpha != 0 {
			wantA = c.updated(a, x, y)
		}
	}
	o := operands{f.upload(a, c.offset), f.upload(spread(x, c.incX), 0), f.upload(spread(y, c.incY), c.offset), len(x), len(y)}
	require.NoError(f, f.run(c, o), "%+v", c)
	f.expect(c, "a", o.a, wantA)
	f.expect(c, "x", o.x, spread(wantX, c.incX))
	f.expect(c, "y", o.y, spread(wantY, c.incY))
}
