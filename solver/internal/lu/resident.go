package lu

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

const (
	rowsPerThread  = 2
	rowBytes       = 256 // so that a thread's rows take half its registers
	columnsPerWarp = 4   // of the panel's others, at a time
)

// resident is the leaf kernel that keeps every row in a thread's registers, in one cluster or
// cooperative grid. For each column, every block publishes its best row, and every
// warp picks the best of those.
//
// Rows never move: a swap exchanges their places, where they are stored at the end. Columns
// do move, one register to the left at each step, so that one loop body serves them all.
type resident struct {
	t              dense.Type
	width, threads int
	cluster        bool
}

func (v resident) Name() (string, dense.Type) {
	team := "grid"
	if v.cluster {
		team = "cluster"
	}
	return fmt.Sprintf("lu_leaf_%s_%dx%d", team, v.threads*rowsPerThread, v.width), v.t
}
func (v resident) Single(f field.Field[float32]) { eliminateResident(f, v) }
func (v resident) Double(f field.Field[float64]) { eliminateResident(f, v) }

// heldRow is a row in registers.
type heldRow[F field.Real] struct {
	x     []field.Var[F]
	place ptx.Var[int32] // or -1, beyond the matrix
}

// residentLeaf builds the kernel.
type residentLeaf[F field.Real] struct {
	leafParams[F]
	f          field.Field[F]
	v          resident
	team       exchange[F]
	lane, warp ptx.Int
	rows       [rowsPerThread]heldRow[F]
}

func eliminateResident[F field.Real](f field.Field[F], v resident) {
	k := f.K
	k.SetBlock(v.threads)
	k.SetMinBlocks(1)
	r := residentLeaf[F]{leafParams: newLeafParams(f), f: f, v: v, lane: k.Lane(), warp: k.ThreadIdx().X.DivC(kernel.WarpSize)}
	r.load()
	if v.cluster {
		r.team = newClusterExchange(f, v.width)
	} else {
		r.team = newGridExchange(f, v.width)
	}
	warps := v.threads / kernel.WarpSize
	claims, staged := newBoard[F](k, warps), f.Shared(v.width)
	pivot := ptx.NewVar(ptx.Convert[int32](r.lane)) // of this lane's step

	// A step ends by starting the next one's search, whose shuffles then overlap its arithmetic.
	mine, greatest := newLeader(noClaim[F](k)), ptx.NewVar(ptx.Const[int32](k, 0))
	search := func(step ptx.Val[int32]) {
		mine.set(noClaim[F](k))
		for _, row := range r.rows {
			mine.offer(claim(row.x[0].Get(), row.place.Get()).unless(row.place.Get().Lt(step), noClaim[F](k)))
		}
		greatest.Set(greatestKey(mine.get(), kernel.WarpSize))
	}
	search(ptx.Const[int32](k, 0))
	for j := range k.Range(r.width) {
		k.If(r.lane.Eq(winner(mine.get(), greatest.Get(), kernel.WarpSize)), func() { claims.set(r.warp, mine.get()) })
		k.Barrier()
		warp := elect(claims.at(r.lane.RemC(warps)), warps)
		k.If(r.warp.Eq(warp), func() { r.publish(j, claims.at(warp), staged) })
		r.team.Await(j)

		step := ptx.Convert[int32](j)
		place, u := r.team.Best(j)
		pivot.Set(ptx.Select(r.lane.Eq(j), place, pivot.Get()))
		r.eliminate(step, place, u)
		search(step.AddC(1))
	}

	r.store()
	k.If(k.GlobalIdx().X.Lt(r.width), func() { r.pivots.Set(r.lane, pivot.Get().Add(ptx.Convert[int32](r.top))) })
	k.If(r.width.Lt(r.a.Cols), func() {
		r.team.Meet()
		r.finishPanel(pivot.Get())
	})
}

// load fills the registers. Columns beyond the leaf, and rows beyond the matrix, repeat the last.
func (r *residentLeaf[F]) load() {
	k := r.f.K
	for n := range r.rows {
		i := k.GlobalIdx().X.Add(k.GridDim().X.MulC(n * r.v.threads))
		r.rows[n].place = ptx.NewVar(ptx.Convert[int32](ptx.Select(i.Lt(r.a.Rows), i, k.Int(-1))))
		for c := range r.v.width {
			x := r.a.At(i.Min(r.a.Rows.SubC(1)), r.left.Add(r.width.SubC(1).MinC(c)))
			r.rows[n].x = append(r.rows[n].x, field.NewVar(x))
		}
	}
}

