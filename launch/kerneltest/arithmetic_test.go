package kerneltest_test

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func TestIntegerOperations(t *testing.T) {
	testOperations(t, sizedColumns[int8]())
	testOperations(t, sizedColumns[int16]())
	testOperations(t, sizedColumns[int32]())
	testOperations(t, sizedColumns[int64]())
	testOperations(t, sizedColumns[uint8]())
	testOperations(t, sizedColumns[uint16]())
	testOperations(t, sizedColumns[uint32]())
	testOperations(t, sizedColumns[uint64]())
	testOperations(t, integerColumns[int]())
}

func TestFloatOperations(t *testing.T) {
	testOperations(t, floatColumns[float32]())
	testOperations(t, floatColumns[float64]())
	testOperations(t, floatColumns[dtype.Float16]())
	testOperations(t, floatColumns[dtype.BFloat16]())
	testOperations(t, floatColumns[dtype.E4M3]())
	testOperations(t, floatColumns[dtype.E5M2]())
}

// testOperations tries operands in registers, and then constants, which are
// folded, or simplified, or printed as immediates.
func testOperations[T dtype.Number](t *testing.T, columns []column[T]) {
	inRegisters := func(d device) { checkColumns(d, columns, operandRows[T](d)) }
	if floating[T]() && bytesIn[T]() < 4 {
		bothCaps(t, nameOf[T](), inRegisters)
	} else {
		onDevice(t).sub(nameOf[T](), inRegisters)
	}
	onDevice(t).sub(nameOf[T]()+"/constants", func(d device) {
		edges := edgeValues[T]()
		constants := []T{number[T](0), number[T](1), number[T](8), edges[len(edges)-5], edges[16]}
		var fixed []column[T]
		for _, c := range columns {
			for i, x := range constants {
				fixed = append(fixed, c.withConstants(map[int]T{1: x}), c.withConstants(map[int]T{0: x, 1: constants[(i+3)%len(constants)]}))
			}
			fixed = append(fixed, c.withConstants(map[int]T{0: constants[1]}))
		}
		checkColumns(d, fixed, singles(edges))
	})
}

// orderColumns compares values of T as Go compares their keys.
func orderColumns[T dtype.Number, K cmp.Ordered](key func(T) K) []column[T] {
	compare := func(name string, device func(x, y ptx.Val[T]) ptx.Bool, want func(x, y K) bool) column[T] {
		return partial(name, 2, func(k *ptx.Builder, x [3]ptx.Val[T]) ptx.Val[int32] { return asInt32(k, device(x[0], x[1])) },
			func(x [3]T) (int32, bool) { return b2i(want(key(x[0]), key(x[1]))), true })
	}
	return []column[T]{
		compare("Eq", ptx.Val[T].Eq, func(x, y K) bool { return x == y }),
		compare("Ne", ptx.Val[T].Ne, func(x, y K) bool { return x != y }),
		compare("Lt", ptx.Val[T].Lt, func(x, y K) bool { return x < y }),
		compare("Le", ptx.Val[T].Le, func(x, y K) bool { return x <= y }),
		compare("Gt", ptx.Val[T].Gt, func(x, y K) bool { return x > y }),
		compare("Ge", ptx.Val[T].Ge, func(x, y K) bool { return x >= y }),
		binaryOp("Select", func(x, y ptx.Val[T]) ptx.Val[T] { return ptx.Select(x.Lt(y).Not(), x, y) },
			func(x, y T) T { return either(key(x) < key(y), y, x) }),
	}
}

func either[T any](cond bool, yes, no T) T {
	if cond {
		return yes
	}
	return no
}

func integerColumns[T dtype.Integer]() []column[T] {
	type val = ptx.Val[T]
	dividing := func(name string, device func(x, y val) val, want func(x, y T) T) column[T] {
		return partial(name, 2, func(_ *ptx.Builder, x [3]val) val { return device(x[0], x[1]) },
			func(x [3]T) (T, bool) { return want(x[0], cmp.Or(x[1], 1)), x[1] != 0 })
	}
	count := func(y val) ptx.Int { return ptx.Convert[int](y.AndC(127)) }
	return append(orderColumns(func(x T) T { return x }),
		binaryOp("Add", val.Add, func(x, y T) T { return x + y }),
		binaryOp("Sub", val.Sub, func(x, y T) T { return x - y }),
		binaryOp("Mul", val.Mul, func(x, y T) T { return x * y }),
		dividing("Div", val.Div, func(x, y T) T { return x / y }),
		dividing("Rem", val.Rem, func(x, y T) T { return x % y }),
		binaryOp("Min", val.Min, func(x, y T) T { return min(x, y) }),
		binaryOp("Max", val.Max, func(x, y T) T { return max(x, y) }),
		binaryOp("And", val.And, func(x, y T) T { return x & y }),
		binaryOp("Or", val.Or, func(x, y T) T { return x | y }),
		binaryOp("Xor", val.Xor, func(x, y T) T { return x ^ y }),
		binaryOp("Shl", func(x, y val) val { return x.Shl(count(y)) }, func(x, y T) T { return x << (y & 127) }),
		binaryOp("Shr", func(x, y val) val { return x.Shr(count(y)) }, func(x, y T) T { return x >> (y & 127) }),
		unaryOp("Neg", val.Neg, func(x T) T { return -x }),
		unaryOp("Abs", val.Abs, func(x T) T { return either(x < 0, -x, x) }),
		unaryOp("Not", val.Not, func(x T) T { return ^x }),
	)
}

