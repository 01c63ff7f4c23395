package rotary

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel { return []*ptx.Kernel{kernel.Of(turner{typ: view.BFloat16, vector: 8})} })
}

const threads = 128

// turner is the kernel. A team of threads shares out the pairs of a token's head, and
// then takes the same pairs of some of its other heads.
type turner struct {
	typ         view.Type
	vector      int // elements in an access
	interleaved bool
	listed      bool // the frequencies are in a tensor
}

func (t turner) Name() string {
	name := fmt.Sprintf("rotary_%v_v%d", t.typ, t.vector)
	if t.interleaved {
		name += "_interleaved"
	}
	if t.listed {
		name += "_listed"
	}
	return name
}

// pairs returns how many are a thread's share.
func (t turner) pairs() int {
	if t.interleaved {
		return max(t.vector/2, 1)
	}
	return t.vector
}

// columns returns where each access to a share starts, given its first pair and the number of all pairs.
func (t turner) columns(first, half ptx.Int) []ptx.Int {
	switch {
	case !t.interleaved:
		return []ptx.Int{first, first.Add(half)}
	case t.vector == 1:
		return []ptx.Int{first.MulC(2), first.MulC(2).AddC(1)}
	default:
		return []ptx.Int{first.MulC(2)}
	}
}

// pair returns which of the elements so accessed are the share's i-th pair.
func (t turner) pair(i int) (a, b int) {
	if t.interleaved {
		return 2 * i, 2*i + 1
	}
	return i, i + t.vector
}

func (t turner) Define(k *ptx.Builder) {
	k.SetBlock(threads)
	y, to, x, from := kernel.InOut(k, t.typ), kernel.Ints(k, 4), kernel.In(k, t.typ), kernel.Ints(k, 4)
	if t.vector > 1 {
		to[3], from[3] = k.Int(1), k.Int(1)
	}
	positionOf, frequencies := declarePositions(k), declareFrequencies(k, t.listed)
	count, tokens, teams, shares, heads := kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k), kernel.Int(k)
	cosScale, sinScale := kernel.Scalar(k), kernel.Scalar(k)
	k.EndPrologue()
	for n := range k.GridStride(count) {
		index := kernel.Unravel(n, tokens, teams, shares)
		seq, token, team, first := index[0], index[1], index[2], index[3].MulC(t.pairs())
		position, columns := positionOf(seq, token), t.columns(first, shares.MulC(t.pairs()))
		sines, cosines := make([]kernel.Float, t.pairs()), make([]kernel.Float, t.pairs())
		for i, f := range frequencies(first, t.pairs()) {
			sin, cos := f.sincos(position)
			sines[i], cosines[i] = sin.Mul(sinScale), cos.Mul(cosScale)
		}
		for head := range k.Stride(team, heads, teams) {
			var v []kernel.Float
			for _, column := range columns {
				v = append(v, x.Load(kernel.Offset([]ptx.Int{seq, head, token, column}, from), t.vector)...)
			}
			for i, sin := range sines {
				a, b := t.pair(i)
				v[a], v[b] = ptx.FMA(v[a], cosines[i], v[b].Mul(sin).Neg()), ptx.FMA(v[b], cosines[i], v[a].Mul(sin))
			}
			for i, column := range columns {
				y.Store(kernel.Offset([]ptx.Int{seq, head, token, column}, to), v[i*t.vector:][:t.vector]...)
			}
		}
	}
}

// passPositions adds the arguments of declarePositions. A position is an offset, plus
// a step for each token, plus an element of a tensor if there is one.
func (p *problem) passPositions(call kernel.Call) {
	given, offset, step := p.Lengths, p.Offset, 1
	if !p.Positions.Absent() {
		given, step = p.Positions, 0
	} else if !p.Lengths.Absent() {
		offset -= p.x.Shape[2]
	}
	given.Data.Type = view.Int32 // an absent one is an empty buffer
	given.Data.Pass(call.Args)
	call.AddInts(given.Strides[0], given.Strides[1], step)
	call.AddWords(uint32(offset))
}

func declarePositions(k *ptx.Builder) func(seq, token ptx.Int) ptx.Val[int32] {
	given, strides, step, offset := ptx.Param[ptx.In[int32]](k), kernel.Ints(k, 2), kernel.Int(k), kernel.NewWord(k)
	return func(seq, token ptx.Int) ptx.Val[int32] {
		start := ptx.NewVar(ptx.Const[int32](k, 0))
		k.If(given.Len().GtC(0), func() { start.Set(given.At(kernel.Offset([]ptx.Int{seq, token}, strides))) })
		return start.Get().Add(ptx.Bitcast[int32](offset)).Add(ptx.Convert[int32](token.Mul(step)))
	}
}