// publish has one warp send the block's best row, with zeros for the columns that are finished.
func (r *residentLeaf[F]) publish(step ptx.Int, best candidate[F], staged field.Array[F]) {
	k, run := r.f.K, numbersPerAccess(r.f)
	for _, row := range r.rows {
		k.If(row.place.Get().Eq(best.place).And(best.place.GeC(0)), func() {
			for c := 0; c < r.v.width; c += run {
				var numbers []field.Num[F]
				for _, x := range row.x[c : c+run] {
					numbers = append(numbers, x.Get())
				}
				staged.Set(k.Int(c), numbers...)
			}
		})
	}
	k.SubgroupBarrier()
	x := field.NewVar(r.f.Const(0))
	k.If(r.lane.Add(step).Lt(r.width).And(best.place.GeC(0)), func() { x.Set(staged.At(r.lane)) })
	r.team.Send(step, best, x.Get())
}

// eliminate does a step, whose pivot row u was at a place.
func (r *residentLeaf[F]) eliminate(step, place ptx.Val[int32], u []field.Num[F]) {
	var finished, factors [rowsPerThread]field.Num[F]
	for n, row := range r.rows {
		row.place.Set(swapped(row.place.Get(), step, place))
		below, x := row.place.Get().Gt(step), row.x[0].Get()
		l := multiplier(r.f, x, u[0])
		finished[n], factors[n] = field.Select(below, l, x), field.Select(below, l.Neg(), r.f.Const(0))
	}
	for c := 1; c < len(u); c++ {
		for n, row := range r.rows {
			row.x[c-1].Set(factors[n].MulAdd(u[c], row.x[c].Get()))
		}
	}
	for n, row := range r.rows {
		row.x[len(u)-1].Set(finished[n])
	}
}

// store writes each row to its place. The leaf's columns are by now in the last registers.
// Any before those go to its first column, which is then overwritten: that saves a branch for each.
func (r *residentLeaf[F]) store() {
	for _, row := range r.rows {
		i := ptx.Convert[int](row.place.Get())
		r.f.K.If(i.GeC(0), func() {
			for c, x := range row.x {
				r.a.Set(i, r.left.Add(r.width.AddC(c-r.v.width).MaxC(0)), x.Get())
			}
		})
	}
}

// finishPanel swaps the rows of the panel's other columns, and solves with L in those on the right.
// A warp takes whole columns, and each lane the two rows that one step swapped.
func (r *residentLeaf[F]) finishPanel(pivot ptx.Val[int32]) {
	k, a, zero := r.f.K, r.a, r.f.Const(0)
	active, own := r.lane.Lt(r.width), r.lane.Min(r.width.SubC(1))
	sources := [2]ptx.Val[int32]{ptx.Convert[int32](r.lane), pivot}
	l := make([]field.Num[F], r.v.width)
	for j := r.v.width - 1; j >= 0; j-- {
		other := ptx.Shuffle(pivot, k.Int(j))
		for n, i := range sources {
			sources[n] = swapped(i, ptx.Const(k, int32(j)), other)
		}
		l[j] = field.Select(r.lane.GtC(j), a.At(own, r.left.Add(own.MinC(j))).Neg(), zero)
	}

	others, warps := a.Cols.Sub(r.width), k.GridDim().X.MulC(r.v.threads/kernel.WarpSize)
	for first := range k.Stride(k.GlobalIdx().X.DivC(kernel.WarpSize).MulC(columnsPerWarp), others, warps.MulC(columnsPerWarp)) {
		var cols [columnsPerWarp]ptx.Int
		var upper, lower, solved [columnsPerWarp]field.Num[F]
		for n := range cols {
			c := first.AddC(n).Min(others.SubC(1))
			cols[n] = ptx.Select(c.Lt(r.left), c, c.Add(r.width))
			at := func(i ptx.Val[int32]) field.Num[F] { return a.At(ptx.Convert[int](i).Min(a.Rows.SubC(1)), cols[n]) }
			upper[n], lower[n] = at(sources[0]), at(sources[1])
		}
		solved = upper
		for j := range r.v.width - 1 {
			for n, x := range solved {
				solved[n] = l[j].MulAdd(x.Map(func(part ptx.Val[F]) ptx.Val[F] { return ptx.Shuffle(part, k.Int(j)) }), x)
			}
		}
		k.SubgroupBarrier()
		for n, c := range cols {
			k.If(active.And(first.AddC(n).Lt(others)), func() {
				a.Set(r.lane, c, field.Select(c.Lt(r.left), upper[n], solved[n]))
				i := ptx.Convert[int](pivot)
				k.If(i.Ge(r.width), func() { a.Set(i, c, lower[n]) })
			})
		}
	}
}

// numbersPerAccess returns how many fill the widest load or store.
func numbersPerAccess[F field.Real](f field.Field[F]) int {
	return 16 / dense.TypeOf[F]().Size() / f.Parts()
}
