package attention

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// flashPlan deals a problem's tiles of queries out to the grid.
//
// They go head by head, which keeps a few heads' keys and values in L2. If they are
// unequal, the last few heads go together and longest first, so that all blocks end at once.
type flashPlan struct {
	places, workers int
	tiles, last     int // of a head; and the heads that go together
	// lift moves the tiles up, so that the shortest one has the rows that are to spare.
	lift int
	// tickets counts the tiles taken. Without it they are dealt in turn, to and fro.
	tickets memory.Buffer[int32]
}

// lastRounds is about how many tiles of the last heads a block gets. In two it can finish the longest of any other.
const lastRounds = 3

func (p *Problem) planFlash(s *driver.Stream, v flash, processors int) (plan flashPlan, err error) {
	rows := v.rows()
	plan.places = p.places(querySide, rows)
	plan.workers = min(plan.places, processors)
	heads := p.Q.Shape[0] * p.Heads
	plan.tiles, plan.last = plan.places/heads, 1
	if p.Banded() && !p.Packed {
		plan.last = min(heads, kit.CeilDiv(lastRounds*plan.workers, plan.tiles))
	}
	if !p.Ragged() {
		plan.lift = (plan.tiles*rows - p.Queries) / groupRows * groupRows
	}
	uneven := p.Ragged() && plan.places > plan.workers || p.Banded() && plan.last < heads
	if !uneven || plan.places >= 1<<30 {
		return plan, nil
	}
	plan.tickets, err = newTickets(s, 1)
	return plan, err
}

func (plan *flashPlan) pass(args *launch.Args) {
	args.AddInts(plan.places, plan.tiles, plan.last, plan.lift)
	launch.AddBuffer(args, plan.tickets)
}

// flashSchedule is a [flashPlan] on the device.
type flashSchedule struct {
	*geometry
	v                         flash
	places, tiles, last, lift ptx.Int
	tickets                   ptx.InOut[int32]
}

func declareSchedule(g *geometry, v flash) flashSchedule {
	n := kernel.Ints(g.k, 4)
	return flashSchedule{g, v, n[0], n[1], n[2], n[3], ptx.Param[ptx.InOut[int32]](g.k)}
}

// each has one thread visit its block's jobs.
func (s flashSchedule) each(visit func(job)) {
	k, v := s.k, s.v
	worker, workers := k.BlockIdx().X, k.GridDim().X
	next, round := ptx.NewVar(worker), ptx.NewVar(k.Int(0))
	for range k.While(func() ptx.Bool { return next.Get().Lt(s.places) }) {
		n, body := next.Get(), s.places.Sub(s.last.Mul(s.tiles))
		late := kernel.Unravel(n.Sub(body).MaxC(0), s.last)
		seq, head, first := s.Place(querySide, ptx.Select(n.Lt(body), n, body.Add(late[1].Mul(s.tiles)).Add(late[0])), v.rows())
		first = first.Sub(s.lift)
		k.If(first.Lt(seq.Queries), func() {
			// Queries that see nothing get block -1, in which all is hidden.
			seen := seq.Blocks(first, v.rows(), v.keys)
			visit(job{
				sequence: seq, head: head, kvHead: head.Div(s.Group), first: first,
				bottom: ptx.Select(seen.First.Lt(seen.End), seen.First, k.Int(-1)), count: seen.End.Sub(seen.First).MaxC(1),
			})
		})
		k.If(s.tickets.Len().GtC(0), func() {
			next.Set(drawTicket(k, s.tickets))
		}).Else(func() {
			round.Set(round.Get().AddC(1))
			next.Set(round.Get().Mul(workers).Add(ptx.Select(round.Get().AndC(1).EqC(0), worker, workers.SubC(1).Sub(worker))))
		})
	}
}

// job is a tile of queries, and the blocks of keys that they see. Those are taken from
// the top down, since the nearest keys tend to score highest and seldom need a rescale after.
type job struct {
	sequence
	head, kvHead  ptx.Int
	first         ptx.Int // its first query, which may be negative
	bottom, count ptx.Int // its lowest block, and how many it has; none ends the queue
}

func (j job) top() ptx.Int { return j.bottom.Add(j.count).SubC(1) }

func (j *job) fields() [jobFields]*ptx.Int {
	return [...]*ptx.Int{&j.count, &j.bottom, &j.first, &j.Queries, &j.Keys, &j.Low, &j.High, &j.Item, &j.head, &j.kvHead, &j.QueryStart, &j.KeyStart}
}

const (
	jobFields = 12
	jobSlots  = 4
)

// jobQueue passes jobs to a block's warps through shared memory. They read a job
// again whenever they need it, and so spend no registers on it.
type jobQueue struct {
	*tile.Pipeline
	k     *ptx.Builder
	words ptx.Shared[int32]
}

func newJobQueue(k *ptx.Builder, warps int) jobQueue {
	return jobQueue{tile.NewPipeline(k, jobSlots, warps, 1), k, ptx.NewShared[int32](k, jobSlots*jobFields)}
}

func (q jobQueue) put(j job) {
	slot, done := q.Reserve()
	for i, x := range j.fields() {
		q.words.Set(slot.MulC(jobFields).AddC(i), ptx.Convert[int32](*x))
	}
	done.Arrive()
}

func (q jobQueue) close() {
	var end job
	for _, x := range end.fields() {
		*x = q.k.Int(0)
	}
	q.put(end)
}

func (q jobQueue) read(slot ptx.Int) (j job) {
	for i, x := range j.fields() {
		*x = ptx.Convert[int](q.words.At(slot.MulC(jobFields).AddC(i)))
	}
	return j
}

// release has a warp give back its oldest job.
func (q jobQueue) release() {
	q.k.SubgroupBarrier()
	q.Release()
}
