package nd_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/move"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/ndtest"
)

// selecting is a selection, with the coordinates in its source of each of its own.
type selecting struct {
	name   string
	x      nd.Array
	shape  []int
	sel    func() (move.Selection, error)
	source func(at []int) []int
}

// someIndices returns indices into a size, a few of them out of range, and a way to look them up.
func someIndices(t *testing.T, s *driver.Stream, of nd.Type, size int, shape ...int) (nd.Array, func(...int) int) {
	h, r := nd.NewHost(of, shape...), rand.New(rand.NewPCG(uint64(size), 3))
	for i := range h.Len() {
		h.SetInt(i, int64(r.IntN(2*size+2)-size-1))
	}
	if h.Len() > 3 {
		h.SetInt(3, 1<<32)
	}
	return anyInput(t, s, h), func(at ...int) int { return int(max(min(h.Int(placeOf(at, shape)), 1<<30), -1<<30)) }
}

func selections(t *testing.T, s *driver.Stream) []selecting {
	along := func(name string, x nd.Array, of nd.Type, axis int, shape ...int) selecting {
		a, i := someIndices(t, s, of, x.Shape[axis], shape...)
		return selecting{name, x, slices.Concat(x.Shape[:axis], shape, x.Shape[axis+1:]), func() (move.Selection, error) { return move.Along(x.Shape, a, axis) },
			func(at []int) []int {
				return slices.Concat(at[:axis], []int{i(at[axis : axis+len(shape)]...)}, at[axis+len(shape):])
			}}
	}
	cube := wholeNumbers(t, s, nd.Float32, 3, 5, 4)
	e, element := someIndices(t, s, nd.Int32, 5, 2, 9, 3)
	n, tuple := someIndices(t, s, nd.Int64, 4, 3, 7, 2)
	r, row := someIndices(t, s, nd.Int16, 3, 6, 1)
	c, col := someIndices(t, s, nd.Int32, 4, 7)
	all := []selecting{
		along("rows", wholeNumbers(t, s, nd.BFloat16, 6, 16), nd.Int64, 0, 3, 5),
		along("popular", wholeNumbers(t, s, nd.Float32, 2, 3), nd.Int32, 0, 1500),
		along("one index", cube, nd.Int32, 1),
		along("no index", cube, nd.Int32, 1, 0),
		along("wide", wholeNumbers(t, s, nd.Int64, 4, 5, 3), nd.Uint8, 1, 9),
		along("odd offset", wholeNumbers(t, s, nd.Int8, 5, 9).Slice(1, 1, 9, 1), nd.Int32, 0, 8),
		along("turned", cube.Swap(0, 2), nd.Int32, 2, 6),
		{"elements", cube, e.Shape, func() (move.Selection, error) { return move.Elements(cube.Shape, e, -2) },
			func(at []int) []int { return []int{at[0], element(at...), at[2]} }},
		{"tuples", cube, []int{3, 7}, func() (move.Selection, error) { return move.Tuples(cube.Shape, n, 1) },
			func(at []int) []int { return []int{at[0], tuple(at[0], at[1], 0), tuple(at[0], at[1], 1)} }},
		{"apart", cube, []int{6, 7, 5}, func() (move.Selection, error) { return move.Advanced(cube.Shape, r, nd.Array{}, c) },
			func(at []int) []int { return []int{row(at[0], 0), at[2], col(at[1])} }},
		{"together", cube, []int{3, 6, 7}, func() (move.Selection, error) { return move.Advanced(cube.Shape, nd.Array{}, r, c) },
			func(at []int) []int { return []int{at[0], row(at[1], 0), col(at[2])} }},
	}
	if slowToCompile(s) {
		return all[:2]
	} else if !gputest.Small(s) {
		all = append(all, along("large", wholeNumbers(t, s, nd.Float32, 5000, 16), nd.Int64, 0, 70000))
	}
	return all
}

