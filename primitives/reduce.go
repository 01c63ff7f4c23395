package primitives

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/primitives/internal/check"
	"github.com/oxicuda-go/oxicuda/primitives/internal/elem"
	"github.com/oxicuda-go/oxicuda/primitives/internal/sweep"
)

// Reduce sets the one element of dst to the combination of all of src, or to op's
// identity if there are none. The elements are first converted to A, so that bytes
// can be summed in an int64. The operator must be commutative.
func Reduce[T, A Number](s *driver.Stream, dst memory.Buffer[A], src memory.Buffer[T], op Op[A]) error {
	err := cmp.Or(check.Usable(s, dst, src), op.check(), check.Len("dst", dst, 1), check.Apart("dst and src", dst, src))
	if err == nil {
		err = reduction[T](shapeFor(s, sweep.Folding, 0, elem.Size[T](), op.impl.Width), op.impl).Run(s, src.Len(), dst, src)
	}
	return check.Wrap("Reduce", err)
}

func reduction[T, A Number](shape sweep.Shape, op *operator[A]) *sweep.Fold {
	type key struct {
		shape sweep.Shape
		op    *operator[A]
	}
	return kit.Cached(key{shape, op}, func() *sweep.Fold {
		return sweep.NewFold(kernelName[T]("reduce", op), shape, op.Monoid,
			func(t *sweep.Tile, p *dstSrc[A, T]) []elem.Words { return liftAll(op, sweep.Load(t, p.Src)) },
			func(p *dstSrc[A, T], total elem.Words) { p.Dst.Set(total[0].Builder().Int(0), op.lower(total)) })
	})
}
