package loss

import (
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/rows"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// labelling is what a kernel compiles in of the targets, and of the classes' weights, which may be absent.
type labelling struct {
	targets kernel.Slot
	weight  view.Type
}

// pass adds the arguments of [labelling.declare].
func (c *Config) pass(call kernel.Call, targets view.Tensor, classes int) labelling {
	most, ignored := math.MaxInt, -1
	if targets.Data.Type == view.Int32 {
		most = math.MaxInt32
	}
	if c.Ignore && c.IgnoreIndex >= 0 && c.IgnoreIndex <= most {
		ignored = c.IgnoreIndex
	}
	if size, stride, ok := targets.Merged(0, targets.Rank); ok {
		targets = view.Strided(targets.Data, []int{size}, []int{stride})
	}
	rows.Pass(call, c.Weight)
	call.AddStrided(targets)
	call.AddInts(targets.Dims()[1:]...)
	call.AddInts(min(classes-1, most), ignored)
	call.AddFloats(1-c.Smoothing, c.Smoothing/float64(classes))
	return labelling{kernel.SlotOf(targets), c.Weight.Data.Type}
}

// labels is the targets on the device. Each class has the probability spread, and the right one has kept besides.
type labels struct {
	k            *ptx.Builder
	weights      *rows.Operand
	read         func(i ptx.Int) (class ptx.Int, counts, known ptx.Bool)
	kept, spread float
}

func (l labelling) declare(k *ptx.Builder, r *rows.Row) labels {
	targets := declareTargets[int32]
	if l.targets.Type == view.Int64 {
		targets = declareTargets[int64]
	}
	return labels{k, r.Common(l.weight), targets(k, l.targets.Rank), kernel.Scalar(k), kernel.Scalar(k)}
}

func declareTargets[T int32 | int64](k *ptx.Builder, rank int) func(ptx.Int) (class ptx.Int, counts, known ptx.Bool) {
	targets, strides, inner := ptx.Param[ptx.In[T]](k), kernel.Ints(k, rank), kernel.Ints(k, rank-1)
	last, ignored := ptx.Param[ptx.Val[T]](k), ptx.Param[ptx.Val[T]](k)
	return func(i ptx.Int) (ptx.Int, ptx.Bool, ptx.Bool) {
		target := targets.At(kernel.Offset(kernel.Unravel(i, inner...), strides))
		return ptx.Convert[int](target.MaxC(0).Min(last)), target.GeC(0).And(target.Ne(ignored)), target.Le(last)
	}
}

// at returns target i, made safe to index with, and its weight. That is NaN if there is no such class.
func (l labels) at(i ptx.Int) (class ptx.Int, counts ptx.Bool, weight float) {
	class, counts, known := l.read(i)
	if weight = ptx.Const[float32](l.k, 1); l.weights != nil {
		weight = l.weights.At(class)
	}
	return class, counts, ptx.Select(known, weight, ptx.Const(l.k, float32(math.NaN())))
}

// of returns the weight of the class of each of a share's items.
func (l labels) of(sh *rows.Share) func(i int) float {
	if l.weights == nil {
		return func(int) float { return ptx.Const[float32](l.k, 1) }
	}
	return sh.Lazy(l.weights)
}
