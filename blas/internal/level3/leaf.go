package level3

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

// Leaf is the shape of the kernel that ends the recursion. Each block keeps a
// strip of B's columns in registers, and each panel of the strip's rows belongs to
// one team of threads. All the sizes are powers of two. A team is at least as
// large as a panel and a strip, and has at least two threads down a panel.
type Leaf struct {
	Order      int  // of the largest triangle
	Strip      int  // columns for each block
	Panel      int  // rows for each team
	Rows, Cols int  // for each thread
	Tensor     bool // use float64 tensor cores: a panel is 16 rows, and a team 8 threads down it by 4 across
}

func (l Leaf) team() int    { return l.Panel / l.Rows * (l.Strip / l.Cols) }
func (l Leaf) threads() int { return l.Order / l.Panel * l.team() }

// The leaves for each kind of number, from the widest strip to the narrowest. A
// team is one of NVIDIA's warps, so that those with no work left cost nothing.
var (
	realLeaves    = []Leaf{{256, 32, 16, 4, 4, false}, {256, 16, 16, 4, 2, false}, {256, 8, 16, 2, 2, false}}
	tensorLeaves  = []Leaf{{256, 32, 16, 2, 8, true}, {256, 16, 16, 2, 4, true}, {256, 8, 16, 2, 2, true}}
	complexLeaves = []Leaf{{128, 32, 8, 2, 4, false}, {128, 16, 8, 2, 2, false}, {128, 8, 8, 2, 1, false}}
)

// portableOrder keeps every leaf within 256 threads and 16 KiB of shared memory.
const portableOrder = 64

// LeafFor chooses the leaf for a triangle of order n, and m columns.
func LeafFor(d driver.Device, t view.Type, n, m int) Leaf {
	leaves := realLeaves
	if t.Complex() {
		leaves = complexLeaves
	} else if t == view.Float64 && d.Features.Has(ptx.FeatureMMAFloat64) {
		leaves = tensorLeaves
	}
	leaf := leaves[0]
	if !d.Features.Has(ptx.FeatureWarp32) || d.MaxThreads < leaf.threads() || d.MaxShared < 48<<10 {
		leaf.Order = portableOrder
		return leaf
	}
	// A narrower strip ends sooner, so long as each has a multiprocessor to itself.
	for _, narrower := range leaves[1:] {
		if m <= narrower.Strip*d.Processors {
			leaf = narrower
		}
	}
	for leaf.Order > portableOrder && n <= leaf.Order/2 {
		leaf.Order /= 2
	}
	return leaf
}

// runLeaf does the operation on a triangle no larger than the leaf. The loop over more
// strips than a grid holds is here, since the kernel has no registers to spare for it.
func (t *Triangular) runLeaf(s *driver.Stream, alpha complex128, a, b view.Matrix) error {
	width := kit.MaxBlocks(s) * t.Leaf.Strip
	for j := 0; j < b.Cols; j += width {
		if err := t.runStrips(s, alpha, a, b.Slice(0, b.Rows, j, min(j+width, b.Cols))); err != nil {
			return err
		}
	}
	return nil
}

func (t *Triangular) runStrips(s *driver.Stream, alpha complex128, a, b view.Matrix) error {
	// With its rows and columns in reverse order, an upper triangle is a lower one.
	upper := t.A.Triangle == view.Upper
	args := kit.Args()
	passStrided(args, a, upper, upper)
	passStrided(args, b, upper, false)
	args.AddInts(b.Rows, b.Cols)
	args.Add(t.A.Unit, a.Conj)
	kernel.PassScalar(args, b.Data.Type, alpha)
	k := leafKernels.Get(leafKey{t.Leaf, b.Data.Type, t.Solve}, defineLeaf)
	return kit.Run(s, k, launch.Grid(kit.CeilDiv(b.Cols, t.Leaf.Strip)), args)
}

// passStrided adds the arguments of a [strided] matrix, whose rows or columns may be reversed.
func passStrided(args *launch.Args, m view.Matrix, reverseRows, reverseCols bool) {
	first := 0
	down, across := m.Steps()
	if reverseRows {
		first, down = first+(m.Rows-1)*down, -down
	}
	if reverseCols {
		first, across = first+(m.Cols-1)*across, -across
	}
	m.Data.Pass(args)
	args.AddInts(first, down, across)
}

type leafKey struct {
	Leaf
	typ   view.Type
	solve bool
}

var leafKernels kernel.Cache[leafKey]

func defineLeaf(key leafKey) *ptx.Kernel {
	name := "trmm"
	if key.solve {
		name = "trsm"
	}
	if key.Tensor {
		name += "_mma"
	}
	return kernel.Define(fmt.Sprintf("%s_%dx%d_p%d_%dx%d", name, key.Order, key.Strip, key.Panel, key.Rows, key.Cols), key.typ,
		func(f field.Field[float32]) { buildLeaf(f, key) }, func(f field.Field[float64]) { buildLeaf(f, key) })
}

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{
			defineLeaf(leafKey{tensorLeaves[0], view.Float64, true}),
			defineLeaf(leafKey{complexLeaves[0], view.Complex64, true}),
			defineLeaf(leafKey{realLeaves[0], view.Float32, false}),
			defineExpand(view.Complex64),
		}
	})
}
