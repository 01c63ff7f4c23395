package tensor

import (
	"math"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
)

var (
	addOf      = elementwise("Add", promoted, first.Add(second), upstream, upstream)
	subOf      = elementwise("Sub", signed, first.Sub(second), upstream, upstream.Neg())
	mulOf      = elementwise("Mul", promoted, first.Mul(second), upstream.Mul(second), upstream.Mul(first))
	divOf      = elementwise("Div", floated, first.Div(second), upstream.Div(second), upstream.Mul(first.Div(second).Div(second)).Neg())
	floorDivOf = elementwise("FloorDiv", promoted, first.FloorDiv(second), zero, zero)
	modOf      = elementwise("Mod", promoted, first.Mod(second), upstream, upstream.Mul(first.FloorDiv(second)).Neg())
	powOf      = elementwise("Pow", promoted, first.Pow(second), baseSlope(second), each.Where(first.EqC(0).And(second.GeC(0)), zero, upstream.Mul(result).Mul(first.Log())))
	eqOf       = elementwise("Eq", comparing, first.Eq(second))
	neOf       = elementwise("Ne", comparing, first.Ne(second))
	ltOf       = elementwise("Lt", comparing, first.Lt(second))
	leOf       = elementwise("Le", comparing, first.Le(second))
	gtOf       = elementwise("Gt", comparing, first.Gt(second))
	geOf       = elementwise("Ge", comparing, first.Ge(second))

	addCOf      = elementwise("AddC", promoted, first.Add(scalar), upstream)
	subCOf      = elementwise("SubC", promoted, first.Sub(scalar), upstream)
	mulCOf      = elementwise("MulC", promoted, first.Mul(scalar), upstream.Mul(scalar))
	divCOf      = elementwise("DivC", floated, first.Div(scalar), upstream.Div(scalar))
	floorDivCOf = elementwise("FloorDivC", promoted, first.FloorDiv(scalar), zero)
	modCOf      = elementwise("ModC", promoted, first.Mod(scalar), upstream)
	powCOf      = elementwise("PowC", promoted, first.Pow(scalar), baseSlope(scalar))
	eqCOf       = elementwise("EqC", comparing, first.Eq(scalar))
	neCOf       = elementwise("NeC", comparing, first.Ne(scalar))
	ltCOf       = elementwise("LtC", comparing, first.Lt(scalar))
	leCOf       = elementwise("LeC", comparing, first.Le(scalar))
	gtCOf       = elementwise("GtC", comparing, first.Gt(scalar))
	geCOf       = elementwise("GeC", comparing, first.Ge(scalar))

	maximumOf = elementwise("Maximum", promoted, first.Max(second), greaterSlope(first, second), greaterSlope(second, first))
	minimumOf = elementwise("Minimum", promoted, first.Min(second), greaterSlope(second, first), greaterSlope(first, second))
	atan2Of   = elementwise("Atan2", floated, first.Atan2(second), upstream.Mul(second).Div(radiusSquared), upstream.Mul(first).Div(radiusSquared).Neg())
	andOf     = elementwise("And", promoted, first.And(second))
	orOf      = elementwise("Or", promoted, first.Or(second))
	xorOf     = elementwise("Xor", promoted, first.Xor(second))

	clampOf      = elementwise("Clamp", promoted, first.Clamp(scalar, otherScalar), where(first.Ge(scalar).And(first.Le(otherScalar))))
	clampMinOf   = elementwise("Clamp", promoted, first.Max(scalar), where(first.Ge(scalar)))
	clampMaxOf   = elementwise("Clamp", promoted, first.Min(scalar), where(first.Le(scalar)))
	whereOf      = elementwise("Where", selecting, each.Where(third, first, second), where(third), where(third.Not()))
	maskedFillOf = elementwise("MaskedFill", selecting, each.Where(second, scalar, first), where(second.Not()))

	radiusSquared = first.Square().Add(second.Square())
)

// baseSlope is the gradient of a power's base.
func baseSlope(exponent each.Expr) each.Expr {
	return each.Where(exponent.EqC(0), zero, upstream.Mul(exponent).Mul(first.Pow(exponent.SubC(1))))
}

// greaterSlope is the gradient of the operand that is chosen if a is the greater. A tie shares it.
func greaterSlope(a, b each.Expr) each.Expr {
	return each.Where(a.Lt(b), zero, each.Where(a.Eq(b), upstream.MulC(0.5), upstream))
}

// Add returns t + y.
func (t *Tensor) Add(y *Tensor) *Tensor { return addOf.of(t, y) }

// AddC is [Tensor.Add] with a number.
func (t *Tensor) AddC(y float64) *Tensor { return addCOf.with([]float64{y}, t) }

// Sub returns t - y.
func (t *Tensor) Sub(y *Tensor) *Tensor { return subOf.of(t, y) }

// SubC is [Tensor.Sub] with a number.
func (t *Tensor) SubC(y float64) *Tensor { return subCOf.with([]float64{y}, t) }

