package kerneltest_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/ir/pass"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func TestConversions(t *testing.T) {
	for _, test := range []func(*testing.T){
		testConversions[int8], testConversions[int16], testConversions[int32], testConversions[int64], testConversions[int],
		testConversions[uint8], testConversions[uint16], testConversions[uint32], testConversions[uint64],
		testConversions[dtype.E4M3], testConversions[dtype.E5M2], testConversions[dtype.Float16], testConversions[dtype.BFloat16],
		testConversions[float32], testConversions[float64],
	} {
		test(t)
	}
}

// testConversions groups the targets by the feature that they need.
func testConversions[From dtype.Number](t *testing.T) {
	bothCaps(t, nameOf[From]()+"/to small floats", func(d device) {
		checkColumns(d, []column[From]{
			conversion[dtype.E4M3, From](), conversion[dtype.E5M2, From](), conversion[dtype.Float16, From](),
			conversion[dtype.BFloat16, From](), conversion[float32, From](),
		}, singles(conversionInputs[From](d)))
	})
	d := onDevice(t)
	rows := singles(conversionInputs[From](d))
	d.sub(nameOf[From]()+"/to integers", func(d device) {
		checkColumns(d, []column[From]{
			conversion[int8, From](), conversion[int16, From](), conversion[int32, From](),
			conversion[uint8, From](), conversion[uint16, From](), conversion[uint32, From](),
		}, rows)
	})
	d.sub(nameOf[From]()+"/to int64", func(d device) {
		d.adjust = func(k *ir.Kernel) { k.Wide = true }
		checkColumns(d, []column[From]{conversion[int64, From](), conversion[uint64, From](), conversion[int, From]()}, rows)
	})
	d.sub(nameOf[From]()+"/to float64", func(d device) { checkColumns(d, []column[From]{conversion[float64, From]()}, rows) })
}

func conversion[To, From dtype.Number]() column[From] {
	return partial("to "+nameOf[To](), 1, func(_ *ptx.Builder, x [3]ptx.Val[From]) ptx.Val[To] { return ptx.Convert[To](x[0]) },
		func(x [3]From) (To, bool) { return converted[To](x[0]), floating[To]() || !notANumber(x[0]) })
}

func converted[To, From dtype.Number](x From) To {
	if same, ok := any(x).(To); ok {
		return same
	}
	value := dtype.ToFloat64(x)
	if floating[From]() {
		return dtype.From[To](value)
	}
	extended := rawBits(x)
	if value < 0 {
		extended |= math.MaxUint64 << (8*bytesIn[From]() - 1)
	}
	if !floating[To]() {
		return withBits[To](extended)
	}
	if math.Abs(value) >= 1<<53 && bytesIn[To]() < 8 { // round to odd, lest two roundings differ from one
		exact := new(big.Float).SetInt(either(value < 0, bigInt(int64(extended)), bigInt(extended)))
		if side := exact.Cmp(big.NewFloat(value)); side != 0 && math.Float64bits(value)&1 == 0 {
			value = math.Nextafter(value, math.Inf(side))
		}
	}
	return dtype.From[To](value)
}

// everyValue returns each step-th bit pattern of a type of at most 16 bits.
func everyValue[T dtype.Number](step int) []T {
	return tabulate(1<<(8*bytesIn[T]())/step, func(i int) T { return withBits[T](uint64(i * step)) })
}

// ties returns the midpoints of neighbouring values of T, and the last one before overflow.
func ties[T dtype.Float](step int) (mids []float64) {
	largest := rawBits(dtype.From[T](math.Inf(1)))
	if math.IsInf(dtype.ToFloat64(withBits[T](largest)), 0) {
		largest--
	}
	at := func(bits uint64) float64 { return dtype.ToFloat64(withBits[T](bits)) }
	for bits := uint64(0); bits < largest; bits += uint64(step) {
		mids = append(mids, (at(bits)+at(bits+1))/2)
	}
	return append(mids, at(largest)+(at(largest)-at(largest-1))/2)
}

// around returns the T nearest each point, its two neighbours, and the same for the point's negation.
func around[T dtype.Number](points []float64) (values []T) {
	for _, p := range points {
		for _, bits := range []uint64{rawBits(dtype.From[T](p)), rawBits(dtype.From[T](-p))} {
			values = append(values, withBits[T](bits-1), withBits[T](bits), withBits[T](bits+1))
		}
	}
	return values
}