// places returns the place in the source of each selected element, or -1.
func (c selecting) places() (places []int) {
	for _, at := range coordinates(c.shape) {
		from, valid := c.source(at), true
		for dim, size := range c.x.Shape {
			if from[dim] < 0 {
				from[dim] += size
			}
			valid = valid && from[dim] >= 0 && from[dim] < size
		}
		if places = append(places, -1); valid {
			places[len(places)-1] = placeOf(from, c.x.Shape)
		}
	}
	return places
}

func TestMoveGatherAndScatter(t *testing.T) {
	s := gputest.Stream(t)
	for n, c := range selections(t, s) {
		sel, err := c.sel()
		require.NoError(t, err, c.name)
		require.Equal(t, c.shape, sel.Shape, c.name)
		out, places, values := anyOutput(t, s, c.x.Type, c.shape...), c.places(), ndtest.Read(t, s, c.x)
		want := make([]float64, len(places))
		for i, from := range places {
			if from >= 0 {
				want[i] = values[from]
			}
		}
		require.NoError(t, move.Gather(s, out, c.x, sel), c.name)
		require.Equal(t, want, ndtest.Read(t, s, out), c.name)

		ways := []move.Combine{move.Set, move.Add}
		if slowToCompile(s) {
			ways = ways[n : n+1]
		} else if c.name == "elements" {
			ways = []move.Combine{move.Mul, move.Max, move.Min, move.Set, move.Add}
		}
		updates := wholeNumbers(t, s, c.x.Type, c.shape...)
		for _, how := range ways {
			for i, u := range ndtest.Read(t, s, updates) {
				if to := places[i]; to >= 0 {
					values[to] = [...]float64{u, values[to] + u, values[to] * u, max(values[to], u), min(values[to], u)}[how]
				}
			}
			require.NoError(t, move.Scatter(s, c.x, updates, sel, how), c.name)
			require.NoError(t, gputest.Compare(ndtest.Read(t, s, c.x), values, exactly), "%s, way %d", c.name, how)
		}
	}
}

func TestMoveSort(t *testing.T) {
	s := gputest.Stream(t)
	cases := []struct {
		of         nd.Type
		shape      []int
		axis, k    int
		descending bool
	}{
		{nd.Float32, []int{3, 129}, 1, 5, true},
		{nd.Float32, []int{3, 129}, 1, 129, false},
		{nd.BFloat16, []int{40, 3}, 0, 40, true},
		{nd.Int8, []int{2, 30, 2}, 1, 7, false},
		{nd.Float64, []int{50}, 0, 50, true},
		{nd.Int64, []int{50}, 0, 49, true},
		{nd.Float16, []int{2, 9}, 1, 0, true},
		{nd.Float16, []int{4, 151936}, 1, 3000, true},
	}
	if slowToCompile(s) {
		cases = cases[:1]
	} else if gputest.Small(s) {
		cases = cases[:7]
	}
	for _, c := range cases {
		h := ndtest.Host(c.of, ndtest.Random(4, nd.Int32, c.shape...).Floats(), c.shape...)
		if c.of.IsFloat() {
			for i, x := range []float64{math.NaN(), math.Inf(1), 0, math.Copysign(0, -1), math.Copysign(math.NaN(), -1), math.Inf(-1), 0} {
				h.SetFloat(2*i, x)
			}
		}
		shape, xs := slices.Clone(c.shape), h.Floats()
		shape[c.axis] = c.k
		wantValues, wantIndices := make([]float64, nd.Count(shape)), make([]float64, nd.Count(shape))
		for n, to := range groupsOf(shape, c.axis) {
			line, order := picked(xs, groupsOf(c.shape, c.axis)[n]), nd.RowMajor(c.shape[c.axis])
			slices.SortStableFunc(order, func(i, j int) int {
				if c.descending {
					i, j = j, i
				}
				return cmp.Compare(-line[j], -line[i]) // which puts NaN last
			})
			for i, at := range to {
				wantValues[at], wantIndices[at] = line[order[i]], float64(order[i])
			}
		}
		values, indices := anyOutput(t, s, c.of, shape...), anyOutput(t, s, nd.Int64, shape...)
		require.NoError(t, move.TopK(s, values, indices, anyInput(t, s, h), c.axis, c.descending))
		require.Equal(t, wantIndices, ndtest.Read(t, s, indices), c)
		ndtest.Check(t, s, values, wantValues, exactly)
	}
}

