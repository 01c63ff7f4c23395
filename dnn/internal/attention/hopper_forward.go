package attention

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
	"github.com/oxicuda-go/oxicuda/ptx/tile"
)

// flash is the forward kernel for sm_90a.
//
// Its grid is persistent, and a job is a tile of one head's queries. A block's first
// warpgroup finds the jobs and loads their operands. Each of the others has 64 of
// the queries, and they take turns at the tensor cores, so that one's softmax runs
// beside another's products.
type flash struct {
	form
	flashTiling
	width, valueWidth int  // the heads' sizes, rounded up
	byThreads         bool // TMA cannot store the output
}

func init() {
	ptx.Register(func() []*ptx.Kernel {
		p := Problem{Type: view.BFloat16, Size: 128, ValueSize: 128}
		return []*ptx.Kernel{kernel.Of(p.flash().tiled(2))}
	})
}

func flashFits(s *driver.Stream, p Problem) bool {
	// Without a mask the scale is applied last, and so must keep the scores' order and their infinities.
	return p.onHopper(s) && (p.Scale > 1e-30 || !p.Mask.Absent())
}

func flashForward(s *driver.Stream, p Problem) error {
	processors := s.Context().Device().Processors
	return p.runFlash(s, p.chooseFlash(processors), processors)
}

// flash returns the problem's kernel, but for its tiling.
func (p *Problem) flash() flash {
	return flash{form: p.form(), width: hopperWidth(p.Size), valueWidth: hopperWidth(p.ValueSize), byThreads: p.Packed || p.ValueSize%8 != 0}
}

func (p *Problem) runFlash(s *driver.Stream, v flash, processors int) error {
	plan, err := p.planFlash(s, v, processors)
	if err != nil {
		return err
	}
	defer plan.tickets.Close()
	call := kernel.NewCall()
	args := call.Args
	p.pass(args)
	plan.pass(args)
	passHeads(args, p.Q)
	passHeads(args, p.K)
	passHeads(args, p.V)
	if v.byThreads {
		passStrided(args, p.Out)
	} else {
		passHeads(args, p.Out)
	}
	if p.LogSumExp.Absent() {
		passStrided(args, view.Packed(view.Array{Type: view.Float32}, 0, 0, 0))
	} else {
		passStrided(args, p.LogSumExp)
	}
	if v.Masked {
		p.Mask.Data.Pass(args)
	}
	return call.Run(s, kernel.Of(v), launch.Grid(plan.workers))
}

func (v flash) Name() string {
	return fmt.Sprintf("attention_hopper_%v_%d_%d_%dx%d", v.form, v.width, v.valueWidth, v.rows(), v.keys)
}

func (v flash) Define(k *ptx.Builder) {
	if v.Type == view.Float16 {
		defineFlash[dtype.Float16](k, v)
	} else {
		defineFlash[dtype.BFloat16](k, v)
	}
}

// flashBlock is what the warps of a flash kernel have in common.
type flashBlock[T tile.Half] struct {
	*geometry
	v                     flash
	jobs                  jobQueue
	queries, keys, values feed[T]
}

func defineFlash[T tile.Half](k *ptx.Builder, v flash) {
	warps := v.consumers * groupWarps
	k.SetBlock((1 + v.consumers) * groupThreads)
	k.SetMinBlocks(1)
	b := flashBlock[T]{geometry: v.declare(k), v: v}
	schedule := declareSchedule(b.geometry, v)
	q, key, value := declareHeads[T](k), declareHeads[T](k), declareHeads[T](k)
	newFeed := func(tensor ptx.TensorIn[T], slots, rows, cols int) feed[T] {
		return feed[T]{ring: tile.NewRing[T](k, slots, tile.Shape{Rows: rows, Cols: cols}), Pipeline: tile.NewPipeline(k, slots, warps, 1), tensor: tensor}
	}
	b.keys, b.values = newFeed(key, v.stages, v.keys, v.width), newFeed(value, v.stages, v.keys, v.valueWidth)
	b.queries = newFeed(q, v.querySlots, v.rows(), v.width)
	loadValues := b.valueLoader()
	b.jobs = newJobQueue(k, warps+1)
	out := declareFlashOutput[T](b.geometry, v)
	var mask ptx.In[T]
	if v.Masked {
		mask = ptx.Param[ptx.In[T]](k)
	}
	warp := tile.Warp(k)
	k.EndPrologue()

	producer, consumer := v.registers()
	k.If(warp.LtC(groupWarps), func() {
		if producer > 0 {
			k.ShrinkRegisters(producer)
		}
		k.If(k.ThreadIdx().X.EqC(0), func() { b.loadKeys(schedule) })
		k.If(warp.EqC(1), loadValues)
	}).Else(func() {
		if producer > 0 {
			k.GrowRegisters(consumer)
		}
		newFlashConsumer(b.branch(), warp.SubC(groupWarps), out, mask).run()
	})
}