// conversionInputs has every value of a narrow type, and for the others the
// values at which some conversion rounds or saturates differently.
func conversionInputs[T dtype.Number](d device) []T {
	switch bytesIn[T]() {
	case 1:
		return everyValue[T](1)
	case 2:
		return append(everyValue[T](d.size(61, 1)), edgeValues[T]()...)
	}
	points := slices.Concat(ties[dtype.E4M3](d.size(3, 1)), ties[dtype.E5M2](d.size(3, 1)),
		ties[dtype.Float16](d.size(601, 7)), ties[dtype.BFloat16](d.size(301, 7)))
	for _, power := range []int{7, 8, 15, 16, 24, 25, 31, 32, 53, 62, 63, 64} {
		for _, fraction := range []float64{1, 1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-24, 1 + 0x3p-24} {
			points = append(points, math.Ldexp(fraction, power))
		}
	}
	return slices.Concat(edgeValues[T](), around[T](points), randomValues[T](3, d.size(200, 1<<14)))
}

// No NVIDIA target converts Float16 in software, so here the pass is run by hand.
func TestSoftwareFloat16(t *testing.T) {
	d := device{t, gputest.Stream(t), pass.SoftConversions(ir.F16)}
	checkColumns(d, []column[dtype.Float16]{conversion[float32, dtype.Float16]()}, singles(everyValue[dtype.Float16](1)))
	inputs := append(around[float32](ties[dtype.Float16](d.size(5, 1))), edgeValues[float32]()...)
	checkColumns(d, []column[float32]{conversion[dtype.Float16, float32]()}, singles(inputs))
}

func TestPack(t *testing.T) {
	bothCaps(t, "Float16", testPack[dtype.Float16])
	bothCaps(t, "BFloat16", testPack[dtype.BFloat16])
	bothCaps(t, "E4M3", testPack[dtype.E4M3])
	bothCaps(t, "int8", testPack[int8])
	bothCaps(t, "uint16", testPack[uint16])
	bothCaps(t, "float32", testPack[float32])
}

func testPack[T dtype.Number](d device) {
	type word = ptx.Val[uint32]
	n, width := 4/bytesIn[T](), 8*bytesIn[T]()
	unpack := func(w word) []ptx.Val[T] { return ptx.Packed[T]{Bits: w}.Unpack() }
	part := func(w uint32, i int) T { return withBits[T](uint64(w >> (i * width))) }
	packing := func(name string, device func(x, y word, i int) ptx.Val[T], want func(x, y uint32, i int) T) column[uint32] {
		return binaryOp(name,
			func(x, y word) word {
				return ptx.Pack(tabulate(n, func(i int) ptx.Val[T] { return device(x, y, i) })...).Bits
			},
			func(x, y uint32) (w uint32) {
				for i := range n {
					w |= uint32(rawBits(want(x, y, i))) << (i * width)
				}
				return w
			})
	}
	checkColumns(d, []column[uint32]{
		packing("same", func(x, _ word, i int) ptx.Val[T] { return unpack(x)[i] }, func(x, _ uint32, i int) T { return part(x, i) }),
		packing("reversed", func(x, _ word, i int) ptx.Val[T] { return unpack(x)[n-1-i] }, func(x, _ uint32, i int) T { return part(x, n-1-i) }),
		packing("mixed", func(x, y word, i int) ptx.Val[T] { return unpack(either(i == 0, x, y))[i] },
			func(x, y uint32, i int) T { return part(either(i == 0, x, y), i) }),
		packing("narrowed", func(x, _ word, i int) ptx.Val[T] { return ptx.Convert[T](ptx.Convert[float32](x.ShrC(17 + 4*i))) },
			func(x, _ uint32, i int) T { return number[T](int(x >> (17 + 4*i))) }),
		unaryOp("widened", func(x word) ptx.Val[float32] { return ptx.Convert[float32](unpack(x)[n/2]) },
			func(x uint32) float32 { return converted[float32](part(x, n/2)) }),
	}, singles(gputest.Random[uint32](4, 64)))
}

func TestScalarArguments(t *testing.T) {
	for _, test := range []func(*testing.T){
		testScalars[int8], testScalars[uint8], testScalars[int16], testScalars[uint32], testScalars[int64], testScalars[int],
		testScalars[dtype.E4M3], testScalars[dtype.BFloat16], testScalars[float32], testScalars[float64],
	} {
		test(t)
	}
}

func testScalars[T dtype.Number](t *testing.T) {
	onDevice(t).sub(nameOf[T](), func(d device) {
		want := gputest.Random[T](5, 2)
		got := output[T](d, 2)
		d.launch(func(k *ptx.Builder, yes ptx.Bool, x ptx.Val[T], no ptx.Bool, y ptx.Val[T], out ptx.Out[T]) {
			out.Set(k.Int(0), ptx.Select(yes, x, y))
			out.Set(k.Int(1), ptx.Select(no, x, y))
		}, oneBlock(1), true, want[0], false, want[1], got)
		expect(d, got, func(i int) T { return want[i] })
	})
}
