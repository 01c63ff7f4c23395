package fused

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Rotation is where the projected queries, keys and values of some tokens go, once the first two are turned.
type Rotation struct {
	Queries nd.Array // [rows, heads, size]
	Pages
	Slots  nd.Array // [rows]. A negative one is not written
	Angles nd.Array // from [Embed]
}

func (r *Rotation) pass(call kernel.Call) {
	pass(call, r.Queries, r.Keys, r.Values, r.Slots, r.Angles)
}

// rotation is what kernels are told of one.
type rotation struct {
	heads
	queries int // heads of them
}

func (r *Rotation) variant() rotation { return rotation{r.heads(), r.Queries.Shape[1]} }

func (v rotation) String() string { return fmt.Sprintf("%v_%d", v.heads, v.queries) }

// rotor is a Rotation in a kernel. It numbers the heads of queries, keys and values in one run.
type rotor struct {
	rotation
	toQueries, toKeys, toValues each.Buffer
	slots, angles               ptx.In[uint32]
}

func (v rotation) declare(k *ptx.Builder) rotor {
	return rotor{v, each.Output(k, v.typ), each.Output(k, v.typ), each.Output(k, v.typ), inWords(k), inWords(k)}
}

func (r rotor) slot(row ptx.Int) ptx.Int { return index(r.slots.At(row)) }

// angle returns the cosine and the sine for a pair of a row.
func (r rotor) angle(row, pair ptx.Int) (cos, sin float) {
	both := r.angles.Load(row.MulC(r.size).Add(pair.MulC(2)), 2)
	return ptx.Bitcast[float32](both[0]), ptx.Bitcast[float32](both[1])
}

// turns reports whether a head is one of queries or keys.
func (r rotor) turns(head ptx.Int) ptx.Bool { return head.LtC(r.queries + r.kv) }

// put writes a run of a head's pairs.
func (r rotor) put(row, slot, head, pair ptx.Int, first, second []float) {
	k := row.Builder()
	write := func(to each.Buffer, start ptx.Int) {
		store(to, start.Add(pair), first...)
		store(to, start.Add(pair).AddC(r.size/2), second...)
	}
	k.If(head.LtC(r.queries), func() { write(r.toQueries, row.MulC(r.queries).Add(head).MulC(r.size)) }).Else(func() {
		k.If(slot.GeC(0), func() {
			k.If(r.turns(head), func() { write(r.toKeys, r.at(slot, head.SubC(r.queries))) }).
				Else(func() { write(r.toValues, r.at(slot, head.SubC(r.queries+r.kv))) })
		})
	})
}

// index returns the int32 in a word.
func index(w word) ptx.Int { return ptx.Convert[int](ptx.Bitcast[int32](w)) }

// Rotate carries out a rotation of qkv, which is [rows, all the heads, size]. Norms, unless
// absent, is [2, size]: the weights of a norm of each query, and of each key, which comes first.
func Rotate(s *driver.Stream, r Rotation, qkv, norms nd.Array, epsilon float64) error {
	call, v := kernel.NewCall(), rotator{r.variant(), !norms.Absent()}
	r.pass(call)
	pass(call, qkv, norms)
	n := qkv.Len() / 2 / vector(v.typ, v.size/2)
	call.AddInts(n)
	call.AddFloats(epsilon)
	return call.Run(s, v, forItems(s, n))
}

type rotator struct {
	rotation
	normed bool
}

func (v rotator) Name() string { return fmt.Sprintf("llm_rotate_%v_%t", v.rotation, v.normed) }

func (v rotator) Define(k *ptx.Builder) {
	k.SetBlock(portableThreads)
	r, qkv, half, width := v.declare(k), each.Input(k, v.typ), v.size/2, vector(v.typ, v.size/2)
	var norms each.Buffer
	if v.normed {
		norms = each.Input(k, v.typ)
	}
	n, epsilon := kernel.Int(k), ptx.Param[float](k)
	k.EndPrologue()
	for i := range k.GridStride(n) {
		line, pair := split(i.MulC(width), half)
		row, head := split(line, v.queries+2*v.kv)
		start, slot := line.MulC(v.size), r.slot(row)
		first, second := load(qkv, start.Add(pair), width), load(qkv, start.Add(pair).AddC(half), width)
		a, b := append([]float(nil), first...), append([]float(nil), second...)
		if v.normed { // each of a head's few threads reads all of it, and so none waits for another
			squares := zeros(k, 1)[0]
			for col := 0; col < v.size; col += width {
				addSquares(squares, load(qkv, start.AddC(col), width))
			}
			scale, weights := inverseRMS(squares.Get(), v.size, epsilon), ptx.Select(head.LtC(v.queries), pair, pair.AddC(v.size))
			for side, values := range [][]float{a, b} {
				for j, weight := range load(norms, weights.AddC(side*half), width) {
					values[j] = values[j].Mul(scale).Mul(weight)
				}
			}
		}
		for j := range width {
			cos, sin := r.angle(row, pair.AddC(j))
			x, y := turn(a[j], b[j], cos, sin)
			first[j], second[j] = ptx.Select(r.turns(head), x, first[j]), ptx.Select(r.turns(head), y, second[j])
		}
		r.put(row, slot, head, pair, first, second)
	}
}
