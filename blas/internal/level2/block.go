package level2

import (
	"math/bits"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

const (
	threads = 256 // in every block
	warp    = 32
)

// flavour is what every kernel is compiled for.
type flavour struct {
	Type  view.Type
	Warps bool // the device has subgroups of 32 lanes
}

func flavourOf(s *driver.Stream, t view.Type) flavour {
	return flavour{t, s.Context().Device().Features.Has(ptx.FeatureSubgroups | ptx.FeatureWarp32)}
}

// define makes a kernel of the body that suits the type.
func define[K any](name string, v flavour, key K, single func(block[float32], K), double func(block[float64], K)) *ptx.Kernel {
	if !v.Warps {
		name += "_portable"
	}
	return kernel.Define(name, v.Type,
		func(f field.Field[float32]) { single(newBlock(f, v), key) }, func(f field.Field[float64]) { double(newBlock(f, v), key) })
}

func newBlock[F field.Real](f field.Field[F], v flavour) block[F] {
	f.K.SetBlock(threads)
	f.K.EndPrologue()
	return block[F]{f, f.K.ThreadIdx().X, v.Warps}
}

// block is the threads of a kernel that work together.
type block[F field.Real] struct {
	field.Field[F]
	thread ptx.Int
	warps  bool
}

func (b block[F]) int() ptx.Int { return ptx.Param[ptx.Int](b.K) }

// bool declares a parameter, whose argument comes from [flag].
func (b block[F]) bool() ptx.Bool { return b.int().NeC(0) }

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// split returns the low bits of the thread's index, and the others.
func (b block[F]) split(bits ptx.Int) (low, high ptx.Int) {
	return b.thread.And(b.K.Int(1).Shl(bits).SubC(1)), b.thread.Shr(bits)
}

// fold adds up each sum over the threads whose indices differ only in the bits
// worth from to below to, and gives all of them the total. The whole block calls
// it, with shared room for every thread's sums.
func (b block[F]) fold(sums []field.Var[F], from, to ptx.Int, room field.Array[F]) {
	k, bit := b.K, ptx.NewVar(from)
	rounds := func(to ptx.Int, round func()) {
		for range k.While(func() ptx.Bool { return bit.Get().Lt(to) }) {
			round()
			bit.Set(bit.Get().ShlC(1))
		}
	}
	if b.warps {
		rounds(to.MinC(warp), func() { b.shuffleAdd(sums, bit.Get()) })
	}
	rounds(to, func() {
		for i, sum := range sums {
			room.Set(b.thread.AddC(i*threads), sum.Get())
		}
		k.Barrier()
		for i, sum := range sums {
			sum.Set(sum.Get().Add(room.At(b.thread.Xor(bit.Get()).AddC(i * threads))))
		}
		k.Barrier()
	})
}

func (b block[F]) shuffleAdd(sums []field.Var[F], bit ptx.Int) {
	for _, sum := range sums {
		sum.Set(sum.Get().Add(sum.Get().Map(func(x ptx.Val[F]) ptx.Val[F] { return ptx.ShuffleXor(x, bit) })))
	}
}

// afterLoads runs use once. Left to itself, NVIDIA's assembler saves registers by using
// each load before it starts the next few, so that a thread waits for memory several
// times over. It moves nothing into a loop whose length it cannot know.
func afterLoads(k *ptx.Builder, use func()) {
	for range k.Range(k.GridDim().Y) {
		use()
	}
}

// addIf adds a·x to sum where cond holds. Elsewhere they may be anything, even NaN.
func addIf[F field.Real](cond ptx.Bool, sum field.Var[F], a, x field.Num[F]) {
	sum.Set(field.Select(cond, a.MulAdd(x, sum.Get()), sum.Get()))
}

// orFirst returns the index i where cond holds, and elsewhere one that is safe to
// read. Unlike a branch round each load, that lets many be in flight at once.
func orFirst(cond ptx.Bool, i ptx.Int) ptx.Int { return ptx.Select(cond, i, i.Builder().Int(0)) }

// known returns cond, or if it is sure to hold a constant, which removes the code that tests it.
func known(sure bool, cond ptx.Bool) ptx.Bool {
	if sure {
		return ptx.Const(cond.Builder(), true)
	}
	return cond
}

// log2 returns the exponent of the least power of two that is at least n.
func log2(n int) int { return bits.Len(uint(max(n, 1) - 1)) }

// pieces returns how many pieces of 2^bits cover n.
func pieces(n, bits int) int { return kit.CeilDiv(n, 1<<bits) }
