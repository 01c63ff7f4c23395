package nnops

import (
	"strings"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/activate"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

// activation is a function that an attribute names.
type activation func(x each.Expr) each.Expr

// activationsOf returns the named functions. Each that has parameters takes the next of the alphas and betas, or its defaults.
func activationsOf(names []string, alphas, betas []float64) (all []activation) {
	next := func(list *[]float64, otherwise float64) float64 {
		if len(*list) > 0 {
			otherwise, *list = (*list)[0], (*list)[1:]
		}
		return otherwise
	}
	standard := func(f dnn.Activation) activation {
		return func(x each.Expr) each.Expr { return activate.Forward(x, f) }
	}
	for _, name := range names {
		var f activation
		switch strings.ToLower(name) {
		case "relu":
			f = standard(dnn.ReLU)
		case "tanh":
			f = standard(dnn.Tanh)
		case "sigmoid":
			f = standard(dnn.Sigmoid)
		case "softplus":
			f = standard(dnn.Softplus)
		case "leakyrelu":
			f = standard(dnn.LeakyReLU(float32(next(&alphas, 0.01))))
		case "elu":
			f = standard(dnn.ELU(float32(next(&alphas, 1))))
		case "softsign":
			f = func(x each.Expr) each.Expr { return x.Div(x.Abs().AddC(1)) }
		case "thresholdedrelu":
			alpha := next(&alphas, 1)
			f = func(x each.Expr) each.Expr { return each.Where(x.GtC(alpha), x, each.Const(0)) }
		case "affine":
			alpha, beta := next(&alphas, 1), next(&betas, 0)
			f = func(x each.Expr) each.Expr { return x.MulC(alpha).AddC(beta) }
		case "scaledtanh":
			alpha, beta := next(&alphas, 1), next(&betas, 1)
			f = func(x each.Expr) each.Expr { return x.MulC(beta).Tanh().MulC(alpha) }
		case "hardsigmoid":
			alpha, beta := next(&alphas, 0.2), next(&betas, 0.5)
			f = func(x each.Expr) each.Expr { return x.MulC(alpha).AddC(beta).MaxC(0).MinC(1) }
		default:
			op.Unsupported("activation %q is not supported", name)
		}
		all = append(all, f)
	}
	return all
}
