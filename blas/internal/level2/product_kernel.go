package level2

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

// form is what a product's kernel is compiled for.
type form struct {
	flavour
	Across bool
	// Dense says that the lines are whole, and are read 16 bytes at a time. Otherwise
	// each element is read alone, and counts only if its line holds it.
	Dense   bool
	Outputs int // that a thread has
	Loads   int // for each output in each step, all in flight at once
}

// formFor gives a thread about 128 bytes of the matrix to wait for, or 64 if it reads them piecemeal.
func formFor(v flavour, across, dense bool) form {
	size := v.Type.Size()
	switch {
	case across && dense:
		return form{v, across, dense, view.Alignment / size, 8}
	case across:
		return form{v, across, dense, max(8/size, 1), min(64/size, 8)}
	case dense:
		return form{v, across, dense, 4, 2}
	}
	return form{v, across, dense, 4, max(16/size, 2)}
}

// chunk returns how many neighbouring inputs a load covers.
func (f form) chunk() int {
	if f.Dense && !f.Across {
		return view.Alignment / f.Type.Size()
	}
	return 1
}

var productKernels kernel.Cache[form]

func defineProduct(f form) *ptx.Kernel {
	name := "gemv_along"
	if f.Across {
		name = "gemv_across"
	}
	if f.Dense {
		name += "_dense"
	}
	return define(fmt.Sprintf("%s_%dx%d", name, f.Outputs, f.Loads), f.flavour, f, productBody, productBody)
}

// factors is a product's operands in a kernel.
type factors[F field.Real] struct {
	form
	a     field.Array[F]
	lines kernel.Lines
	rows  kernel.Lines // a line for each output, which says what inputs it has, and not where they are
	x     kernel.Vector[F]
	conj  ptx.Bool
}

func productBody[F field.Real](b block[F], f form) {
	k := b.K
	k.SetMinBlocks(fullDevice - f.Type.Size()/16)
	p := factors[F]{form: f, a: b.In(), lines: kernel.DeclareLines(k), x: kernel.DeclareVector(b.K, b.In())}
	write := b.result()
	p.conj = b.bool()
	diag, grain, teamBits, tiles, parts, steps := b.int(), b.int(), b.int(), b.int(), b.int(), b.int()

	// Neighbouring threads read neighbouring elements.
	size, teams := k.Int(1).Shl(teamBits), k.Int(threads).Shr(teamBits)
	member, team := b.split(teamBits)
	foldFrom, foldTo := k.Int(1), size
	if p.rows = p.lines; f.Across {
		p.rows = kernel.Lines{Count: p.lines.Length, Length: p.lines.Count, Before: p.lines.After, After: p.lines.Before}
		team, member = b.split(k.Int(log2(threads)).Sub(teamBits))
		foldFrom, foldTo = teams, k.Int(threads)
	}
	gap, room := size.MulC(f.chunk()), b.Shared(f.Outputs*threads)
	step := gap.MulC(f.Loads)

	for index := range kit.Blocks(k, tiles.Mul(parts)) {
		part := index.Div(tiles)
		first := index.Sub(part.Mul(tiles)).Mul(teams).Add(team).MulC(f.Outputs)
		from, _ := p.rows.Held(first.And(grain.Neg()))
		_, to := p.rows.Held(first.AddC(f.Outputs - 1))
		if f.Dense {
			from = k.Int(0)
		}
		from = from.Add(part.Mul(steps).Mul(step))
		to = orFirst(first.Lt(p.rows.Count), to.Min(from.Add(steps.Mul(step))))

		sums := b.Zeros(f.Outputs)
		for start := range k.Stride(from, to, step) {
			add := func(inside bool) func() {
				return func() { p.step(sums, first, start.Add(member.MulC(f.chunk())), gap, inside) }
			}
			if f.Dense {
				add(false)()
			} else { // testing every element would take as long as reading it
				last := first.AddC(f.Outputs - 1)
				k.If(p.rows.Holds(last, start).And(p.rows.Holds(first, start.Add(step).SubC(1))), add(true)).Else(add(false))
			}
		}
		b.fold(sums, foldFrom, foldTo, room)

		k.If(member.EqC(0), func() {
			for r, sum := range sums {
				if sum.Set(sum.Get().ConjIf(p.conj)); !f.Dense {
					i := first.AddC(r)
					p.addDiagonal(sum, i, orFirst(part.EqC(0).And(i.Lt(p.rows.Count)), diag))
				}
			}
			write(part.Mul(p.rows.Count).Add(first), p.rows.Count.Sub(first), sums)
		})
	}
}

// step adds to the sums of the outputs from first on the chunks of inputs at j, j+gap
// and so on. If inside is set, all their elements are known to be held.
func (p factors[F]) step(sums []field.Var[F], first, j, gap ptx.Int, inside bool) {
	type term struct {
		output int
		held   ptx.Bool
		a, x   field.Num[F]
	}
	var terms []term
	for load := range p.Loads {
		j := j.Add(gap.MulC(load))
		exists := known(inside, j.Lt(p.rows.Length))
		safe := orFirst(exists, j)
		x := p.inputs(safe)
		if p.Dense && p.Across {
			for r, a := range p.a.Load(p.lines.FlatStart(safe).Add(first), p.Outputs) {
				terms = append(terms, term{r, exists, a, x[0]})
			}
			continue
		}
		for r := range p.Outputs {
			i := first.AddC(r)
			if p.Dense { // an output past the end repeats the last, and is not written
				for v, a := range p.a.Load(p.lines.FlatStart(i.Min(p.rows.Count.SubC(1))).Add(safe), len(x)) {
					terms = append(terms, term{r, exists, a, x[v]})
				}
				continue
			}
			held := known(inside, p.rows.Holds(i, j))
			terms = append(terms, term{r, held, p.a.At(orFirst(held, p.index(i, j))), x[0]})
		}
	}
	afterLoads(j.Builder(), func() {
		// Conjugating x, and later the sums, is less work than conjugating the matrix.
		for _, t := range terms {
			addIf(t.held, sums[t.output], t.a, t.x.ConjIf(p.conj))
		}
	})
}

// inputs reads the chunk of x at j.
func (p factors[F]) inputs(j ptx.Int) []field.Num[F] {
	if p.Dense && !p.Across {
		return p.x.Array.Load(j, p.chunk())
	}
	return []field.Num[F]{p.x.At(j)}
}

// index returns where the element for output i and input j is.
func (p factors[F]) index(i, j ptx.Int) ptx.Int {
	if p.Across {
		i, j = j, i
	}
	return p.lines.Start(i).Add(j)
}

func (p factors[F]) addDiagonal(sum field.Var[F], i, kind ptx.Int) {
	k := i.Builder()
	k.If(kind.EqC(int(ones)), func() { sum.Set(sum.Get().Add(p.x.At(i))) })
	k.If(kind.EqC(int(realParts)), func() { sum.Set(sum.Get().Add(p.x.At(i).Scale(p.a.At(p.index(i, i)).Re))) })
}
