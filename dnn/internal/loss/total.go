package loss

import (
	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/rows"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const piece = 1024 // the targets that one team adds up

// pairsFor returns room for two sums for each piece of a job's rows.
func pairsFor(s *driver.Stream, job *rows.Job) view.Tensor {
	return job.Floats(s, 2*kit.CeilDiv(job.Rows, piece))
}

// total writes the sum of some terms, or 1 if they are absent. For a mean, it divides
// that by the weight of the targets that count.
func (c *Config) total(s *driver.Stream, out, pairs, terms, targets view.Tensor, classes int) error {
	job := rows.Short(s, pairs.Len()/2, min(targets.Len(), piece))
	job.Plan.Items = 4
	call := job.Call()
	rows.Pass(call, pairs, terms)
	call.AddInts(terms.Len(), targets.Len())
	if err := job.Run(s, call, kernel.Of(tally{job.Plan, c.pass(call, targets, classes), terms.Data.Type})); err != nil {
		return err
	}
	job.Rows, job.Len = 1, job.Rows
	call = job.Call()
	rows.Pass(call, out, pairs)
	call.AddInts(int(c.Reduction))
	return job.Run(s, call, kernel.Of(totaller{job.Plan}))
}

// tally adds up the terms and the weights of each piece. There is a term for each target, or just one.
type tally struct {
	plan      rows.Plan
	labelling labelling
	terms     view.Type
}

func (tally) Name() string { return "cross_entropy_tally" }

func (t tally) Define(k *ptx.Builder) {
	r := t.plan.Begin(k)
	pairs, terms, termCount, targetCount := kernel.InOut(k, view.Float32), rows.Reader(k, t.terms, 1), kernel.Int(k), kernel.Int(k)
	targets := t.labelling.declare(k, r)
	weights := func(i ptx.Int) float {
		_, counts, weight := targets.at(i)
		return rows.When(counts, weight)
	}
	total := r.Reduce(rows.Sums(2), func(sh *rows.Share) rows.Summary {
		sum := func(read func(ptx.Int) float, n ptx.Int) float {
			return sh.Sum(func(i int) float {
				at := r.Index.MulC(piece).Add(sh.Column(i))
				return rows.When(at.Lt(n), read(at.Min(n.SubC(1))))
			})
		}
		return rows.Summary{sum(terms, termCount), sum(weights, targetCount)}
	})
	r.First(func() { pairs.Store(r.Index.MulC(2), total...) })
}

// totaller has one row, of all the pieces.
type totaller struct{ plan rows.Plan }

func (totaller) Name() string { return "cross_entropy_total" }

func (t totaller) Define(k *ptx.Builder) {
	r := t.plan.Begin(k)
	out, pairs, reduction := kernel.InOut(k, view.Float32), kernel.In(k, view.Float32), kernel.Int(k)
	total := r.Reduce(rows.Sums(2), func(sh *rows.Share) rows.Summary {
		return rows.Map(2, func(n int) float {
			return sh.Sum(func(i int) float { return pairs.At(sh.Column(i).MulC(2).AddC(n)) })
		})
	})
	r.First(func() {
		average := rows.When(total[1].EqC(0).Not(), total[0].Div(total[1]))
		out.Store(k.Int(0), ptx.Select(reduction.EqC(int(mean)), average, total[0]))
	})
}
