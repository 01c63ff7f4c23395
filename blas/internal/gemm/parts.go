package gemm

import (
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// sum is the types that products are summed in.
type sum interface{ float32 | float64 }

// plan divides an m×n result into the variant's tiles.
func (v variant) plan(m, n, band ptx.Int) tile.Plan {
	return tile.Plan{Rows: m, Cols: n, TileRows: v.TileM, TileCols: v.TileN, Cluster: v.Cluster, Band: band}
}

// rings makes a tensor-core kernel's stages of A and B, stored as the matrices are.
func rings[T ptx.Factor](k *ptx.Builder, v variant) (a, b tile.Ring[T]) {
	padded := v.Family == Cooperative
	return tile.NewRing[T](k, v.Stages, tile.Shape{Rows: v.TileM, Cols: v.TileK, ColMajor: v.form.TransA, Padded: padded}),
		tile.NewRing[T](k, v.Stages, tile.Shape{Rows: v.TileK, Cols: v.TileN, ColMajor: v.form.TransB, Padded: padded})
}

// scaled is the epilogue alpha·sum.
func scaled[C dtype.Float, S sum](alpha ptx.Val[S]) func(row, col ptx.Int, sum ptx.Val[S]) ptx.Val[C] {
	return func(_, _ ptx.Int, sum ptx.Val[S]) ptx.Val[C] { return ptx.Convert[C](alpha.Mul(sum)) }
}

// epilogue is alpha·sum, plus beta·c if the variant updates c.
func epilogue[C dtype.Float, S sum](v variant, alpha, beta ptx.Val[S], c ptx.InOut[C], ldc ptx.Int) func(row, col ptx.Int, sum ptx.Val[S]) ptx.Val[C] {
	if v.output != update {
		return scaled[C](alpha)
	}
	return func(row, col ptx.Int, sum ptx.Val[S]) ptx.Val[C] {
		old := ptx.Convert[S](c.At(row.Mul(ldc).Add(col)))
		return ptx.Convert[C](ptx.FMA(alpha, sum, beta.Mul(old)))
	}
}

// strided returns the index of the n-th element of a row-major matrix.
func strided(n, cols, stride ptx.Int) ptx.Int { return n.Div(cols).Mul(stride).Add(n.Rem(cols)) }
