package primitives

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/check"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/sweep"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// ArgMin sets the one element of dst to the position of the least element of src,
// which is not empty. Of equals it takes the first, and a NaN before any number.
func ArgMin[T Number, I Index](s *driver.Stream, dst memory.Buffer[I], src memory.Buffer[T]) error {
	return check.Wrap("ArgMin", argExtremum(s, dst, src, false))
}

// ArgMax is [ArgMin] for the greatest element. It too takes a NaN before any number.
func ArgMax[T Number, I Index](s *driver.Stream, dst memory.Buffer[I], src memory.Buffer[T]) error {
	return check.Wrap("ArgMax", argExtremum(s, dst, src, true))
}

func argExtremum[T Number, I Index](s *driver.Stream, dst memory.Buffer[I], src memory.Buffer[T], greatest bool) error {
	n := src.Len()
	if err := cmp.Or(check.Usable(s, dst, src), check.Len("dst", dst, 1), check.Fits[I](n-1), check.Apart("dst and src", dst, src)); err != nil {
		return err
	}
	if n == 0 {
		return check.Invalid("src is empty, so no element is the answer; check its length first")
	}
	return argReduction[T, I](shapeFor(s, sweep.Folding, n, elem.Size[T](), elem.Width[T]()), greatest).Run(s, n, dst, src)
}

// argReduction finds the least of integers whose high words order the elements, and
// whose low words are their positions.
func argReduction[T Number, I Index](shape sweep.Shape, greatest bool) *sweep.Fold {
	type key struct {
		shape    sweep.Shape
		greatest bool
	}
	return kit.Cached(key{shape, greatest}, func() *sweep.Fold {
		low, name := elem.Count(shape.Wide).Width, "primitives.argmin."
		if greatest {
			name = "primitives.argmax."
		}
		m := elem.Monoid{Width: low + elem.Width[T](), Combine: elem.Least}
		m.Identity = func(k *ptx.Builder) elem.Words { return slices.Repeat(elem.Const(k, ^uint32(0)), m.Width) }
		return sweep.NewFold(name+elem.Name[T](), shape, m, func(t *sweep.Tile, p *dstSrc[I, T]) (items []elem.Words) {
			for i, x := range sweep.Load(t, p.Src) {
				order := elem.Key(x)
				if greatest {
					order = elem.Reverse[T](order)
				}
				items = append(items, slices.Concat(elem.PackInt(t.Position(i), shape.Wide), order))
			}
			return items
		}, func(p *dstSrc[I, T], least elem.Words) {
			p.Dst.Set(least[0].Builder().Int(0), ptx.Convert[I](elem.UnpackInt(least[:low])))
		})
	})
}
