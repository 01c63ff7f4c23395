package gemm

import (
	"math"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// A product with very few tiles and a long K is cut into layers. They are a batch
// of products, each of one run of K into a matrix of sums, and a second kernel adds
// them in a fixed order. Unlike an owner, which adds its slices one by one, that
// kernel is spread over the whole device.
const (
	layerVector = 4   // columns that a thread adds; a layer's rows are padded to them
	layerBlock  = 256 // threads
	// With this many layers, groups of a block's threads share them out. With fewer,
	// an owner has little to add, so the Hopper kernel uses none.
	manyLayers = 8
)

func layerStride(n int) int { return kit.CeilDiv(n, layerVector) * layerVector }

// layers returns the best way to cut the product into layers, if any, and the cycles that it takes.
func (p problem) layers(c Config) (Split, float64) {
	least := 2
	if c.Family == Hopper {
		least = manyLayers
	}
	tiles, course, workers := c.places(p.m, p.n, 1, false), p.course(c), p.device.Processors*c.crowd()
	if p.items > 1 || p.grouped || c.Cluster > 1 || tiles > workers/least {
		return Split{}, 0
	}
	// Bytes of sums a cycle, fitted on an H100: as they are written and added, and at the
	// margin, where more of them push the operands out of L2.
	const addRate, marginalRate = 1500, 190
	bytes := p.m * layerStride(p.n) * p.sum().Size()
	worthwhile := math.Sqrt(course.cycles(1) * marginalRate / float64(bytes))
	each := kit.CeilDiv(course.steps, min(int(worthwhile)+1, workers/tiles))
	s := Split{Slices: kit.CeilDiv(course.steps, each), Steps: each, Layered: true}
	if s.Slices < least || s.Slices*bytes+p.intake(c.Family).bytes > p.maxScratch() {
		return Split{}, 0
	}
	return s, float64(each)*course.step(float64(tiles*s.Slices)/float64(workers)) + c.passCycles() + launchCycles + float64(s.Slices*bytes)/addRate
}

// runLayers cuts K into count runs of that depth, the last of which may be short.
func (p Product) runLayers(s *driver.Stream, config Config, count, depth int) error {
	m, n, stride := p.C.Rows, p.C.Cols, layerStride(p.C.Cols)
	sums, err := view.Scratch(s, p.form().sum(), count*m*stride)
	if err != nil {
		return err
	}
	defer sums.Close()
	_, alongA := p.A.Steps()
	alongB, _ := p.B.Steps()
	layers := Product{
		A: p.A, B: p.B, C: view.Matrix{Data: sums, Rows: m, Cols: n, Stride: stride}, Alpha: 1,
		Batch: Batch{count, depth * alongA, depth * alongB, m * stride}, FastSum: p.FastSum, layer: depth,
	}
	if err := layers.launch(s, config, Split{}); err != nil {
		return err
	}

	v := p.variant(s.Context(), Config{})
	v.form.TransA, v.form.TransB = false, false
	a := adder{v, 1}
	if count >= manyLayers {
		a.groups = 16
	}
	args := kit.Args()
	p.passFrame(args, 0, memory.Buffer[int32]{})
	sums.Pass(args)
	args.AddInts(count)
	p.passResult(args, v)
	return kit.Run(s, a.kernel(), kit.Grid(s, kit.CeilDiv(m*stride, a.width())), args)
}

// adder is the kernel that adds the layers, and finishes the sums.
type adder struct {
	variant
	groups int // of a block's threads, which share out the layers
}

// width returns how many elements a block adds at once.
func (a adder) width() int { return layerBlock / a.groups * layerVector }

var adders kernel.Cache[adder]

func (a adder) kernel() *ptx.Kernel {
	return adders.Get(a, func(a adder) *ptx.Kernel {
		body := map[view.Type]func(*ptx.Builder, adder){view.Float32: addLayers[float32], view.Float64: addLayers[float64], view.Int32: addLayers[int32]}
		return ptx.Define("gemm_layers_"+string(a.form.C), func(k *ptx.Builder) { body[a.form.sum()](k, a) })
	})
}

func addLayers[S sum](k *ptx.Builder, a adder) {
	k.SetBlock(layerBlock)
	f := newFrame(k, a.variant)
	sums, layers := ptx.Param[ptx.In[S]](k), ptx.Param[ptx.Int](k)
	out, parts := newResult(f), ptx.NewShared[S](k, layerBlock*layerVector)
	lanes, thread, stride := layerBlock/a.groups, k.ThreadIdx().X, f.n.AddC(layerVector-1).AndC(-layerVector)
	size, vector := f.m.Mul(stride), view.Alignment/view.TypeOf[S]().Size()
	k.EndPrologue()
	for block := range kit.Blocks(k, size.AddC(a.width()-1).DivC(a.width())) {
		first, mine := block.MulC(a.width()), zeros[S](k, layerVector)
		at := first.Add(thread.RemC(lanes).MulC(layerVector))
		k.If(at.Lt(size), func() {
			for layer := range k.Stride(thread.DivC(lanes), layers, k.Int(a.groups)) {
				for from := 0; from < layerVector; from += vector {
					for i, x := range sums.Load(layer.Mul(size).Add(at).AddC(from), vector) {
						mine[from+i].Set(mine[from+i].Get().Add(x))
					}
				}
			}
		})
		for i, sum := range mine {
			parts.Set(thread.MulC(layerVector).AddC(i), sum.Get())
		}
		k.Barrier()
		for i := range k.Stride(thread, k.Int(a.width()), k.Int(layerBlock)) {
			sum, place := parts.At(i), first.Add(i)
			for group := 1; group < a.groups; group++ {
				sum = sum.Add(parts.At(i.AddC(group * a.width())))
			}
			out.writeEach(spot{item: k.Int(0), rows: f.m}, []run{{place.Div(stride), place.Rem(stride), []value{valueOf(sum)}}})
		}
		k.Barrier()
	}
}
