package each

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Copy enqueues dst = src, which is broadcast and cast. Elements of one type keep their
// bits. That works on any device, as do casts between 64-bit integers and narrower ones.
func Copy(s *driver.Stream, dst, src nd.Array) error {
	switch {
	case dst.Absent() || src.Absent():
		return nd.Invalid("a copy needs both its arrays")
	case dst.Type == src.Type && inWords(s, dst):
		return Run(s, Words(dst), X, Words(src))
	case dst.Type == src.Type:
		return Run(s, bits(dst), X, bits(src))
	case dst.Type.IsFloat() || src.Type.IsFloat():
	case inWords(s, dst) && inWords(s, src):
		return Run(s, Words(dst), X, Words(src))
	case inWords(s, src) && dst.Type == nd.Bool:
		return Run(s, dst, X.Or(Y), word(src, 0), word(src, 1))
	case inWords(s, src):
		return Run(s, dst, X, word(src, 0))
	case inWords(s, dst):
		return Run(s, Words(dst), Where(Index(-1).EqC(0), X.Cast(nd.Int32), X.LtC(0).Neg()), src.Unsqueeze(src.Rank()))
	}
	return Run(s, dst, X, src)
}

// bits returns a as unsigned integers of the same size.
func bits(a nd.Array) nd.Array {
	a.Type = [...]nd.Type{1: nd.Uint8, 2: nd.Uint16, 4: nd.Uint32, 8: nd.Uint64}[a.Type.Size()]
	return a
}

// inWords reports whether a's elements are too wide for the device, and can be taken as pairs of words.
func inWords(s *driver.Stream, a nd.Array) bool {
	return a.Type.Size() == 8 && a.Rank() < nd.MaxRank && !s.Context().Device().Features.Has(nd.Uint64.Needs())
}

// Words returns 64-bit elements as a last dimension of two words.
func Words(a nd.Array) nd.Array {
	w := nd.Array{Data: a.Data, Type: nd.Uint32}
	for dim, size := range a.Shape {
		w.Shape, w.Strides = append(w.Shape, size), append(w.Strides, 2*a.Strides[dim])
	}
	w.Shape, w.Strides = append(w.Shape, 2), append(w.Strides, 1)
	return w
}

func word(a nd.Array, i int) nd.Array { return Words(a).Pick(a.Rank(), i) }

var filled, filledWords = Scalar(0), Where(Index(-1).EqC(0), Scalar(0), Scalar(1))

// Fill enqueues the setting of every element to x, as [nd.Host.SetFloat] converts it. It works on any device.
func Fill(s *driver.Stream, dst nd.Array, x float64) error {
	return fill(s, dst, func(h nd.Host) { h.SetFloat(0, x) })
}

// FillInt is Fill for an integer, as [nd.Host.SetInt] converts it.
func FillInt(s *driver.Stream, dst nd.Array, x int64) error {
	return fill(s, dst, func(h nd.Host) { h.SetInt(0, x) })
}

func fill(s *driver.Stream, dst nd.Array, set func(nd.Host)) error {
	if dst.Absent() {
		return nd.Invalid("a fill needs an array")
	}
	element := make([]uint64, 1)
	set(nd.Host{Data: nd.HostOf(element).Data, Type: dst.Type})
	halves := []float64{float64(uint32(element[0])), float64(element[0] >> 32)}
	switch {
	case dst.Type.Size() == 8 && dst.Rank() < nd.MaxRank:
		return RunWith(s, Words(dst), filledWords, halves)
	case dst.Type.Size() == 8:
		return RunWith(s, bits(dst), Scalar(1).Cast(nd.Uint64).Shl(Const(32)).Or(Scalar(0)), halves)
	}
	return RunWith(s, bits(dst), filled, halves)
}

// Cast returns a new array of type t with a's elements, whose dimensions nest as a's do.
func Cast(s *driver.Stream, a nd.Array, t nd.Type) (nd.Array, error) {
	return copyIn(s, a, t, a.Order())
}

// Clone is Cast to a's own type.
func Clone(s *driver.Stream, a nd.Array) (nd.Array, error) { return Cast(s, a, a.Type) }

func copyIn(s *driver.Stream, a nd.Array, t nd.Type, order []int) (nd.Array, error) {
	b, err := nd.NewIn(s, t, a.Shape, order)
	if err != nil {
		return nd.Array{}, err
	}
	if err := Copy(s, b, a); err != nil {
		b.Close()
		return nd.Array{}, err
	}
	return b, nil
}

// Pack returns a if it is packed or absent, and otherwise a row-major copy. Release
// frees the copy, if there is one. It is never nil.
func Pack(s *driver.Stream, a nd.Array) (packed nd.Array, release func(), err error) {
	return PackAs(s, a, a.Type, nd.RowMajor(a.Rank()))
}

// PackAs is Pack for elements of type t, in dimensions that nest in that order.
func PackAs(s *driver.Stream, a nd.Array, t nd.Type, order []int) (packed nd.Array, release func(), err error) {
	if a.Absent() || a.Type == t && a.PackedIn(order) {
		return a, func() {}, nil
	}
	packed, err = copyIn(s, a, t, order)
	return packed, packed.Close, err
}
