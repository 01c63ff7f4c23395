package intel_test

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// Matrices lie in tiles of 16 padded lines. Each of a block's subgroups has its own.
const (
	stride    = 24
	tile      = 16 * stride
	subgroups = 2
)

func (g *gpu) block() [3]int { return [3]int{g.SubgroupSize / 2, 2, subgroups} }

// products reads two tiles, A and B, in both orders. It stores A·B + Aᵀ·Bᵀ in both
// orders, and each factor that it read in the order opposite.
func products[T dtype.Number](shape ptx.MatrixShape) *ptx.Kernel {
	return ptx.Define("products", func(k *ptx.Builder, in ptx.In[T], sums ptx.InOut[float32], copies ptx.InOut[T]) {
		factors, staged, moved := stage(k, in.At, 2), stage(k, sums.At, 2), stage(k, copies.At, 4)
		at := func(n, of int) ptx.Int { return k.SubgroupIdx().MulC(of * tile).AddC(n * tile) }
		k.Barrier()
		sum := ptx.NewCooperativeSum[float32](k, shape)
		for i, colMajor := range []bool{false, true} {
			a := ptx.LoadCooperativeA(shape, factors, at(0, 2), stride, colMajor)
			b := ptx.LoadCooperativeB(shape, factors, at(1, 2), stride, colMajor)
			ptx.CooperativeMulAdd(sum, a, b)
			a.Store(moved, at(2*i, 4), stride, !colMajor)
			b.Store(moved, at(2*i+1, 4), stride, !colMajor)
		}
		sum.Store(staged, at(0, 2), stride, false)
		sum.Store(staged, at(1, 2), stride, true)
		k.Barrier()
		each(k, 2, func(i ptx.Int) { sums.Set(i, staged.At(i)) })
		each(k, 4, func(i ptx.Int) { copies.Set(i, moved.At(i)) })
	})
}

// each spreads the elements of that many tiles for each subgroup over the block.
func each(k *ptx.Builder, tiles int, visit func(ptx.Int)) {
	t, size := k.ThreadIdx(), k.BlockDim()
	for i := range k.Stride(t.Z.Mul(size.Y).Add(t.Y).Mul(size.X).Add(t.X), k.Int(subgroups*tiles*tile), k.SubgroupSize().MulC(subgroups)) {
		visit(i)
	}
}

func stage[T dtype.Number](k *ptx.Builder, from func(ptx.Int) ptx.Val[T], tiles int) ptx.Shared[T] {
	shared := ptx.NewShared[T](k, subgroups*tiles*tile)
	each(k, tiles, func(i ptx.Int) { shared.Set(i, from(i)) })
	return shared
}

// narrow is a type of factor.
type narrow struct {
	name     string
	products func(ptx.MatrixShape) *ptx.Kernel
	bits     func(float64) uint16
}

var narrows = []narrow{
	{"hf", products[dtype.Float16], func(x float64) uint16 { return dtype.NewFloat16(x).Bits() }},
	{"bf", products[dtype.BFloat16], func(x float64) uint16 { return dtype.NewBFloat16(x).Bits() }},
}

func TestMatricesOnPoCL(t *testing.T) {
	cl := openPoCL(t)
	onEachGPU(t, func(t *testing.T, g *gpu) {
		for i, factor := range narrows {
			// Whole numbers of eight bits, whose products and sums are exact.
			const untouched = 0.5
			random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, subgroups*2*tile)
			in := make([]uint16, len(values))
			for i := range values {
				values[i] = float64(random.IntN(511) - 255)
				in[i] = factor.bits(values[i])
			}
			wantSums := slices.Repeat([]float32{untouched}, subgroups*2*tile)
			wantCopies := slices.Repeat([]uint16{factor.bits(untouched)}, subgroups*4*tile)
			sums, copies := bytesOf(t, wantSums), bytesOf(t, wantCopies)
			cl.run(t, g.write(t, factor.products(g.shape()), ir.Variant{Wide: i == 1}), g.block(), bytesOf(t, in), sums, copies)

			s := g.shape()
			for sub := range subgroups {
				a, b, c := values[2*sub*tile:], values[(2*sub+1)*tile:], wantSums[2*sub*tile:]
				for m := range s.M {
					for n := range s.N {
						var sum float64
						for k := range s.K {
							sum += a[m*stride+k]*b[k*stride+n] + a[k*stride+m]*b[n*stride+k]
						}
						c[m*stride+n], c[tile+n*stride+m] = float32(sum), float32(sum)
					}
				}
				for i, size := range [4][2]int{{s.M, s.K}, {s.K, s.N}, {s.K, s.M}, {s.N, s.K}} {
					for line := range size[0] {
						for j := range size[1] {
							wantCopies[(4*sub+i)*tile+j*stride+line] = in[(2*sub+i%2)*tile+line*stride+j]
						}
					}
				}
			}
			gotSums := make([]float32, len(wantSums))
			_, err := binary.Decode(sums, binary.LittleEndian, gotSums)
			require.NoError(t, err)
			assert.Equal(t, wantSums, gotSums, factor.name)
			assert.Equal(t, bytesOf(t, wantCopies), copies, factor.name)
		}
	})
}
