package contract_test

import (
	"testing"

	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// eachDevice runs a test with the device's own kernels, and with the portable ones if those differ.
func eachDevice(t *testing.T, test func(f fixture)) {
	eachType(t, gputest.Stream, test)
	if d := gputest.Stream(t).Context().Device(); d.SubgroupSize == 32 {
		t.Run("portable", func(t *testing.T) {
			eachType(t, func(t testing.TB) *driver.Stream { return gputest.Capped(t, "portable") }, test)
		})
	}
}

// vary fills in what a call leaves to chance.
func (f fixture) vary(routine string, l layout) call {
	incs := []int{1, 1, -1, 2, -3}
	l.pad, l.offset = f.IntN(3), f.IntN(2)
	return call{routine, 2 - 1i, []complex128{0, 1, -2 + 1i}[f.IntN(3)], l, incs[f.IntN(5)], incs[f.IntN(5)]}
}

// sizes returns small, and on a GPU large too.
func sizes[T any](f fixture, small []T, large ...T) []T {
	if gputest.Small(f.s) {
		return small
	}
	return append(small, large...)
}

// views calls test for l, and for its transpose or conjugate transpose.
func (f fixture) views(l layout, conjugates bool, test func(layout)) {
	test(l)
	l.transposed, l.adjoined = true, conjugates && f.IntN(2) == 0
	test(l)
}

// triangles calls test for each storage, triangle and orientation. Of large
// matrices, or on a slow device, it takes a sample.
func (f fixture) triangles(n, band int, conjugates bool, storages []view.Storage, test func(layout)) {
	sample := n > 500 || n > 40 && gputest.Small(f.s)
	for _, storage := range storages {
		chosen := f.IntN(4)
		for _, uplo := range []blas.Uplo{blas.Upper, blas.Lower} {
			l := layout{storage: storage, rows: n, cols: n, below: band, above: band, uplo: uplo}
			if other := f.IntN(2); uplo == blas.Upper {
				l.below = other
			} else {
				l.above = other
			}
			f.views(l, conjugates && storage != view.Packed, func(l layout) {
				if chosen--; !sample || chosen == -1 {
					test(l)
				}
			})
		}
	}
}

var (
	everyStorage = []view.Storage{view.Full, view.Banded, view.Packed}
	bandsOnly    = []view.Storage{view.Banded}
)

func TestGemv(t *testing.T) {
	eachDevice(t, func(f fixture) {
		small := [][2]int{{1, 1}, {5, 4}, {36, 72}, {300, 8}}
		for _, size := range sizes(f, small, [2]int{513, 1028}, [2]int{70001, 4}, [2]int{3, 100000}) {
			f.views(layout{rows: size[0], cols: size[1]}, true, func(l layout) {
				f.check(f.vary("Gemv", l))
				l.pad = 4 // whole vectors
				f.check(call{"Gemv", 3i - 1, 2, l, 1, -2})
			})
		}
	})
}

func TestGemvInParts(t *testing.T) {
	eachType(t, gputest.Stream, func(f fixture) {
		long := 80000 / f.elem.Size()
		f.check(call{"Gemv", 2, 1i - 1, layout{rows: 1, cols: long}, 1, 1})
		f.check(f.vary("Gemv", layout{rows: long + 1, cols: 1, transposed: true}))
	})
}

func TestGbmv(t *testing.T) {
	eachDevice(t, func(f fixture) {
		small := [][4]int{{1, 1, 0, 0}, {300, 290, 1, 2}, {9, 60, 20, 3}, {90, 50, 30, 41}, {4, 4, 3, 4}}
		for _, size := range sizes(f, small, [4]int{100000, 100003, 2, 1}, [4]int{1500, 1400, 300, 0}) {
			l := layout{storage: view.Banded, rows: size[0], cols: size[1], below: size[2], above: size[3]}
			f.views(l, true, func(l layout) { f.check(f.vary("Gbmv", l)) })
		}
	})
}

func TestSymvAndHemv(t *testing.T) {
	eachDevice(t, func(f fixture) {
		for _, size := range sizes(f, [][2]int{{1, 0}, {7, 2}, {259, 40}}, [2]int{128, 0}, [2]int{385, 400}, [2]int{1025, 9}) {
			for _, routine := range []string{"Symv", "Hemv"} {
				f.triangles(size[0], size[1], true, everyStorage, func(l layout) { f.check(f.vary(routine, l)) })
			}
		}
	})
}

func TestTrmvAndTrsv(t *testing.T) {
	eachDevice(t, func(f fixture) {
		for _, size := range sizes(f, [][2]int{{1, 0}, {35, 3}, {97, 33}}, [2]int{96, 0}, [2]int{257, 256}, [2]int{600, 257}, [2]int{1100, 700}) {
			for _, routine := range []string{"Trmv", "Trsv"} {
				f.triangles(size[0], size[1], true, everyStorage, func(l layout) {
					l.unit = f.IntN(2) == 0
					f.check(f.vary(routine, l))
				})
			}
		}
	})
}

// These pass the sizes at which the portable solve takes another launch.
func TestTrsvInStages(t *testing.T) {
	eachDevice(t, func(f fixture) {
		check := func(l layout) { f.check(f.vary("Trsv", l)) }
		storages := everyStorage
		if gputest.Small(f.s) {
			storages = everyStorage[f.IntN(3):][:1]
		}
		f.triangles(290, 260, true, storages, check)
		for _, n := range sizes(f, nil, 16385, 33000) {
			f.triangles(n, 2, true, bandsOnly, check)
		}
	})
}

func TestUpdates(t *testing.T) {
	eachType(t, gputest.Stream, func(f fixture) {
		for _, size := range sizes(f, [][2]int{{1, 1}, {70, 33}, {9, 256}}, [2]int{70001, 3}, [2]int{100, 2100}) {
			for _, routine := range []string{"Ger", "Gerc"} {
				f.views(layout{rows: size[0], cols: size[1]}, false, func(l layout) { f.check(f.vary(routine, l)) })
			}
		}
		for _, n := range sizes(f, []int{5, 67}, 256, 1001) {
			for _, routine := range []string{"Syr", "Syr2", "Her", "Her2"} {
				f.triangles(n, 0, false, []view.Storage{view.Full, view.Packed}, func(l layout) { f.check(f.vary(routine, l)) })
			}
		}
	})
}

func TestNothingToAdd(t *testing.T) {
	eachType(t, gputest.Stream, func(f fixture) {
		for _, beta := range []complex128{0, 1, 2 + 1i} {
			f.check(call{"Gemv", 0, beta, layout{rows: 300, cols: 3}, 1, -2})
			f.check(call{"Gemv", 1, beta, layout{rows: 5}, 1, 1})
			f.check(call{"Gbmv", 1, beta, layout{storage: view.Banded, cols: 5}, 1, 1})
			f.check(call{"Hemv", 0, beta, layout{rows: 3, cols: 3, uplo: blas.Upper}, 1, 1})
		}
		f.check(call{"Her2", 0, 0, layout{rows: 3, cols: 3, uplo: blas.Lower}, 1, 1})
		for _, routine := range []string{"Symv", "Trmv", "Trsv", "Ger", "Syr"} {
			f.check(call{routine, 1, 0, layout{uplo: blas.Upper}, 1, 1})
		}
	})
}

// A stride this long makes indices 64 bits wide, though one row takes no room.
func TestWideIndices(t *testing.T) {
	eachType(t, gputest.Stream, func(f fixture) {
		gputest.Require(f, f.s, ptx.FeatureInt64)
		l := layout{storage: view.Banded, rows: 1, cols: 40, above: 30, pad: 1 << 30}
		f.check(call{"Gbmv", 2, 1i + 1, l, -1, 1})
		l.cols, l.uplo = 1, blas.Upper
		f.check(call{routine: "Trsv", layout: l, incX: 1, incY: 1})
	})
}
