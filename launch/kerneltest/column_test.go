package kerneltest_test

import (
	"fmt"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// column is an operation on up to three values of type T. Many share a kernel,
// whatever their results' types, as each result is stored as two words.
type column[T dtype.Number] struct {
	name     string
	operands int
	device   func(k *ptx.Builder, x [3]ptx.Val[T]) (low, high ptx.Val[uint32])
	want     func(x [3]T) (bits uint64, specified bool)
	result   numberType
	allowed  allowance // nil if every device rounds it correctly
	fixed    map[int]T // the operands that are constants
}

// partial makes a column whose reference says where the result is specified.
func partial[T, R dtype.Number](name string, operands int, device func(*ptx.Builder, [3]ptx.Val[T]) ptx.Val[R], want func([3]T) (R, bool)) column[T] {
	return column[T]{
		name: name, operands: operands, result: numberTypeOf[R](),
		device: func(k *ptx.Builder, x [3]ptx.Val[T]) (low, high ptx.Val[uint32]) { return toWords(k, device(k, x)) },
		want: func(x [3]T) (uint64, bool) {
			w, specified := want(x)
			return rawBits(w), specified
		},
	}
}

func unaryOp[T, R dtype.Number](name string, device func(ptx.Val[T]) ptx.Val[R], want func(T) R) column[T] {
	return partial(name, 1, func(_ *ptx.Builder, x [3]ptx.Val[T]) ptx.Val[R] { return device(x[0]) },
		func(x [3]T) (R, bool) { return want(x[0]), true })
}

func binaryOp[T dtype.Number](name string, device func(x, y ptx.Val[T]) ptx.Val[T], want func(x, y T) T) column[T] {
	return partial(name, 2, func(_ *ptx.Builder, x [3]ptx.Val[T]) ptx.Val[T] { return device(x[0], x[1]) },
		func(x [3]T) (T, bool) { return want(x[0], x[1]), true })
}

// within returns c with an allowance for devices without FeatureIEEE.
func (c column[T]) within(a allowance) column[T] {
	c.allowed = a
	return c
}

// withConstants returns c with the operands at the given places fixed when the kernel is built.
func (c column[T]) withConstants(fixed map[int]T) column[T] {
	c.fixed = fixed
	return c
}

func (c column[T]) build(k *ptx.Builder, x [3]ptx.Val[T]) (low, high ptx.Val[uint32]) {
	for place, value := range c.fixed {
		x[place] = ptx.Const(k, value)
	}
	return c.device(k, x)
}

func (c column[T]) check(p promises, x [3]T, got uint64) error {
	for place, value := range c.fixed {
		x[place] = value
	}
	if c.accepts(p, x, got, 0) {
		return nil
	}
	want, _ := c.want(x)
	return fmt.Errorf("%s of %v (%#x) is %v (%#x), want %v (%#x)",
		c.name, x[:c.operands], rawBits(x[0]), c.result.value(got), got, c.result.value(want), want)
}

// accepts reports whether a device may give these bits, having perhaps flushed
// some of the subnormal operands from x[from] on.
func (c column[T]) accepts(p promises, x [3]T, bits uint64, from int) bool {
	wantBits, specified := c.want(x)
	got, want := c.result.value(bits), c.result.value(wantBits)
	if !specified || bits == wantBits || math.IsNaN(got) && math.IsNaN(want) {
		return true
	}
	wide := [3]float64(gputest.Float64s(x[:]))
	if !p.nonFinite && (!finite(want) || slices.ContainsFunc(wide[:c.operands], func(x float64) bool { return !finite(x) }) ||
		got == 0 && want == 0) {
		return true
	}
	if p.ieee {
		return false
	}
	for i := from; i < c.operands; i++ {
		if flushed := x; wide[i] != 0 && math.Abs(wide[i]) < numberTypeOf[T]().leastNormal {
			flushed[i] = dtype.From[T](0 * wide[i])
			passedOn := c.result.floating && got == wide[i] // after being compared as zero
			if c.accepts(p, flushed, bits, i+1) || passedOn && c.accepts(p, flushed, rawBits(flushed[i]), i+1) {
				return true
			}
		}
	}
	low, high := want, want
	if c.allowed != nil {
		exact, off := c.allowed(computedIn[T](), wide)
		if math.IsInf(off, 0) || !p.nonFinite && !finite(exact) {
			return true
		}
		if off > 0 && finite(exact) {
			low, high = c.result.round(exact-off), c.result.round(exact+off)
		}
	}
	if least := c.result.leastNormal; got == 0 && least > 0 && (low != 0 || high != 0) && low <= least && high >= -least {
		return true // a flushed result
	}
	return low < high && low <= got && got <= high
}

func toWords[R dtype.Number](k *ptx.Builder, x ptx.Val[R]) (low, high ptx.Val[uint32]) {
	zero := ptx.Const[uint32](k, 0)
	switch bytesIn[R]() {
	case 1:
		return ptx.Convert[uint32](ptx.Bitcast[uint8](x)), zero
	case 2:
		return ptx.Convert[uint32](ptx.Bitcast[uint16](x)), zero
	case 4:
		return ptx.Bitcast[uint32](x), zero
	}
	bits := ptx.Convert[uint64](x)
	if floating[R]() {
		bits = ptx.Bitcast[uint64](x)
	}
	return ptx.Convert[uint32](bits), ptx.Convert[uint32](bits.ShrC(32))
}

func checkColumns[T dtype.Number](d device, columns []column[T], rows [][3]T) {
	d.Helper()
	results := output[uint32](d, 2*len(rows)*len(columns))
	d.launch(func(k *ptx.Builder, in ptx.In[T], out ptx.Out[uint32], n ptx.Int) {
		i := k.GlobalIdx().X
		k.If(i.Lt(n), func() {
			x := [3]ptx.Val[T](tabulate(3, func(j int) ptx.Val[T] { return in.At(i.MulC(3).AddC(j)) }))
			for j, c := range columns {
				low, high := c.build(k, x)
				out.Store(i.MulC(len(columns)).AddC(j).MulC(2), low, high)
			}
		})
	}, launch.For(len(rows)).Block(64), input(d, tabulate(3*len(rows), func(i int) T { return rows[i/3][i%3] })), results, len(rows))

	words, p := download(d, results), d.promises()
	for j, c := range columns {
		for i, row := range rows {
			at := 2 * (i*len(columns) + j)
			if err := c.check(p, row, uint64(words[at])|uint64(words[at+1])<<32); err != nil {
				d.Error(err)
				break
			}
		}
	}
}

// edgeValues returns the values of T at which operations change their behaviour.
func edgeValues[T dtype.Number]() []T {
	top := uint64(1) << (8*bytesIn[T]() - 1)
	patterns := []uint64{0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 63, 64, 100, top >> 1, top - 1, top, top + 1}
	if !floating[T]() {
		patterns = append(patterns, math.MaxUint64, math.MaxUint64-1, math.MaxUint64-7, 0x5555555555555555, 0xfedcba9876543210)
		return tabulate(len(patterns), func(i int) T { return withBits[T](patterns[i]) })
	}
	infinity, one := rawBits(dtype.From[T](math.Inf(1))), rawBits(number[T](1))
	patterns = []uint64{0, 1, 3, one - 1, one, one + 1, infinity - 1, infinity}
	for _, x := range []float64{0.1, 0.5, 1.5, 2.5, 3, 100.7, 0x1p-14, 0x1p-126} {
		patterns = append(patterns, rawBits(dtype.From[T](x)))
	}
	values := tabulate(2*len(patterns), func(i int) T { return withBits[T](patterns[i/2] | uint64(i%2)*top) })
	return append(values, dtype.From[T](math.NaN()))
}

// randomValues returns n values whose bits are uniform, except that every NaN is quiet.
func randomValues[T dtype.Number](seed uint64, n int) []T {
	patterns := gputest.Random[uint64](seed, n)
	return tabulate(n, func(i int) T {
		if x := withBits[T](patterns[i]); !notANumber(x) {
			return x
		}
		return dtype.From[T](math.NaN())
	})
}

// operandRows pairs each edge value with each, and adds random rows. On a GPU
// it pairs all the values of an 8-bit type.
func operandRows[T dtype.Number](d device) [][3]T {
	values := edgeValues[T]()
	if bytesIn[T]() == 1 && !gputest.Small(d.stream) {
		values = tabulate(256, func(i int) T { return withBits[T](uint64(i)) })
	}
	n := len(values)
	rows := tabulate(n*n, func(i int) [3]T { return [3]T{values[i/n], values[i%n], values[(i/n+3*i)%n]} })
	count := 3 * d.size(128, 1<<13)
	for row := range slices.Chunk(append(randomValues[T](1, count), gputest.Random[T](2, count)...), 3) {
		rows = append(rows, [3]T(row))
	}
	return rows
}

func singles[T any](values []T) [][3]T {
	return tabulate(len(values), func(i int) [3]T { return [3]T{values[i], values[len(values)-1-i]} })
}