// Mul returns t·y.
func (t *Tensor) Mul(y *Tensor) *Tensor { return mulOf.of(t, y) }

// MulC is [Tensor.Mul] with a number.
func (t *Tensor) MulC(y float64) *Tensor { return mulCOf.with([]float64{y}, t) }

// Div returns t/y, which is a float even of integers.
func (t *Tensor) Div(y *Tensor) *Tensor { return divOf.of(t, y) }

// DivC is [Tensor.Div] with a number.
func (t *Tensor) DivC(y float64) *Tensor { return divCOf.with([]float64{y}, t) }

// FloorDiv returns t/y rounded down. That of integers is unspecified if y is zero.
func (t *Tensor) FloorDiv(y *Tensor) *Tensor { return floorDivOf.of(t, y) }

// FloorDivC is [Tensor.FloorDiv] with a number.
func (t *Tensor) FloorDivC(y float64) *Tensor { return floorDivCOf.with([]float64{y}, t) }

// Mod returns the remainder of FloorDiv, which has y's sign.
func (t *Tensor) Mod(y *Tensor) *Tensor { return modOf.of(t, y) }

// ModC is [Tensor.Mod] with a number.
func (t *Tensor) ModC(y float64) *Tensor { return modCOf.with([]float64{y}, t) }

// Pow returns t to the power y.
func (t *Tensor) Pow(y *Tensor) *Tensor { return powOf.of(t, y) }

// PowC is [Tensor.Pow] with a number.
func (t *Tensor) PowC(y float64) *Tensor { return powCOf.with([]float64{y}, t) }

// Eq returns whether t = y.
func (t *Tensor) Eq(y *Tensor) *Tensor { return eqOf.of(t, y) }

// EqC is [Tensor.Eq] with a number.
func (t *Tensor) EqC(y float64) *Tensor { return eqCOf.with([]float64{y}, t) }

// Ne returns whether t ≠ y.
func (t *Tensor) Ne(y *Tensor) *Tensor { return neOf.of(t, y) }

// NeC is [Tensor.Ne] with a number.
func (t *Tensor) NeC(y float64) *Tensor { return neCOf.with([]float64{y}, t) }

// Lt returns whether t < y.
func (t *Tensor) Lt(y *Tensor) *Tensor { return ltOf.of(t, y) }

// LtC is [Tensor.Lt] with a number.
func (t *Tensor) LtC(y float64) *Tensor { return ltCOf.with([]float64{y}, t) }

// Le returns whether t ≤ y.
func (t *Tensor) Le(y *Tensor) *Tensor { return leOf.of(t, y) }

// LeC is [Tensor.Le] with a number.
func (t *Tensor) LeC(y float64) *Tensor { return leCOf.with([]float64{y}, t) }

// Gt returns whether t > y.
func (t *Tensor) Gt(y *Tensor) *Tensor { return gtOf.of(t, y) }

// GtC is [Tensor.Gt] with a number.
func (t *Tensor) GtC(y float64) *Tensor { return gtCOf.with([]float64{y}, t) }

// Ge returns whether t ≥ y.
func (t *Tensor) Ge(y *Tensor) *Tensor { return geOf.of(t, y) }

// GeC is [Tensor.Ge] with a number.
func (t *Tensor) GeC(y float64) *Tensor { return geCOf.with([]float64{y}, t) }

// Maximum returns the greater of t and y, or NaN if either is.
func (t *Tensor) Maximum(y *Tensor) *Tensor { return maximumOf.of(t, y) }

// Minimum returns the lesser of t and y, or NaN if either is.
func (t *Tensor) Minimum(y *Tensor) *Tensor { return minimumOf.of(t, y) }

// Atan2 returns the angle whose tangent is t/y, from -π to π.
func (t *Tensor) Atan2(y *Tensor) *Tensor { return atan2Of.of(t, y) }

// And returns t & y, of bools or integers.
func (t *Tensor) And(y *Tensor) *Tensor { return andOf.of(t, y) }

// Or returns t | y.
func (t *Tensor) Or(y *Tensor) *Tensor { return orOf.of(t, y) }

// Xor returns t ^ y.
func (t *Tensor) Xor(y *Tensor) *Tensor { return xorOf.of(t, y) }

// Clamp keeps each element from lo to hi. An infinite bound is none.
func (t *Tensor) Clamp(lo, hi float64) *Tensor {
	switch {
	case math.IsInf(hi, 1):
		return clampMinOf.with([]float64{lo}, t)
	case math.IsInf(lo, -1):
		return clampMaxOf.with([]float64{hi}, t)
	}
	return clampOf.with([]float64{lo, hi}, t)
}

// Where returns yes where cond, which holds bools, is true, and no elsewhere. All three broadcast.
func Where(cond, yes, no *Tensor) *Tensor { return whereOf.of(yes, no, cond) }

// MaskedFill returns t with x wherever the mask, which holds bools and broadcasts, is true.
func (t *Tensor) MaskedFill(mask *Tensor, x float64) *Tensor {
	return maskedFillOf.with([]float64{x}, t, mask)
}