func bigInt[T dtype.Integer](x T) *big.Int {
	if x < 0 {
		return big.NewInt(int64(x))
	}
	return new(big.Int).SetUint64(uint64(x))
}

func sizedColumns[T dtype.Integer]() []column[T] {
	width := 8 * bytesIn[T]()
	return append(integerColumns[T](),
		binaryOp("MulHi", ptx.MulHi[T], func(x, y T) T {
			p := bigInt(x)
			p.Mul(p, bigInt(y)).Rsh(p, uint(width))
			return either(p.Sign() < 0, T(p.Int64()), T(p.Uint64()))
		}),
		unaryOp("OnesCount", func(x ptx.Val[T]) ptx.Val[int32] { return ptx.Convert[int32](ptx.OnesCount(x)) },
			func(x T) int32 { return int32(bits.OnesCount64(rawBits(x))) }),
		unaryOp("LeadingZeros", func(x ptx.Val[T]) ptx.Val[int32] { return ptx.Convert[int32](ptx.LeadingZeros(x)) },
			func(x T) int32 { return int32(width - bits.Len64(rawBits(x))) }),
		unaryOp("ReverseBits", ptx.ReverseBits[T], func(x T) T { return T(bits.Reverse64(rawBits(x)) >> (64 - width)) }),
	)
}

// rounded rounds a result as T's arithmetic does: through float32, unless T is float64.
func rounded[T dtype.Float](x float64) T {
	return dtype.From[T](either(bytesIn[T]() == 8, x, float64(float32(x))))
}

