package ops

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	const note = "no strings, 2- and 4-bit types, or 8-bit floats but e4m3fn and e5m2"
	op.Register(
		op.Spec{Name: "Cast", Since: 6, MinIn: 1, Attrs: "to saturate round_mode", Note: note, Check: checking(target), Plan: cast},
		op.Spec{Name: "CastLike", MinIn: 2, Attrs: "saturate round_mode", Note: note, Plan: castLike},
		op.Spec{Name: "BitCast", MinIn: 1, Attrs: "to", Check: checking(target), Plan: bitCast},
	)
}

func target(n *op.Node) nd.Type {
	n.Needs("to")
	return op.Must(graph.TypeOf(n.Int("to", 0)))
}

func castLike(n *op.Node) {
	n.Set(0, n.Emit("Cast", op.Attrs{"to": graph.CodeOf(n.In[1].Type), "saturate": n.Int("saturate", 1)}, n.In[0]))
}

func cast(n *op.Node) {
	x, t := n.In[0], target(n)
	switch {
	case x.Type == t:
		n.Set(0, x)
		return
	case (t == nd.E4M3 || t == nd.E5M2) && !n.Bool("saturate", true):
		castOverflowing(n, t)
		return
	case x.Type.IsFloat() || t.IsFloat() || n.Device.Features.Has(x.Type.Needs()|t.Needs()):
		n.Map(t, func(in []each.Expr) each.Expr { return in[0].Cast(t) })
		splitLongs(n, func(in []long) long {
			if t == nd.Int64 {
				return longOf(in[0].lo)
			}
			return long{lo: in[0].float()}
		})
	default: // a copy can take 64-bit integers apart
		n.Output(0, t, x.Shape...)
		n.Follows = true
		n.Run = func(s *driver.Stream, out, in []nd.Array) error { return each.Copy(s, out[0], in[0]) }
	}
	if x.Type != nd.Uint64 && t != nd.Uint64 {
		n.Fold = foldCast
	}
}

func foldCast(out, in []nd.Host) {
	y, x := out[0], in[0]
	for i := range x.Len() {
		switch {
		case !x.Type.IsFloat():
			y.SetInt(i, x.Int(i))
		case y.Type.IsInteger():
			y.SetInt(i, saturated(x.Float(i), y.Type))
		default:
			y.SetFloat(i, x.Float(i))
		}
	}
}

// saturated drops a fraction as the device does, which reaches narrow integers through int32.
func saturated(x float64, t nd.Type) int64 {
	lo, hi := int64(math.MinInt32), int64(math.MaxInt32)
	switch t {
	case nd.Int64:
		lo, hi = math.MinInt64, math.MaxInt64
	case nd.Uint32:
		lo, hi = 0, math.MaxUint32
	}
	switch {
	case math.IsNaN(x):
		return 0
	case x <= float64(lo):
		return lo
	case x >= float64(hi):
		return hi
	}
	return int64(x)
}

// castOverflowing saturates, and then moves what was too large on to the next code: NaN in e4m3, and infinity in e5m2.
func castOverflowing(n *op.Node, t nd.Type) {
	size := each.X.Float().Abs()
	overflows := size.GtC(464) // each limit is halfway to the next number, and ties go to the even one
	if t == nd.E5M2 {
		overflows = size.GeC(61440)
	}
	n.Output(0, t, n.In[0].Shape...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		if err := each.Copy(s, out[0], in[0]); err != nil {
			return err
		}
		codes := out[0].As(nd.Uint8)
		return each.Run(s, codes, each.Y.Add(overflows), in[0], codes)
	}
}

func bitCast(n *op.Node) {
	x, t := n.In[0], target(n)
	op.Require(x.Type.Size() == t.Size(), "%v and %v differ in width", x.Type, t)
	n.Output(0, t, x.Shape...)
	n.Run = func(s *driver.Stream, out, in []nd.Array) error {
		if t == nd.Bool { // which must be 0 or 1
			return each.Copy(s, out[0], in[0].As(nd.Uint8))
		}
		return each.Copy(s, out[0], in[0].As(t))
	}
}
