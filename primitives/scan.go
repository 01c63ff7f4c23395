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

// InclusiveScan sets each dst[i] to the combination of src[0] to src[i], after
// converting them to A. The two have one length, and may be the same buffer.
func InclusiveScan[T, A Number](s *driver.Stream, dst memory.Buffer[A], src memory.Buffer[T], op Op[A]) error {
	return check.Wrap("InclusiveScan", scan(s, dst, src, op, true))
}

// ExclusiveScan is [InclusiveScan] without src[i] itself, so dst[0] is op's identity.
func ExclusiveScan[T, A Number](s *driver.Stream, dst memory.Buffer[A], src memory.Buffer[T], op Op[A]) error {
	return check.Wrap("ExclusiveScan", scan(s, dst, src, op, false))
}

func checkScan[T, A Number](s *driver.Stream, dst memory.Buffer[A], src memory.Buffer[T], op Op[A]) error {
	return cmp.Or(check.Usable(s, dst, src), op.check(), check.Len("dst", dst, src.Len()), check.ApartOrSame("dst and src", dst, src))
}

func scan[T, A Number](s *driver.Stream, dst memory.Buffer[A], src memory.Buffer[T], op Op[A], inclusive bool) error {
	if err := checkScan(s, dst, src, op); err != nil || src.Len() == 0 {
		return err
	}
	shape := shapeFor(s, sweep.Scanning, 0, max(elem.Size[T](), elem.Size[A]()), op.impl.Width)
	return scanning[T](shape, op.impl, inclusive).Run(s, src.Len(), dst, src)
}

func scanning[T, A Number](shape sweep.Shape, op *operator[A], inclusive bool) *sweep.Scan {
	type key struct {
		shape     sweep.Shape
		op        *operator[A]
		inclusive bool
	}
	return kit.Cached(key{shape, op, inclusive}, func() *sweep.Scan {
		return sweep.NewScan(kernelName[T](scanName(inclusive), op), shape, op.Monoid, func(t *sweep.Tile, p *dstSrc[A, T]) (elem.Words, sweep.Rest) {
			prefix := t.Scan(liftAll(op, sweep.Load(t, p.Src)), op.Monoid)
			return prefix.Total, func(carry func() elem.Words) {
				results, through := prefix.From(carry())
				if inclusive {
					results = through
				}
				sweep.Store(t, p.Dst, elem.Map(results, op.lower))
			}
		})
	})
}

func scanName(inclusive bool) string {
	if inclusive {
		return "scan"
	}
	return "exscan"
}
