package level2

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

// result is where sums go: y = alpha·sum + beta·y.
type result struct {
	alpha, beta complex128
	y           view.Vector
}

func (r result) pass(args *launch.Args) {
	kernel.PassScalar(args, r.y.Data.Type, r.alpha)
	kernel.PassScalar(args, r.y.Data.Type, r.beta)
	kernel.PassVector(args, r.y)
}

// result declares the parameters of a [result]. It returns what writes sums to the
// elements from first on, but no more than n of them.
func (b block[F]) result() func(first, n ptx.Int, sums []field.Var[F]) {
	alpha, beta, y := b.Scalar(), b.Scalar(), kernel.DeclareVector(b.K, b.InOut())
	return func(first, n ptx.Int, sums []field.Var[F]) {
		olds := b.Zeros(len(sums))
		for i, old := range olds {
			b.K.If(n.GtC(i).And(beta.IsZero().Not()), func() { old.Set(y.At(first.AddC(i))) })
		}
		for i, old := range olds {
			b.K.If(n.GtC(i), func() { y.Set(first.AddC(i), beta.MulAdd(old.Get(), alpha.Mul(sums[i].Get()))) })
		}
	}
}

// scale enqueues y = beta·y.
func (r result) scale(s *driver.Stream) error {
	if r.alpha = 0; r.beta == 1 {
		return nil
	}
	return r.addParts(s, view.Array{Type: r.y.Data.Type})
}

// addProducts enqueues the result of the sum of some products. They have all read
// their inputs before y is written.
func (r result) addProducts(s *driver.Stream, products ...product) error {
	n := 0
	for _, p := range products {
		n += p.parts * r.y.Len
	}
	parts, err := view.Scratch(s, r.y.Data.Type, n)
	if err != nil {
		return err
	}
	defer parts.Close()
	for _, p := range products {
		size := p.parts * r.y.Len
		n -= size
		if err := p.launch(s, result{alpha: 1, y: view.Vector{Data: parts.Slice(n, n+size), Len: size, Inc: 1}}); err != nil {
			return err
		}
	}
	return r.addParts(s, parts)
}

const partsPerThread = 4

// addParts enqueues the result of the sum of vectors as long as y, which lie end to end.
func (r result) addParts(s *driver.Stream, parts view.Array) error {
	n := r.y.Len
	count := parts.Len() / n
	// Threads share the parts, as long as that leaves eight neighbours to share a sector.
	laneBits := max(log2(threads)-log2(count/partsPerThread), min(log2(n), 3))
	args := kit.Args()
	parts.Pass(args)
	r.pass(args)
	args.AddInts(n, count, laneBits, pieces(n, laneBits))
	return kit.Run(s, sumKernels.Get(flavourOf(s, parts.Type), defineSum), kit.Grid(s, pieces(n, laneBits)), args)
}

var sumKernels kernel.Cache[flavour]

func defineSum(v flavour) *ptx.Kernel { return define("gemv_sum", v, v, sumBody, sumBody) }

func sumBody[F field.Real](b block[F], _ flavour) {
	k, parts, write := b.K, b.In(), b.result()
	n, count, laneBits, blocks := b.int(), b.int(), b.int(), b.int()
	lane, member := b.split(laneBits)
	size, room := k.Int(threads).Shr(laneBits), b.Shared(threads)
	for index := range kit.Blocks(k, blocks) {
		i, sum := index.Shl(laneBits).Add(lane), b.Zeros(1)
		for first := range k.Stride(member, orFirst(i.Lt(n), count), size.MulC(partsPerThread)) {
			values := b.Zeros(partsPerThread)
			for c, value := range values {
				part := first.Add(size.MulC(c))
				k.If(part.Lt(count), func() { value.Set(parts.At(part.Mul(n).Add(i))) })
			}
			for _, value := range values {
				sum[0].Set(sum[0].Get().Add(value.Get()))
			}
		}
		b.fold(sum, k.Int(1).Shl(laneBits), k.Int(threads), room)
		k.If(member.EqC(0), func() { write(i, n.Sub(i), sum) })
	}
}
