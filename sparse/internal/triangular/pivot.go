package triangular

import (
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/sparse/internal/array"
	"github.com/oxicuda-go/oxicuda/sparse/internal/index"
	"github.com/oxicuda-go/oxicuda/sparse/internal/kernel"
)

// Flaw is what is wrong with a pivot.
type Flaw int

// The flaws. A pivot that has several is said to have the first.
const (
	Missing Flaw = iota
	NotFinite
	NotPositive // in its real part
	Zero
	flaws
)

// Flaws is a set, with a bit for each.
type Flaws uint8

// BadPivot is the error for the first row whose pivot has a flaw.
type BadPivot struct {
	Row  int
	Flaw Flaw
}

func (e BadPivot) Error() string { return fmt.Sprintf("the pivot of row %d is unusable", e.Row) }

// CheckPivots waits for the stream. It returns a [BadPivot] if any of pivots is negative,
// or is the position of a value that has one of the flaws.
func CheckPivots(s *driver.Stream, values, pivots array.Array, refused Flaws) error {
	worst, err := array.Alloc(s, array.Int32, 1)
	if err != nil {
		return err
	}
	defer worst.Close()
	if err := kernel.With(values, pivots, worst).Ints(int(refused)).Run(s, kernel.Of(checker{values.Type}), kit.For(pivots.Len())); err != nil {
		return err
	}
	mark, err := index.Last(s, worst)
	if err != nil || mark == 0 {
		return err
	}
	code := math.MaxInt32 - mark
	return BadPivot{code / int(flaws), Flaw(code % int(flaws))}
}

type checker struct{ value array.Type }

func (c checker) Name() string { return "check_pivots_" + c.value.String() }

func (c checker) Define(k *ptx.Builder) {
	kernel.InField(k, c.value, func(f field.Field[float32]) { check(f, math.MaxFloat32) }, func(f field.Field[float64]) { check(f, math.MaxFloat64) })
}

func check[F field.Real](f field.Field[F], greatest F) {
	k := f.K
	values, pivots, worst, refused := f.In(), kernel.In(k, array.Int32), ptx.Param[ptx.InOut[int32]](k), kernel.Int(k)
	for row := range k.GridStride(pivots.Len) {
		report := func(flaw Flaw, found ptx.Bool) {
			k.If(found, func() { // the earlier the row and the flaw, the higher the mark
				worst.AtomicMax(k.Int(0), ptx.Const(k, math.MaxInt32-int32(flaw)).Sub(ptx.Convert[int32](row).MulC(int32(flaws))))
			})
		}
		refuse := func(flaw Flaw, found ptx.Bool) { report(flaw, found.And(refused.AndC(1<<flaw).NeC(0))) }
		at := pivots.At(row)
		report(Missing, at.LtC(0))
		k.If(at.GeC(0), func() {
			pivot := values.At(at)
			finite := pivot.Re.Abs().LeC(greatest)
			if f.Complex {
				finite = finite.And(pivot.Im.Abs().LeC(greatest))
			}
			refuse(NotFinite, finite.Not())
			refuse(NotPositive, pivot.Re.LeC(0))
			refuse(Zero, pivot.IsZero())
		})
	}
}
