package level2

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// product is a matrix's lines times a vector, and how its work is shared out.
//
// A team of threads has a few neighbouring outputs, and its members take the
// inputs in turn. If that makes too few teams, the inputs are also cut into parts,
// whose sums a second kernel adds.
type product struct {
	a        view.Array
	lines    view.Lines // Before and After may be negative, for a band that misses the diagonal
	across   bool       // the outputs are the lines' positions, and not the lines
	conj     bool
	diagonal diagonal
	x        view.Vector

	form
	teamBits     int // a team has 2^teamBits threads
	parts, steps int // each member takes that many steps in each part
}

// diagonal is what a product adds for a diagonal that its lines leave out.
type diagonal int

const (
	nothing diagonal = iota
	ones
	realParts
)

func newProduct(a view.Stored, x view.Vector) product {
	return product{a: a.Data, lines: a.Lines(), across: a.ColMajor, conj: a.Conj, x: x}
}

// withDiagonal replaces the diagonal of a triangle.
func (p product) withDiagonal(d diagonal) product {
	if p.diagonal = d; p.lines.Before == 0 {
		p.lines.Before = -1
	} else {
		p.lines.After = -1
	}
	return p
}

// window returns the product of the rows i to k-1 and the columns j to l-1.
func (p product) window(i, k, j, l int) product {
	if p.x = p.x.Slice(j, l); p.across {
		i, k, j, l = j, l, i, k
	}
	m := p.lines
	p.lines = view.Lines{
		Count: k - i, Length: l - j, Before: min(m.Before+j-i, k-i-1), After: min(m.After+i-j, l-j-1),
		Offset: m.Index(i, j), Step: m.Step + m.Curve*i, Curve: m.Curve,
	}
	return p
}

func (p product) outputs() int {
	if p.across {
		return p.lines.Length
	}
	return p.lines.Count
}

// vector returns how many elements make the widest load.
func (p product) vector() int { return view.Alignment / p.a.Type.Size() }

// dense reports whether the lines are whole, and made of aligned vectors.
func (p product) dense() bool {
	l, n := p.lines, p.vector()
	return l.Before >= l.Count-1 && l.After >= l.Length-1 && l.Curve == 0 &&
		l.Offset%n == 0 && l.Step%n == 0 && l.Length%n == 0 && p.a.Bytes.Alignment() >= view.Alignment &&
		(p.across || p.x.Inc == 1 && p.x.Data.Bytes.Alignment() >= view.Alignment)
}

// grain returns how many neighbouring outputs start at the same input. Across the
// lines of a wide band that is a warp's, so that its lanes read the same line.
func (p product) grain() int {
	if !p.across {
		return p.Outputs
	}
	return p.Outputs << min(log2((p.lines.Before+p.lines.After)/(8*p.Outputs)), log2(warp))
}

// depth returns how many steps a member takes, if the inputs are not cut into parts.
func (p product) depth() int {
	inputs := min(p.x.Len, p.lines.Before+p.lines.After+p.grain())
	return max(kit.CeilDiv(inputs, p.Loads*p.chunk()<<p.teamBits), 1)
}

// tiles returns how many blocks cover the outputs.
func (p product) tiles() int { return kit.CeilDiv(p.outputs(), p.Outputs*threads>>p.teamBits) }

// planned chooses the kernel, and shares out the work. The choice depends only on
// the device and the operands' layout, and so does the order of the sums.
func (p product) planned(s *driver.Stream) product {
	p.form = formFor(flavourOf(s, p.a.Type), p.across, p.dense())
	return p.sized(s.Context().Device().Processors)
}

const (
	cachedBytes = 16 << 20 // less is likely to be in the cache, and to be bound by latency
	longestRun  = 16       // steps; with more, the last blocks would leave the device idle for long
	fullDevice  = 3        // blocks for each processor
)

func (p product) sized(processors int) product {
	p.teamBits = 0
	grow := func(most int, wanted func() bool) {
		for p.teamBits < most && p.depth() > 1 && wanted() {
			p.teamBits++
		}
	}
	// Up to these sizes, a warp reads neighbouring elements.
	natural, most := log2(warp), log2(threads)
	if p.across {
		lanes := warp
		if p.a.Bytes.Len() <= cachedBytes {
			lanes = 32 / min(p.Outputs*p.a.Type.Size(), 32) // a sector
		}
		natural, most = 0, log2(threads/lanes)
		most = max(most, log2(threads)-log2(kit.CeilDiv(p.outputs(), p.Outputs)))
	}
	grow(natural, func() bool { return true })
	grow(most, func() bool { return p.depth() > longestRun/2 || p.tiles() < fullDevice*processors })

	depth, parts := p.depth(), 1
	if depth > longestRun/2 { // or the second launch would cost more than it saves
		parts = min(fullDevice*processors/p.tiles(), depth/2)
		parts = max(parts, min(depth/longestRun, kit.CeilDiv(8*fullDevice*processors, p.tiles())), 1)
	}
	return p.cut(parts)
}

// cut divides the inputs into at most that many parts.
func (p product) cut(parts int) product {
	p.steps = kit.CeilDiv(p.depth(), parts)
	p.parts = kit.CeilDiv(p.depth(), p.steps)
	return p
}

// run enqueues a planned product, whose inputs are apart from its result.
func (p product) run(s *driver.Stream, r result) error {
	if p.parts > 1 {
		return r.addProducts(s, p)
	}
	return p.launch(s, r)
}

// launch writes the sums of each part in turn.
func (p product) launch(s *driver.Stream, r result) error {
	args := kit.Args()
	p.a.Pass(args)
	kernel.PassLines(args, p.lines)
	kernel.PassVector(args, p.x)
	r.pass(args)
	args.AddInts(flag(p.conj), int(p.diagonal), p.grain(), p.teamBits, p.tiles(), p.parts, p.steps)
	return kit.Run(s, productKernels.Get(p.form, defineProduct), kit.Grid(s, p.tiles()*p.parts), args)
}
