// Package experts has the routing and the feed-forward networks of a mixture of experts.
package experts

import (
	"cmp"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/layout"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const threads = 256

func init() {
	ptx.Register(func() []*ptx.Kernel { return []*ptx.Kernel{weigh, kernel.Of(combiner{view.BFloat16})} })
}

func grid(s *driver.Stream, n int) launch.Config { return kit.Grid(s, kit.CeilDiv(n, threads)) }

// Route checks its operands, and enqueues the choice of experts.
func Route(s *driver.Stream, experts, weights, logits view.Tensor, renormalise bool) error {
	if err := view.Check(s, view.Operand{Name: "Experts", Tensor: &experts, Role: view.Out},
		view.Operand{Name: "Weights", Tensor: &weights, Role: view.Out}, view.Operand{Name: "logits", Tensor: &logits}); err != nil {
		return err
	}
	tokens, n, k := logits.Shape[0], logits.Shape[1], experts.Shape[1]
	if logits.Rank != 2 || k > n {
		return view.Invalid("logits has the shape %s; it must be [tokens, experts], with at least the %d that a token takes", logits.Describe(), k)
	}
	if err := cmp.Or(experts.Shaped("Experts", tokens, k), weights.Shaped("Weights", tokens, k)); err != nil || tokens*k == 0 {
		return err
	}
	var stage layout.Stage
	defer stage.Close()
	all := stage.In(s, logits, view.Blank(view.Float32, tokens, n))
	best, which := stage.Scratch(s, view.Blank(view.Float32, tokens, k)), stage.Scratch(s, view.Blank(view.Int32, tokens, k))
	if err := stage.Err(); err != nil {
		return err
	}
	values, indices := view.Typed[float32](best.Data), view.Typed[int32](which.Data)
	if err := primitives.TopKRows(s, values, indices, view.Typed[float32](all.Data), n); err != nil {
		return err
	}
	if renormalise {
		all = best
	}
	return launch.Run(s, weigh, grid(s, tokens), view.Typed[int32](experts.Data), experts.Strides[0], experts.Strides[1],
		view.Typed[float32](weights.Data), weights.Strides[0], weights.Strides[1], values, indices, k, view.Typed[float32](all.Data), all.Shape[1])
}

// weigh writes each token's best experts, with their softmax among its rivals.
var weigh = ptx.Define("dnn_route", func(k *ptx.Builder, experts ptx.Out[int32], expertsDown, expertsAcross ptx.Int,
	weights ptx.Out[float32], down, across ptx.Int, best ptx.In[float32], which ptx.In[int32], chosen ptx.Int, rivals ptx.In[float32], n ptx.Int,
) {
	k.SetBlock(threads)
	for token := range k.GridStride(best.Len().Div(chosen)) {
		first := token.Mul(chosen)
		top, total := best.At(first), ptx.NewVar(ptx.Const[float32](k, 0))
		for i := range k.Range(n) {
			total.Set(total.Get().Add(ptx.Exp(rivals.At(token.Mul(n).Add(i)).Sub(top))))
		}
		for i := range k.Range(chosen) {
			experts.Set(token.Mul(expertsDown).Add(i.Mul(expertsAcross)), which.At(first.Add(i)))
			weights.Set(token.Mul(down).Add(i.Mul(across)), ptx.Exp(best.At(first.Add(i)).Sub(top)).Div(total.Get()))
		}
	}
})