// branch returns the block with pipelines for the consumers alone.
func (b flashBlock[T]) branch() flashBlock[T] {
	b.jobs.Pipeline, b.queries.Pipeline = b.jobs.Branch(), b.queries.Branch()
	b.keys.Pipeline, b.values.Pipeline = b.keys.Branch(), b.values.Branch()
	return b
}

// loadKeys has one thread find the block's jobs, announce them, and load their queries and keys.
func (b flashBlock[T]) loadKeys(schedule flashSchedule) {
	schedule.each(func(j job) {
		b.jobs.put(j)
		loadQueries := func() { b.queries.fill(j.Item, j.head, j.QueryStart.Add(j.first)) }
		loadKeys := func(block ptx.Int) { b.keys.fill(j.Item, j.kvHead, j.KeyStart.Add(block.MulC(b.v.keys))) }
		// A lone slot of queries is busy until the last job's last product, and must not hold the keys up.
		if b.v.querySlots == 1 {
			loadKeys(j.top())
			loadQueries()
		} else {
			loadQueries()
			loadKeys(j.top())
		}
		for i := range b.k.Stride(b.k.Int(1), j.count, b.k.Int(1)) {
			loadKeys(j.top().Sub(i))
		}
	})
	b.jobs.close()
}

// valueLoader returns the work of the warp that loads the values. Those past a ragged
// sequence's end may be NaN, which a weight of zero would not hide, so it clears them.
func (b *flashBlock[T]) valueLoader() func() {
	k, zero := b.k, b.k.Int(0)
	var landed ptx.MBarrier
	if b.Ragged {
		landed = k.NewMBarriers(1).At(zero)
		k.If(k.ThreadIdx().X.EqC(0), func() { landed.Init(1) }) // the job queue's barrier follows
	}
	return func() {
		lane, phase := k.Lane(), ptx.NewVar(zero)
		for range k.While(func() ptx.Bool { return ptx.Const(k, true) }) {
			j := b.jobs.read(b.jobs.Wait())
			b.jobs.release()
			k.If(j.count.EqC(0), k.Break)
			for i := range k.Range(j.count) {
				key := j.top().Sub(i).MulC(b.v.keys)
				slot, done := b.values.Reserve()
				k.SubgroupBarrier()
				t := b.values.ring.At(slot)
				load := func(done ptx.MBarrier) {
					k.If(lane.EqC(0), func() {
						done.Expect(k.Int(b.values.ring.Bytes()))
						t.Item(j.Item, j.kvHead).Load(b.values.tensor, j.KeyStart.Add(key), zero, done)
					})
				}
				if !b.Ragged {
					load(done)
					continue
				}
				kept := ptx.Select(key.LtC(0), zero, j.Keys.Sub(key))
				k.If(kept.GeC(b.v.keys), func() { load(done) }).Else(func() {
					load(landed)
					landed.Wait(phase.Get())
					phase.Set(phase.Get().XorC(1))
					t.ClearLines(kept, lane, groupLanes)
					k.FenceAsync()
					k.SubgroupBarrier()
					k.If(lane.EqC(0), done.Arrive)
				})
			}
		}
	}
}
