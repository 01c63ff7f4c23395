package fused

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

type (
	float = ptx.Val[float32]
	word  = ptx.Val[uint32]
)

const portableThreads = 256

// forItems returns a grid with a thread of a portable kernel for each of n items.
func forItems(s *driver.Stream, n int) launch.Config {
	return kit.Grid(s, kernel.Cover(n, portableThreads))
}

// pass adds the arguments for buffers of package each, leaving out those that are absent.
func pass(call kernel.Call, arrays ...nd.Array) {
	for _, a := range arrays {
		if !a.Absent() {
			each.Pass(call, a)
		}
	}
}

// inWords declares an array of any type as its 32-bit words, whose argument comes from passWords.
func inWords(k *ptx.Builder) ptx.In[uint32] { return ptx.Param[ptx.In[uint32]](k) }

func passWords(call kernel.Call, arrays ...nd.Array) {
	for _, a := range arrays {
		pass(call, a.As(nd.Uint32))
	}
}

// vector returns how many elements one access can move, in rows of n.
func vector(t nd.Type, n int) int { return min(n&-n, 16/t.Size()) }

// split returns the quotient and the remainder of an index that is not negative.
func split(i ptx.Int, n int) (quotient, remainder ptx.Int) {
	if n&(n-1) == 0 {
		return i.ShrC(kernel.Log2(n)), i.AndC(n - 1)
	}
	quotient = i.DivC(n)
	return quotient, i.Sub(quotient.MulC(n))
}

// below reports whether i is an index of n things.
func below(i, n ptx.Int) ptx.Bool { return i.GeC(0).And(i.Lt(n)) }

func load(b each.Buffer, at ptx.Int, n int) []float {
	floats := make([]float, n)
	for i, x := range b.Load(at, n) {
		floats[i] = x.Float32()
	}
	return floats
}

func store(b each.Buffer, at ptx.Int, floats ...float) {
	values := make([]each.Value, len(floats))
	for i, x := range floats {
		values[i] = each.FromFloat32(x)
	}
	b.Store(at, values...)
}

// zeros returns n variables.
func zeros(k *ptx.Builder, n int) []ptx.Var[float32] {
	vars := make([]ptx.Var[float32], n)
	for i := range vars {
		vars[i] = ptx.NewVar(ptx.Const[float32](k, 0))
	}
	return vars
}

// addSquares adds the squares of some values to a sum.
func addSquares(sum ptx.Var[float32], values []float) {
	for _, x := range values {
		sum.Set(ptx.FMA(x, x, sum.Get()))
	}
}

// inverseRMS returns what normalises n values, given the sum of their squares.
func inverseRMS(squares float, n int, epsilon float) float {
	return ptx.FastRsqrt(squares.MulC(1 / float32(n)).Add(epsilon))
}

// turn rotates a pair.
func turn(a, b, cos, sin float) (float, float) {
	return ptx.FMA(a, cos, b.Mul(sin).Neg()), ptx.FMA(b, cos, a.Mul(sin))
}