func TestMovePad(t *testing.T) {
	s := gputest.Stream(t)
	if slowToCompile(s) {
		t.Skip("the tests of gathers and scatters run these kernels")
	}
	x := counting(t, s, 2, 4).Slice(1, 1, 4, 1)
	for mode, row := range map[move.Mode][]float64{
		move.Constant: {9, 9, 9, 9, 5, 6, 7, 9}, move.Edge: {5, 5, 5, 5, 5, 6, 7, 7}, move.Reflect: {5, 6, 7, 6, 5, 6, 7, 6}, move.Wrap: {7, 5, 6, 7, 5, 6, 7, 5},
	} {
		out, dx, want, gradient := ndtest.Output(t, s, nd.Int32, 2, 8), ndtest.Output(t, s, nd.Int32, 2, 3), slices.Concat(row, row), make([]float64, 10)
		if mode == move.Constant {
			copy(want[8:], slices.Repeat([]float64{9}, 8))
		}
		for i, from := range want {
			gradient[int(from)] += float64(i)
		}
		require.NoError(t, move.Pad(s, out, x, []int{-1, 4}, mode, arrayOf(t, s, nd.Int32, 9)))
		assert.Equal(t, want, ndtest.Read(t, s, out), mode)
		require.NoError(t, move.PadBackward(s, dx, counting(t, s, 2, 8), []int{-1, 4}, mode))
		assert.Equal(t, slices.Concat(gradient[1:4], gradient[5:8]), ndtest.Read(t, s, dx), mode)
	}
}

func TestMoveRearrangements(t *testing.T) {
	s := gputest.Stream(t)
	x, hot := anyInput(t, s, ndtest.Host(nd.Int64, []float64{1, 2, 3, 4, 5, -6}, 2, 3)), anyInput(t, s, ndtest.Host(nd.Int64, []float64{-1, 1 << 32, 0}, 3))
	cases := []struct {
		shape []int
		want  []float64
		run   func(out nd.Array) error
	}{
		{[]int{2, 3}, []float64{0, 2, 3, 0, 0, -6}, func(out nd.Array) error { return move.Triangle(s, out, x, 1, true) }},
		{[]int{2, 3}, []float64{1, 1, 2, 2, 1, 1}, func(out nd.Array) error { return move.OneHot(s, out, hot, 0, x.Pick(0, 0).Slice(0, 0, 2, 1)) }},
		{[]int{3, 2}, []float64{0, 1, 0, 0, 1, 0}, func(out nd.Array) error { return move.OneHot(s, out, hot, -1, nd.Array{}) }},
		{[]int{2, 3}, []float64{0, 0, 0, 4, 0, 0}, func(out nd.Array) error { return move.Triangle(s, out, x, -1, false) }},
		{[]int{2, 3}, []float64{-6, 5, 4, 3, 2, 1}, func(out nd.Array) error { return move.Flip(s, out, x, 0, -1) }},
		{[]int{2, 3}, []float64{2, 3, 1, 5, -6, 4}, func(out nd.Array) error { return move.Roll(s, out, x, []int{4, -7}) }},
		{[]int{2, 4}, []float64{1, 2, 1, 2, 1, 2, 1, 2}, func(out nd.Array) error { return move.Tile(s, out, x.Slice(0, 0, 1, 1).Slice(1, 0, 2, 1)) }},
		{[]int{2, 4}, []float64{3, 1, 2, 3, -6, 4, 5, -6}, func(out nd.Array) error {
			return move.Concat(s, out, 1, x.Slice(1, 2, 3, 1), x.Slice(1, 0, 0, 1), x)
		}},
		{[]int{1, 2}, []float64{0, 0}, func(out nd.Array) error { return move.Pad(s, out, x, []int{-5, 7}, move.Constant, nd.Array{}) }},
	}
	if slowToCompile(s) {
		cases = cases[:2]
	}
	for i, c := range cases {
		out := anyOutput(t, s, nd.Int64, c.shape...)
		require.NoError(t, c.run(out), i)
		assert.Equal(t, c.want, ndtest.Read(t, s, out), i)
	}
}

