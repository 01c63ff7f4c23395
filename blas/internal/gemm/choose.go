package gemm

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
)

// problem is what the choice of a kernel depends on.
type problem struct {
	form
	device         driver.Device
	m, n, k, items int
	a, b           operand
	longest        int // of the sizes and strides

	grouped, part         bool
	reads                 bool // finishing an element reads memory
	loads                 bool // more of it than a bias
	activates             bool // with more than a comparison
	tf32, fastSum, scaled bool
	engine                engine // for the 16-bit type that its factors fit
}

// operand is what matters of A or B.
type operand struct {
	aligned  bool
	items    int // distinct ones
	boundary int // the power of two, in bytes, that each line starts on
}

func (p Product) problem(gpu *driver.Context) problem {
	describe := func(m view.Matrix, step int) operand {
		bytes := m.Data.Bytes.Alignment() | (m.Stride|step)*m.Data.Type.Size()
		x := operand{aligned(m, step), 1, bytes & -bytes}
		if step != 0 {
			x.items = p.items()
		}
		return x
	}
	// Without their names, like devices share their plans.
	d := gpu.Device()
	d = driver.Device{Features: d.Features, Processors: d.Processors, MaxShared: d.MaxShared, MaxThreads: d.MaxThreads, Software: d.Software}
	return problem{
		form: p.form(), device: d, m: p.C.Rows, n: p.C.Cols, k: p.A.Cols, items: p.items(),
		a: describe(p.A, p.Batch.A), b: describe(p.B, p.Batch.B),
		longest: max(p.A.Stride, p.B.Stride, p.C.Stride, p.C.Rows, p.C.Cols, p.A.Cols, p.items()),
		grouped: p.grouped(), part: p.Part != 0, reads: p.Beta != 0 || p.fused().reads(),
		loads: p.Beta != 0 || p.fused().loads(), activates: p.Activation > ReLU,
		tf32: p.TF32, fastSum: p.FastSum, scaled: p.ScaleA.Data.Type != "",
		engine: engineFor(gpu, p.form().half()),
	}
}

// results returns the number of matrices that C is.
func (p problem) results() int {
	if p.grouped {
		return 1
	}
	return p.items
}

// laborious reports whether finishing an element takes much more than rounding it.
func (p problem) laborious() bool { return p.loads || p.activates }

// maxScratch is twice the bytes of the three operands.
func (p problem) maxScratch() int {
	return 2 * (p.a.items*p.m*p.k*p.A.Size() + p.b.items*p.k*p.n*p.B.Size() + p.results()*p.m*p.n*p.C.Size())
}

// allows reports whether a stored configuration is one of ours, and fits.
func (p problem) allows(c Config) bool {
	return slices.Contains(space(), c) && familyOf(c).fits(p, c)
}

// minCopyWork is the number of multiplications below which one launch without
// tensor cores beats copying operands for them.
const minCopyWork = 1 << 18

// choose returns the default of the best family that fits, by estimated time.
func (p problem) choose() (best Config) {
	tiny := float64(p.results())*float64(p.m)*float64(p.n)*float64(p.k) < minCopyWork
	for _, f := range families {
		traits, least := f.traits(), math.Inf(1)
		if tiny && p.intake(traits.name).bytes > 0 {
			continue
		}
		for _, c := range traits.defaults {
			if !f.fits(p, c) {
				continue
			}
			if cycles := p.cycles(c); cycles < least {
				best, least = c, cycles
			}
		}
		if best.Family != "" {
			break
		}
	}
	return best
}

// cycles estimates the time of the busiest multiprocessor. Large tiles load
// fewer bytes for each multiplication, and small ones leave fewer
// multiprocessors idle.
func (p problem) cycles(c Config) float64 {
	const clusterCycles = 200 // to start and end one
	r, course := p.rounds(c), p.course(c)
	total := float64(r.full)*(course.cycles(1)+course.store) + float64(c.Cluster-1)*clusterCycles + course.last
	if r.last == 0 {
		return total
	}
	_, last := p.split(c)
	return total + last + course.store
}

// course is the main loop of one tile.
type course struct {
	pace
	steps int
}

func (p problem) course(c Config) course {
	pace := familyOf(c).pace(p, c)
	if pace.store == 0 {
		pace.store = float64(c.TileM*c.TileN) / 20
	}
	pace.cycles *= float64(c.crowd())
	return course{pace, (p.k + pace.depth - 1) / pace.depth}
}

// step returns the cycles of one, while that share of the multiprocessors is busy.
func (c course) step(busy float64) float64 { return overlapped(c.pace.cycles, c.loads*min(busy, 1)) }

func (c course) cycles(busy float64) float64 { return float64(c.steps) * c.step(busy) }

// crowd returns how many blocks it takes to keep one multiprocessor busy.
func (c Config) crowd() int {
	if c.Family == Single && c.TileM*c.TileN < 64*64 { // each has two warps
		return 4
	}
	return 1
}

// rounds says how a configuration's tiles fall to the multiprocessors.
type rounds struct {
	workers int // blocks, or clusters
	full    int // rounds in which each has a tile
	last    int // tiles in the round after those
}

func (p problem) rounds(c Config) rounds {
	places := c.places(p.m, p.n, p.items, p.grouped)
	switch {
	case p.part:
		places = min(places, (places+c.places(p.m, 1, p.items, false))/2+1)
	case p.grouped: // each group wastes half a tile, not a whole one
		places = max((places+c.places(p.m, p.n, 1, false))/2, 1)
	}
	return c.rounds(p.device.Processors*c.crowd(), places)
}

func (c Config) rounds(processors, places int) rounds {
	workers := max(processors/c.Cluster, 1)
	return rounds{workers, places / workers, places % workers}
}

// slower returns the cycles of a step that deep: the slower of multiplying and
// loading, at so many multiplications and elements a cycle.
func (c Config) slower(depth int, multiplies, elements float64) float64 {
	return float64(depth) * max(float64(c.TileM*c.TileN)/multiplies, float64(c.TileM+c.TileN/c.Cluster)/elements)
}