// fusedToOdd returns x·y + z for float32 operands, so rounded that rounding it
// again to float32 is as good as rounding once.
func fusedToOdd(x, y, z float64) float64 {
	product := float64(x * y) // exact
	sum := product + z
	part := sum - product
	if lost := (product - (sum - part)) + (z - part); math.Abs(lost) > 0 && math.Float64bits(sum)&1 == 0 {
		return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return sum
}

func ignoringNaN(f func(x, y float64) float64) func(x, y float64) float64 {
	return func(x, y float64) float64 { return f(either(math.IsNaN(x), y, x), either(math.IsNaN(y), x, y)) }
}

func floatColumns[T dtype.Float]() []column[T] {
	type val = ptx.Val[T]
	wide := dtype.ToFloat64[T]
	one := func(name string, device func(val) val, want func(float64) float64) column[T] {
		return unaryOp(name, device, func(x T) T { return rounded[T](want(wide(x))) })
	}
	two := func(name string, device func(x, y val) val, want func(x, y float64) float64) column[T] {
		return binaryOp(name, device, func(x, y T) T { return rounded[T](want(wide(x), wide(y))) })
	}
	fused := either(bytesIn[T]() == 8, math.FMA, fusedToOdd)
	contracted := func(f mathFormat, x [3]float64) (exact, off float64) {
		exact, off = fmaAllowance(f, [3]float64{x[0], x[1], -x[1]})
		if bytesIn[T]() < 4 && !f.subnormal(x[0]*x[1]) {
			off = 0 // a narrow product is rounded by a conversion, which nothing may skip
		}
		return exact, off
	}
	return append(orderColumns(wide),
		two("Add", val.Add, func(x, y float64) float64 { return x + y }),
		two("Sub", val.Sub, func(x, y float64) float64 { return x - y }),
		two("Mul", val.Mul, func(x, y float64) float64 { return x * y }),
		two("Div", val.Div, func(x, y float64) float64 { return x / y }).within(divisionAllowance),
		two("Min", val.Min, ignoringNaN(math.Min)),
		two("Max", val.Max, ignoringNaN(math.Max)),
		two("Mul then Sub", func(x, y val) val { return x.Mul(y).Sub(y) },
			func(x, y float64) float64 { return wide(rounded[T](x*y)) - y }).within(contracted),
		one("Neg", val.Neg, func(x float64) float64 { return -x }),
		one("Abs", val.Abs, math.Abs),
		one("Sqrt", ptx.Sqrt[T], math.Sqrt).within(rootAllowance),
		one("Floor", ptx.Floor[T], math.Floor),
		one("Ceil", ptx.Ceil[T], math.Ceil),
		one("Trunc", ptx.Trunc[T], math.Trunc),
		one("RoundToEven", ptx.RoundToEven[T], math.RoundToEven),
		partial("FMA", 3, func(_ *ptx.Builder, x [3]val) val { return ptx.FMA(x[0], x[1], x[2]) },
			func(x [3]T) (T, bool) { return rounded[T](fused(wide(x[0]), wide(x[1]), wide(x[2]))), true }).within(fmaAllowance),
		partial("IsNaN", 1, func(k *ptx.Builder, x [3]val) ptx.Val[int32] { return asInt32(k, ptx.IsNaN(x[0])) },
			func(x [3]T) (int32, bool) { return b2i(notANumber(x[0])), true }),
	)
}

// Division by a constant may become other instructions.
func TestDivisors(t *testing.T) {
	testDivisors[int8](t)
	testDivisors[uint16](t)
	testDivisors[int32](t)
	testDivisors[uint32](t)
	testDivisors[int64](t)
	testDivisors[uint64](t)
}

func testDivisors[T dtype.Integer](t *testing.T) {
	onDevice(t).sub(nameOf[T](), func(d device) {
		var fixed []column[T]
		for _, c := range integerColumns[T]() {
			for _, divisor := range append(edgeValues[T](), 5, 6, 10, 125) {
				if c.name == "Div" || c.name == "Rem" {
					fixed = append(fixed, c.withConstants(map[int]T{1: divisor}))
				}
			}
		}
		checkColumns(d, fixed, singles(append(edgeValues[T](), randomValues[T](26, d.size(100, 1<<13))...)))
	})
}

func TestConditions(t *testing.T) {
	logic := func(name string, device func(p, q, r ptx.Bool) ptx.Bool, want func(p, q, r bool) bool) column[int32] {
		return partial(name, 3, func(k *ptx.Builder, x [3]ptx.Val[int32]) ptx.Val[int32] {
			return asInt32(k, device(x[0].NeC(0), x[1].NeC(0), x[2].NeC(0)))
		}, func(x [3]int32) (int32, bool) { return b2i(want(x[0] != 0, x[1] != 0, x[2] != 0)), true })
	}
	checkColumns(onDevice(t), []column[int32]{
		logic("And", func(p, q, _ ptx.Bool) ptx.Bool { return p.And(q) }, func(p, q, _ bool) bool { return p && q }),
		logic("Or", func(p, q, _ ptx.Bool) ptx.Bool { return p.Or(q) }, func(p, q, _ bool) bool { return p || q }),
		logic("Xor", func(p, q, _ ptx.Bool) ptx.Bool { return p.Xor(q) }, func(p, q, _ bool) bool { return p != q }),
		logic("Not", func(p, _, _ ptx.Bool) ptx.Bool { return p.Not() }, func(p, _, _ bool) bool { return !p }),
		logic("Select", ptx.Select[bool], either[bool]),
		logic("constants", func(p, _, _ ptx.Bool) ptx.Bool { return p.AndC(true).OrC(false).XorC(true) }, func(p, _, _ bool) bool { return !p }),
	}, tabulate(8, func(i int) [3]int32 { return [3]int32{int32(i & 1), int32(i & 2), int32(i & 4)} }))
}

// The tolerances are the PTX ISA's bounds. A device without FeatureIEEE is held to its own API's.
func TestFastFunctions(t *testing.T) {
	for _, c := range []struct {
		name     string
		device   func(ptx.Val[float32]) ptx.Val[float32]
		want     func(float64) float64
		from, to float64
		within   gputest.Tolerance
	}{
		{"Exp2", ptx.FastExp2, math.Exp2, -100, 100, gputest.Tolerance{Rel: 0x1p-21}},
		{"Log2", ptx.FastLog2, math.Log2, 0.01, 8, gputest.Tolerance{Abs: 0x1p-22, Rel: 0x1p-22}},
		{"Sin", ptx.FastSin, math.Sin, -math.Pi, math.Pi, gputest.Tolerance{Abs: 0x1p-20}},
		{"Cos", ptx.FastCos, math.Cos, -math.Pi, math.Pi, gputest.Tolerance{Abs: 0x1p-20}},
		{"Tanh", ptx.FastTanh, math.Tanh, -10, 10, gputest.Tolerance{Rel: 0x1p-11}},
		{"Recip", ptx.FastRecip, func(x float64) float64 { return 1 / x }, -1000, -0.001, gputest.Tolerance{Rel: 0x1p-22}},
		{"Rsqrt", ptx.FastRsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) }, 0.001, 1000, gputest.Tolerance{Rel: 0x1p-22}},
	} {
		onDevice(t).sub(c.name, func(d device) {
			const n = 1024
			x := tabulate(n, func(i int) float32 { return float32(c.from + (c.to-c.from)*float64(i)/n) })
			y := output[float32](d, n)
			d.launch(func(k *ptx.Builder, x ptx.In[float32], y ptx.Out[float32]) {
				y.Set(k.GlobalIdx().X, c.device(x.At(k.GlobalIdx().X)))
			}, launch.For(n), input(d, x), y)
			want := tabulate(n, func(i int) float64 { return c.want(float64(x[i])) })
			if d.promises().ieee {
				gputest.Check(d.T, d.stream, y, want, c.within)
				return
			}
			for i, got := range download(d, y) {
				require.InDelta(d, want[i], got, fastAllowance(c.name, float64(x[i]), want[i]), "at %v", x[i])
			}
		})
	}
}
