package optim

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// Option is a setting of an optimiser or a group. One that the algorithm does not have is refused.
type Option struct {
	name  string
	err   error
	apply func(*settings)
}

type settings struct {
	weightDecay, epsilon        float64
	momentum, dampening         float64
	beta1, beta2, alpha         float64
	rateDecay, initialSum       float64
	clipValue, clipNorm         float64 // zero for none
	nesterov, amsgrad, centered bool
}

// interval is the numbers from least up to, but not including, bound.
type interval struct {
	least, bound float64
	text         string
}

var (
	notNegative = interval{0, math.MaxFloat32, "finite and not negative"}
	positive    = interval{0x1p-126, math.MaxFloat32, "finite and positive"}
	fraction    = interval{0, 1, "from 0 to below 1"}
)

func (r interval) check(name string, values ...float64) error {
	for _, x := range values {
		if !(x >= r.least && x < r.bound) {
			return nd.Invalid("%s is %v, and must be %s", name, x, r.text)
		}
	}
	return nil
}

func (r interval) option(name string, apply func(*settings), values ...float64) Option {
	return Option{name, r.check(name, values...), apply}
}

// WeightDecay adds that multiple of each parameter to its gradient. In [AdamW] it instead
// shrinks the parameter by that multiple of the learning rate.
func WeightDecay(x float64) Option {
	return notNegative.option("WeightDecay", func(s *settings) { s.weightDecay = x }, x)
}

// Epsilon is added to the root that divides a step.
func Epsilon(x float64) Option {
	return notNegative.option("Epsilon", func(s *settings) { s.epsilon = x }, x)
}

// Momentum is the share of the last step that [SGD] or [RMSProp] carries into the next.
func Momentum(x float64) Option {
	return notNegative.option("Momentum", func(s *settings) { s.momentum = x }, x)
}

// Dampening is the share of each gradient that SGD leaves out of its momentum.
func Dampening(x float64) Option {
	return notNegative.option("Dampening", func(s *settings) { s.dampening = x }, x)
}

// Nesterov has SGD look ahead along its momentum.
func Nesterov() Option { return Option{"Nesterov", nil, func(s *settings) { s.nesterov = true }} }

// Betas is how much of Adam's averages, of the gradient and of its square, each step retains.
func Betas(first, second float64) Option {
	return fraction.option("Betas", func(s *settings) { s.beta1, s.beta2 = first, second }, first, second)
}

// AMSGrad has Adam divide by the greatest average square so far.
func AMSGrad() Option { return Option{"AMSGrad", nil, func(s *settings) { s.amsgrad = true }} }

// Alpha is how much of RMSProp's averages each step retains.
func Alpha(x float64) Option { return fraction.option("Alpha", func(s *settings) { s.alpha = x }, x) }

// Centered has RMSProp divide by the gradient's deviation from its average.
func Centered() Option { return Option{"Centered", nil, func(s *settings) { s.centered = true }} }

// RateDecay divides Adagrad's learning rate by 1 + x·n, after n steps.
func RateDecay(x float64) Option {
	return notNegative.option("RateDecay", func(s *settings) { s.rateDecay = x }, x)
}

// InitialSum is where Adagrad's sums of squares start.
func InitialSum(x float64) Option {
	return notNegative.option("InitialSum", func(s *settings) { s.initialSum = x }, x)
}

// ClipNorm scales the gradients down when their Euclidean norm, over all groups together, exceeds
// the limit. It is not an option of one group. Like [ClipValue], it happens as the step
// reads the gradients, after a [Scaler] has been undone, and leaves them as they are.
func ClipNorm(limit float64) Option {
	return positive.option("ClipNorm", func(s *settings) { s.clipNorm = limit }, limit)
}

// ClipValue keeps each element of a gradient within the limit of zero, after any [ClipNorm].
func ClipValue(limit float64) Option {
	return positive.option("ClipValue", func(s *settings) { s.clipValue = limit }, limit)
}

// with returns the settings after some options, which are common to all algorithms or among those allowed.
func (s settings) with(options []Option, allowed []string) (settings, error) {
	allowed = append([]string{"WeightDecay", "ClipNorm", "ClipValue"}, allowed...)
	for _, o := range options {
		switch {
		case o.apply == nil: // the zero Option
		case !slices.Contains(allowed, o.name):
			return s, nd.Invalid("there is no option %s here, only %v", o.name, allowed)
		case o.err != nil:
			return s, o.err
		default:
			o.apply(&s)
		}
	}
	if s.nesterov && (s.momentum == 0 || s.dampening != 0) {
		return s, nd.Invalid("Nesterov needs a Momentum, and no Dampening")
	}
	return s, nil
}
