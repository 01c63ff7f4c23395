package attention

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// gradientJob is the rows of one side that a block has for a while.
type gradientJob struct {
	own         sequence // with that side as its queries
	head, first ptx.Int
	turn        ptx.Int // the parity of the number of jobs that the block had before
}

// part returns a warpgroup's rows of the job.
func (j gradientJob) part(group ptx.Int) gradientJob {
	j.first = j.first.Add(group.MulC(groupRows))
	return j
}

// blocks returns the other side's blocks that so many of the job's rows see.
func (j gradientJob) blocks(rows, cols int) blocks { return j.own.Blocks(j.first, rows, cols) }

func (b blocks) has(block ptx.Int) ptx.Bool { return block.Ge(b.First).And(block.Lt(b.End)) }

// headRange is some heads of k and v, counted through the whole batch.
type headRange struct{ first, count int }

// sectionBytes is how much of the streamed operands may be in use at once, and so stay in L2.
var sectionBytes = 24 << 20

// passJobs adds the arguments of [newGradientJobs] for each side's heads, and returns the grid. Tickets holds a zero.
func (p *Problem) passJobs(s *driver.Stream, args *launch.Args, rows int, heads [2]headRange, tickets memory.Buffer[int32]) launch.Config {
	var jobs [2]int
	launch.AddBuffer(args, tickets)
	for of, r := range heads {
		group := [...]int{p.Group(), 1}[of]
		tiles := p.places(side(of), rows) / (p.Q.Shape[0] * p.KVHeads * group)
		streamed := 2 * (p.Size + p.ValueSize) * [...]int{p.Keys, p.Queries * p.Group()}[of] // bytes, for each head of k
		sections := kit.CeilDiv(r.count, max(sectionBytes/streamed, 1))
		jobs[of] = r.count * group * tiles
		args.AddInts(r.first*group, r.count*group, tiles, kit.CeilDiv(r.count, max(sections, 1))*group)
	}
	rounds := cmp.Or(min(jobs[0], jobs[1]), jobs[0]+jobs[1])
	args.AddInts(rounds, kit.CeilDiv(jobs[0], rounds), kit.CeilDiv(jobs[1], rounds))
	return launch.Grid(min(jobs[0]+jobs[1], s.Context().Device().Processors))
}

// jobList is one side's jobs. Its heads go in sections that fit in L2, and a section's
// longest jobs come first, so that the blocks finish together.
type jobList struct {
	firstHead, heads ptx.Int // that side's, counted through the whole batch
	tiles, section   ptx.Int // the jobs of a head, and the heads of a section
}

// place returns job n's number for [geometry.Place].
func (l jobList) place(n ptx.Int) ptx.Int {
	index := kernel.Unravel(n, l.section.Mul(l.tiles))
	head := index[0].Mul(l.section)
	index = kernel.Unravel(index[1], l.section.Min(l.heads.Sub(head)))
	return l.firstHead.Add(head).Add(index[1]).Mul(l.tiles).Add(index[0])
}

// gradientJobs gives jobs to blocks as they come free, since masks and lengths make them unequal.
// One warp of a block draws them, and the others follow it.
type gradientJobs struct {
	*geometry
	rows    int
	tickets ptx.InOut[int32] // how many jobs have been drawn, after each block's first
	lists   [2]jobList
	rounds  ptx.Int // in each of which both lists give their share
	shares  []ptx.Int

	announced handover
	word      ptx.Shared[int32] // twice a job's place, plus its side; -1 after the last
}

// jobWork is what a warp does with a job of each side. It is nil for a side that has none.
type jobWork [2]func(gradientJob)

func newGradientJobs(g *geometry, rows, followers int) gradientJobs {
	k := g.k
	d := gradientJobs{geometry: g, rows: rows, tickets: ptx.Param[ptx.InOut[int32]](k), announced: newHandover(k, followers), word: ptx.NewShared[int32](k, 1)}
	for of := range d.lists {
		d.lists[of] = jobList{kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)}
	}
	d.rounds, d.shares = kernel.Int(k), kernel.Ints(k, 2)
	return d
}

func (d gradientJobs) at(of side, place, turn ptx.Int) gradientJob {
	seq, head, first := d.Place(of, place, d.rows)
	if of == keySide {
		seq = seq.T()
	}
	return gradientJob{seq, head, first, turn}
}

// draw has a warp do each of the block's jobs, and announce it first.
func (d gradientJobs) draw(work jobWork) {
	k, leader := d.k, d.k.Lane().EqC(0)
	ticket, turn, period := ptx.NewVar(k.BlockIdx().X), ptx.NewVar(k.Int(0)), d.shares[0].Add(d.shares[1])
	announce := func(word ptx.Int) {
		k.If(leader, func() {
			d.announced.awaitFree(turn.Get())
			d.word.Set(k.Int(0), ptx.Convert[int32](word))
			d.announced.filled.Arrive()
		})
		turn.Set(turn.Get().XorC(1))
	}
	for range k.While(func() ptx.Bool { return ticket.Get().Lt(d.rounds.Mul(period)) }) {
		index := kernel.Unravel(ticket.Get(), period)
		for of, do := range work {
			if do == nil {
				continue
			}
			list, within := d.lists[of], index[1].Sub(d.shares[0].MulC(of))
			n := index[0].Mul(d.shares[of]).Add(within)
			k.If(within.GeC(0).And(within.Lt(d.shares[of])).And(n.Lt(list.heads.Mul(list.tiles))), func() {
				place := list.place(n)
				job := d.at(side(of), place, turn.Get())
				k.If(job.first.Lt(job.own.Queries), func() {
					announce(place.MulC(2).AddC(of))
					do(job)
				})
			})
		}
		k.If(leader, func() { ticket.Set(drawTicket(k, d.tickets)) })
		ticket.Set(ptx.Shuffle(ticket.Get(), k.Int(0)))
	}
	announce(k.Int(-1))
}

// follow has a warp do each job that is announced.
func (d gradientJobs) follow(work jobWork) {
	k := d.k
	word, turn := ptx.NewVar(k.Int(0)), ptx.NewVar(k.Int(0))
	for range k.While(func() ptx.Bool {
		d.announced.filled.Wait(turn.Get())
		word.Set(ptx.Convert[int](ptx.Shuffle(d.word.At(k.Int(0)), k.Int(0)))) // which shows the compiler that the lanes agree
		d.announced.release()
		return word.Get().GeC(0)
	}) {
		for of, do := range work {
			if do != nil {
				k.If(word.Get().AndC(1).EqC(of), func() { do(d.at(side(of), word.Get().ShrC(1), turn.Get())) })
			}
		}
		turn.Set(turn.Get().XorC(1))
	}
}

// handover is a pipeline of one slot, which is filled once for each job. The job's
// turn is its phase, so it keeps nothing in registers.
type handover struct {
	k             *ptx.Builder
	filled, freed ptx.MBarrier
}

// newHandover makes one for so many reading warps. A barrier must follow.
func newHandover(k *ptx.Builder, warps int) handover {
	barriers := k.NewMBarriers(2)
	h := handover{k, barriers.At(k.Int(0)), barriers.At(k.Int(1))}
	k.If(k.ThreadIdx().X.EqC(0), func() {
		h.filled.Init(1)
		h.freed.Init(warps)
	})
	return h
}

func (h handover) awaitFree(turn ptx.Int) { h.freed.Wait(turn.XorC(1)) }

// release has a warp say that all its lanes have done with the slot.
func (h handover) release() {
	h.k.SubgroupBarrier()
	h.k.If(h.k.Lane().EqC(0), h.freed.Arrive)
}
