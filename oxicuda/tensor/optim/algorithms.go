package optim

import (
	"math"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// algorithm is a kind of optimiser.
type algorithm struct {
	name     string
	options  []string
	defaults settings
	// step returns a parameter's next value.
	step func(f *formula, p, grad each.Expr) each.Expr
}

// SGD returns stochastic gradient descent. It takes [Momentum], [Dampening] and [Nesterov].
func SGD(parameters map[string]*tensor.Tensor, rate float64, options ...Option) (*Optimizer, error) {
	return algorithm{"SGD", []string{"Momentum", "Dampening", "Nesterov"}, settings{}, sgd}.start(parameters, rate, options)
}

func sgd(f *formula, p, grad each.Expr) each.Expr {
	grad = f.decayed(p, grad)
	if f.momentum != 0 {
		momentum := f.scalar(f.momentum)
		velocity := f.state("momentum_buffer", 0, func(old each.Expr) each.Expr {
			return each.Where(f.count.EqC(1), grad, old.FMA(momentum, grad.Mul(f.scalar(1-f.dampening))))
		})
		if f.nesterov {
			velocity = velocity.FMA(momentum, grad)
		}
		grad = velocity
	}
	return p.Sub(learningRate.Mul(grad))
}

var adamOptions = []string{"Betas", "Epsilon", "AMSGrad"}

// Adam returns Adam. It takes [Betas], which are 0.9 and 0.999, [Epsilon], which is 10⁻⁸, and [AMSGrad].
func Adam(parameters map[string]*tensor.Tensor, rate float64, options ...Option) (*Optimizer, error) {
	step := func(f *formula, p, grad each.Expr) each.Expr { return adam(f, p, f.decayed(p, grad)) }
	return algorithm{"Adam", adamOptions, settings{beta1: 0.9, beta2: 0.999, epsilon: 1e-8}, step}.start(parameters, rate, options)
}

// AdamW returns [Adam] with a [WeightDecay] that is apart from the gradient, and is 0.01.
func AdamW(parameters map[string]*tensor.Tensor, rate float64, options ...Option) (*Optimizer, error) {
	step := func(f *formula, p, grad each.Expr) each.Expr {
		return adam(f, p.Sub(learningRate.Mul(f.scalar(f.weightDecay)).Mul(p)), grad)
	}
	return algorithm{"AdamW", adamOptions, settings{beta1: 0.9, beta2: 0.999, epsilon: 1e-8, weightDecay: 0.01}, step}.start(parameters, rate, options)
}

func adam(f *formula, p, grad each.Expr) each.Expr {
	mean, square := f.average("exp_avg", f.beta1, grad), f.average("exp_avg_sq", f.beta2, grad.Square())
	if f.amsgrad {
		square = f.state("max_exp_avg_sq", 0, square.Max)
	}
	// This is 1 - βⁿ, without the cancellation that would cost float32 three digits.
	correction := func(beta float64) each.Expr { return f.count.Mul(f.scalar(max(math.Log(beta), -50))).Expm1().Neg() }
	divisor := square.Sqrt().FMA(correction(f.beta2).Rsqrt(), f.scalar(f.epsilon))
	return p.Sub(learningRate.Div(correction(f.beta1)).Mul(mean.Div(divisor)))
}

// RMSProp returns RMSProp. It takes [Alpha], which is 0.99, [Epsilon], which is 10⁻⁸, [Momentum] and [Centered].
func RMSProp(parameters map[string]*tensor.Tensor, rate float64, options ...Option) (*Optimizer, error) {
	allowed := []string{"Alpha", "Epsilon", "Momentum", "Centered"}
	return algorithm{"RMSProp", allowed, settings{alpha: 0.99, epsilon: 1e-8}, rmsProp}.start(parameters, rate, options)
}

func rmsProp(f *formula, p, grad each.Expr) each.Expr {
	grad = f.decayed(p, grad)
	square := f.average("square_avg", f.alpha, grad.Square())
	if f.centered {
		square = square.Sub(f.average("grad_avg", f.alpha, grad).Square()).MaxC(0) // rounding can make it negative
	}
	move := grad.Div(square.Sqrt().Add(f.scalar(f.epsilon)))
	if f.momentum != 0 {
		move = f.state("momentum_buffer", 0, func(old each.Expr) each.Expr { return old.FMA(f.scalar(f.momentum), move) })
	}
	return p.Sub(learningRate.Mul(move))
}

// Adagrad returns Adagrad. It takes [Epsilon], which is 10⁻¹⁰, [RateDecay] and [InitialSum].
func Adagrad(parameters map[string]*tensor.Tensor, rate float64, options ...Option) (*Optimizer, error) {
	allowed := []string{"Epsilon", "RateDecay", "InitialSum"}
	return algorithm{"Adagrad", allowed, settings{epsilon: 1e-10}, adagrad}.start(parameters, rate, options)
}

func adagrad(f *formula, p, grad each.Expr) each.Expr {
	grad = f.decayed(p, grad)
	sum := f.state("sum", f.initialSum, grad.Square().Add)
	slowed := learningRate.Div(f.count.SubC(1).Mul(f.scalar(f.rateDecay)).AddC(1))
	return p.Sub(slowed.Mul(grad.Div(sum.Sqrt().Add(f.scalar(f.epsilon)))))
}
