package planner

import (
	"slices"

	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
)

// Recipe makes a transform of real data along one axis out of a complex one.
type Recipe struct {
	Length          int // of the complex transform
	Inputs, Outputs int // elements in a row
	Source          pass.Source
	Sink            pass.Sink
	Before, After   bool // where [pass.Untangle] goes, if anywhere
}

// form is what stands between one side of a recipe's passes and a buffer.
type form struct {
	pass.Form
	buffer pass.Buffer
	length int // of a row
}

// formed returns the access to whole rows, through a form.
func (w Walk) formed(s side, f form) pass.Access {
	axis, shape := w.along.axis, slices.Clone(w.Shape)
	rows := func(l Layout) pass.View {
		starts := slices.Clone(l)
		starts[axis] = 0
		v := w.laidOut(s, starts)
		v.Stride = l[axis]
		return v
	}
	a := pass.Access{Memory: rows(w.arrays[s].Layout), Hooked: w.arrays[s].Hooked, Form: f.Form}
	a.Form.Point = w.coordinate(s, axis)
	if a.Hooked {
		shape[axis] = f.length
		within := Packed(shape)
		within[len(shape)] = 0
		a.Item, a.Index = w.coordinate(s, len(shape)), rows(within)
	}
	return a
}

// inner returns the complex problem within a recipe for one axis.
func (p Problem) inner(axis int, r Recipe, from, to Array) Problem {
	p.Shape, p.Src, p.Dst = slices.Clone(p.Shape), from.Layout, to.Layout
	p.Shape[axis] = r.Length
	return p
}

// AddRecipe appends the passes of a recipe, by the model's route. The arrays' layouts count
// their own elements, real or complex. They may share memory, row for row.
func (p Problem) AddRecipe(s *pass.Schedule, axis int, r Recipe, from, to Array) {
	p = p.inner(axis, r, from, to)
	p.addRecipe(s, axis, r, p.recipeRoute(axis), from, to)
}

// recipeRoute leaves to a lone block whatever one can hold, since only it can untangle on chip.
func (p Problem) recipeRoute(axis int) Route {
	route := p.Route(p.Shape[axis], p.Order(axis))
	if len(route.Tilings) > 1 {
		route = p.Widen(route, p.Order(axis))
	} else if route.Method == Direct {
		route.Tilings[0] = p.prefetching(route.Tilings[0], p.Order(axis))
	}
	return route
}

func (p Problem) addRecipe(s *pass.Schedule, axis int, r Recipe, route Route, from, to Array) {
	if r.Length == 1 { // the only point has no partner
		r.Before, r.After = false, false
	}
	p.forms = [2]form{{pass.Form{Source: r.Source}, from.Buffer, r.Inputs}, {pass.Form{Sink: r.Sink}, to.Buffer, r.Outputs}}
	oneBlock := len(route.Tilings) == 1 && route.Tilings[0].Blocks <= 1
	if oneBlock && route.Method == Direct {
		s.Passes = append(s.Passes, p.Walk(axis, from, to).whole(r, route.Tilings[0]))
		return
	}
	untangle := pass.Untangle{M: r.Length, Forward: r.After}
	if r.Before {
		p.forms[loading].Source = pass.Untangled{Source: r.Source, By: untangle}
	}
	switch {
	case !r.After:
		p.AddAxis(s, axis, route, from, to)
	case oneBlock:
		p.AddAxis(s, axis, route, from, to)
		if route.Method == Rader {
			untangle.Skip = 1
		}
		last := &s.Passes[len(s.Passes)-1]
		last.Steps = slices.Insert(last.Steps, len(last.Steps)-1, pass.Step(untangle))
	default: // partners come out of different blocks, and meet in a pass of their own
		buffer := pass.Work
		if to.Buffer == buffer {
			buffer = pass.Tangled
		}
		tangled, first := p.Scratch(s, buffer, p.Shape), p
		first.forms[storing] = form{}
		first.AddAxis(s, axis, route, from, tangled)
		p.forms[loading] = form{pass.Form{Source: pass.Untangled{Source: pass.Complexes{}, By: untangle}}, buffer, r.Length}
		s.Passes = append(s.Passes, p.pointwise(axis, tangled, to))
	}
}

// whole returns the one pass of a recipe whose transform is direct, and fits on chip.
func (w Walk) whole(r Recipe, t Tiling) pass.Pass {
	load, result, store := w.Ends(t, t.Radices[0], t.Radices[len(t.Radices)-1])
	steps := []pass.Step{pass.Gather(load)}
	if r.Before {
		steps = append(steps, pass.Untangle{M: r.Length, Result: w.Tile(t).Spread(load.Spread.Order, t.Radices[0])})
	}
	steps = append(steps, pass.Transform{Radices: t.Radices, Order: result.Spread.Order})
	if r.After {
		untangle := pass.Untangle{M: r.Length, Forward: true, Result: result.Spread}
		if _, ok := r.Sink.(pass.EvenSpectrum); ok && w.unpacks(t, result.Spread, store.Memory) {
			return w.Pass(t, append(steps, pass.Unpack{Access: store.Access, By: untangle, Piece: w.perLine()})...)
		}
		steps = append(steps, untangle)
	}
	if _, ok := r.Sink.(pass.Collector); ok && result.Spread.Order == chip.Along {
		return w.Pass(t, append(steps, pass.Collect{Access: store.Access, Spread: result.Spread})...)
	}
	return w.Pass(t, append(steps, result, pass.Scatter(store))...)
}

// perLine returns the complex numbers in a cache line.
func (p Problem) perLine() int { return lineBytes / p.Precision.ComplexSize() }

// unpacks reports whether [pass.Unpack] pays for its second read of each point. The rows must straddle cache
// lines where the spread's runs do not, and there must be blocks enough that the pass waits only for memory.
func (p Problem) unpacks(t Tiling, s chip.Spread, rows pass.View) bool {
	const manyBlocks = 4
	straddles := func(d pass.Digit) bool { return d.Stride%p.perLine() != 0 }
	return p.Precision == arith.Single && t.Resident >= manyBlocks && s.Order == chip.Along && s.Span%(4*p.perLine()) == 0 &&
		rows.Stride == 1 && slices.ContainsFunc(rows.Digits, straddles)
}

// pointwise returns a pass that only takes each point from a source to a sink.
func (p Problem) pointwise(axis int, from, to Array) pass.Pass {
	const pointsPerThread = 4
	threads, unit := min(256, p.Device.MaxThreads), [2]int{1, 1}
	t := Tiling{Radices: []int{1}, Lines: pointsPerThread * threads, Threads: threads}
	w := p.walk(from, to, digit{axis, 1, unit}, digit{axis, p.Shape[axis], unit})
	return w.Pass(t, pass.Load{Access: w.access(loading), Spread: w.Tile(t).Spread(chip.Across, 1)}, pass.Store{Access: w.access(storing)})
}