func TestMoveMasks(t *testing.T) {
	s := gputest.Stream(t)
	x := anyInput(t, s, ndtest.Host(nd.Float32, []float64{0, 0.5, 0, 3, 0, -1}, 2, 3))
	check := func(shape []int, want ...float64) func(nd.Array, error) {
		return func(a nd.Array, err error) {
			require.NoError(t, err)
			defer a.Close()
			assert.Equal(t, shape, a.Shape)
			ndtest.Check(t, s, a, want, exactly)
		}
	}
	check([]int{2, 3}, 0, 1, 1, 1, 0, 2)(move.Nonzero(s, x, nd.Int64))
	if !slowToCompile(s) {
		check([]int{0, 1})(move.Nonzero(s, x.Pick(0, 1).Pick(0, 0), nd.Int32))
		check([]int{1, 0})(move.Nonzero(s, x.Pick(0, 0).Slice(0, 0, 3, 2), nd.Int32))
		check([]int{2, 2}, 0, 0, 3, -1)(move.Compress(s, x, x.Pick(0, 1), 1))
	}
}

func TestMoveRefusals(t *testing.T) {
	s := gputest.Stream(t)
	x, out, indices := counting(t, s, 2, 3), ndtest.Output(t, s, nd.Int32, 2, 3), counting(t, s, 2)
	was, none := ndtest.Read(t, s, out), nd.Array{}
	rows, err := move.Along(x.Shape, indices, 0)
	require.NoError(t, err)
	refusal := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"float indices": refusal(move.Along(x.Shape, indices.As(nd.Float32), 0)),
		"element rank":  refusal(move.Elements(x.Shape, indices, 0)),
		"long tuples":   refusal(move.Tuples(x.Shape, x, 0)),
		"no broadcast":  refusal(move.Advanced(x.Shape, indices, x)),
		"long mask":     refusal(move.Compress(s, x, x.Pick(0, 0), 0)),
		"no mask":       refusal(move.Nonzero(s, none, nd.Int32)),
		"gather shape":  move.Gather(s, out.Swap(0, 1), x, rows),
		"gather type":   move.Gather(s, out.As(nd.Float32), x, rows),
		"overlap":       move.Gather(s, out, out, rows),
		"updates":       move.Scatter(s, out, indices, rows, move.Add),
		"combine":       move.Scatter(s, out, x, rows, 9),
		"large k":       move.TopK(s, out, none, x.Slice(1, 0, 2, 1), 1, true),
		"no output":     move.Sort(s, none, none, x, 0, false),
		"short parts":   move.Concat(s, out, 0, x.Slice(0, 0, 1, 1)),
		"part tiles":    move.Tile(s, out, x.Slice(1, 0, 2, 1)),
		"no edge":       move.Pad(s, out, x, []int{-2, 0}, move.Edge, none),
		"two values":    move.Pad(s, out, x, []int{0, 0}, move.Constant, indices),
		"one-hot shape": move.OneHot(s, out, indices, 0, none),
	} {
		assert.ErrorIs(t, err, driver.ErrInvalid, name)
	}
	ndtest.Check(t, s, out, was, exactly)
}
