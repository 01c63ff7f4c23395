package attention

import (
	"cmp"
	"fmt"
	"math"

	"github.com/oxicuda-go/oxicuda/dnn/internal/kernel"
	"github.com/oxicuda-go/oxicuda/dnn/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// result is what a kernel computes.
type result int

const (
	output result = iota
	queryGradient
	keyGradient
	valueGradient
	keyAndValueGradients
)

// side returns the side that a result has a row for each of.
func (r result) side() side { return side(bit(r >= keyGradient)) }

func (r result) String() string { return [...]string{"out", "dq", "dk", "dv", "dkdv"}[r] }

// portable is the kernel for any device, type and strides.
//
// Each result is a weighted sum of the rows of one operand. A block owns some rows of
// the result, and takes the other side's a tile at a time: it works out the tile's
// weights, and adds their product with that operand. Gradients get a launch each, which
// needs no atomic sum, and no more than the eight buffers that WebGPU promises.
type portable struct {
	form
	result result
	tall   int // the rows that a block owns
	width  int // the result's size, rounded up
}

func (p *Problem) portable(r result, size int) portable {
	width := 64
	for width < size {
		width *= 2
	}
	long := [...]int{p.Queries, p.Keys}[r.side()] >= 128 && width < maxSize
	return portable{p.form(), r, plainCols << bit(long), width}
}

func portableForward(s *driver.Stream, p Problem) error {
	if p.LogSumExp.Absent() {
		data, err := view.Scratch(s, view.Float32, p.Q.Shape[0]*p.Heads*p.Queries)
		if err != nil {
			return err
		}
		defer data.Close()
		p.LogSumExp = view.Packed(data, p.Q.Dims()[:3]...)
	}
	return p.runPortable(s, output, p.Out, p.LogSumExp)
}

func portableBackward(s *driver.Stream, p Problem) error {
	pairs, err := p.statistics(s)
	if err != nil {
		return err
	}
	defer pairs.Data.Close()
	return cmp.Or(p.runPortable(s, queryGradient, p.DQ, pairs), p.runPortable(s, keyGradient, p.DK, pairs), p.runPortable(s, valueGradient, p.DV, pairs))
}

func (p *Problem) runPortable(s *driver.Stream, r result, dst, statistics view.Tensor) error {
	v := p.portable(r, dst.Shape[3])
	places := p.places(r.side(), v.tall)
	if dst.Absent() || places == 0 {
		return nil
	}
	call := kernel.NewCall()
	p.pass(call.Args)
	call.AddInts(places)
	for _, t := range [...]*view.Tensor{&dst, &p.Q, &p.K, &p.V, &p.DOut} {
		if !t.Absent() {
			passStrided(call.Args, *t)
		}
	}
	statistics.Rank = 3
	passStrided(call.Args, statistics)
	return call.Run(s, kernel.Of(v), kit.Grid(s, places))
}

func (v portable) Name() string {
	return fmt.Sprintf("attention_%v_%v_%dx%d", v.result, v.form, v.tall, v.width)
}

// plain is a portable kernel as it is built.
type plain struct {
	*geometry
	*plainTiles
	result             result
	dst, q, key, value matrix
	dout, statistics   matrix
}

// matrix is an operand of a portable kernel.
type matrix struct {
	kernel.Buffer
	strides []ptx.Int
	size    ptx.Int
}

func (v portable) Define(k *ptx.Builder) {
	k.SetBlock(plainThreads)
	b := plain{geometry: v.declare(k), plainTiles: newPlainTiles(k, v.tall), result: v.result}
	places := kernel.Int(k)
	input := func(size ptx.Int) matrix { return matrix{kernel.In(k, v.Type), kernel.Ints(k, 4), size} }
	b.dst = matrix{kernel.InOut(k, v.Type), kernel.Ints(k, 4), [...]ptx.Int{b.ValueSize, b.Size, b.Size, b.ValueSize}[v.result]}
	b.q, b.key, b.value = input(b.Size), input(b.Size), input(b.ValueSize)
	statistics := kernel.InOut
	if v.result != output {
		b.dout, statistics = input(b.ValueSize), kernel.In
	}
	b.statistics = matrix{Buffer: statistics(k, view.Float32), strides: kernel.Ints(k, 3)}
	k.EndPrologue()

	for n := range kit.Blocks(k, places) {
		seq, head, first := b.Place(v.result.side(), n, v.tall)
		sums := b.sums(v.width)
		if v.result == output {
			b.forward(sums, seq, head, first)
		} else {
			b.backward(sums, seq, head, first)
		}
	}
}

// none is the score of a hidden key. It is finite, since not every device has infinities.
const none = 8 * hidden

// scores returns this thread's scores, in base 2, for the tile at a query and a key.
// The tile's rows are on the result's side.
func (b *plain) scores(seq sequence, head, query, key ptx.Int) [][]kernel.Float {
	scores := b.product(b.q.rows(seq, head, query), b.key.rows(seq.T(), head.Div(b.Group), key))
	for i := range scores {
		for j, score := range scores[i] {
			row, col := b.place(i, j)
			if b.result.side() == keySide {
				row, col = col, row
			}
			row, col = query.Add(row), key.Add(col)
			score = score.Mul(b.ScaleLog2)
			sees := seq.Sees(row, col)
			if b.Masked {
				bias := b.Bias(seq, head, row, col)
				score, sees = ptx.FMA(bias, ptx.Const[float32](b.k, math.Log2E), score), sees.And(bias.LtC(hidden).Not())
			}
			scores[i][j] = ptx.Select(sees, score, ptx.Const[float32](b.k, none))
		}
	}
	return scores
}

// product returns this thread's part of the product of some queries' rows and some keys'.
func (b *plain) product(queries, keys rows) [][]kernel.Float {
	if b.result.side() == keySide {
		return b.dots(keys, queries)
	}
	return b.dots(queries, keys)
}

func (b *plain) forward(sums plainSums, seq sequence, head, first ptx.Int) {
	k, seen := b.k, seq.Blocks(first, b.tall, plainCols)
	// The maximum starts above a hidden key's score, so that such a key weighs nothing.
	most, total := kernel.Vars(k, b.ownRows, none/2), kernel.Vars(k, b.ownRows, 0)
	for block := range k.Stride(seen.First, seen.End, k.Int(1)) {
		key := block.MulC(plainCols)
		weights := b.scores(seq, head, first, key)
		for i, next := range b.acrossRows(weights, kernel.Float.Max) {
			next = next.Max(most[i].Get())
			shrink := ptx.FastExp2(most[i].Get().Sub(next))
			most[i].Set(next)
			total[i].Set(total[i].Get().Mul(shrink))
			sums.scale(i, shrink)
			for j, score := range weights[i] {
				weights[i][j] = ptx.FastExp2(score.Sub(next))
				total[i].Set(total[i].Get().Add(weights[i][j]))
			}
		}
		b.accumulate(sums, weights, b.value.rows(seq.T(), head.Div(b.Group), key))
	}
	totals := make([][]kernel.Float, b.ownRows)
	for i := range totals {
		totals[i] = []kernel.Float{total[i].Get()}
	}
	for i, sum := range b.acrossRows(totals, kernel.Float.Add) {
		blind, one := sum.EqC(0), ptx.Const[float32](k, 1)
		sum = ptx.Select(blind, one, sum)
		sums.scale(i, one.Div(sum))
		row, col := b.place(i, 0)
		k.If(col.EqC(0).And(first.Add(row).Lt(seq.Queries)), func() {
			log := ptx.Select(blind, ptx.Const(k, float32(math.Inf(-1))), most[i].Get().Add(ptx.Log2(sum)).MulC(math.Ln2))
			b.statistics.Store(seq.Offset(b.statistics.strides, head, first.Add(row)), log)
		})
	}
	b.store(b.dst.rows(seq, head, first), sums)
}

func (b *plain) backward(sums plainSums, seq sequence, head, first ptx.Int) {
	k, own, heads := b.k, seq, b.k.Int(1)
	if b.result.side() == keySide {
		own, heads = seq.T(), b.Group
	}
	seen := own.Blocks(first, b.tall, plainCols)
	for member := range k.Range(heads) {
		for block := range k.Stride(seen.First, seen.End, k.Int(1)) {
			if other := block.MulC(plainCols); b.result.side() == keySide {
				b.addGradient(sums, seq, head.Mul(heads).Add(member), other, first)
			} else {
				b.addGradient(sums, seq, head, first, other)
			}
		}
	}
	b.store(b.dst.rows(own, head, first), sums)
}

// addGradient adds what the tile at a query and a key contributes.
func (b *plain) addGradient(sums plainSums, seq sequence, head, query, key ptx.Int) {
	kvHead, dout := head.Div(b.Group), b.dout.rows(seq, head, query)
	weights := b.scores(seq, head, query, key)
	var slopes [][]kernel.Float // the probabilities' gradients
	if b.result != valueGradient {
		slopes = b.product(dout, b.value.rows(seq.T(), kvHead, key))
	}
	for i := range weights {
		for j, score := range weights[i] {
			row, col := b.place(i, j)
			row = query.Add([...]ptx.Int{row, col}[b.result.side()]).Min(seq.Queries.SubC(1))
			pair := b.statistics.Load(seq.Offset(b.statistics.strides, head, row), 2)
			weight := b.Probability(score.Sub(pair[0]))
			if slopes != nil {
				weight = weight.Mul(slopes[i][j].Sub(pair[1])).Mul(b.Scale)
			}
			weights[i][j] = weight
		}
	}
	b.accumulate(sums, weights, [...]rows{
		queryGradient: b.key.rows(seq.T(), kvHead, key), keyGradient: b.q.rows(seq, head, query), valueGradient: dout,
	}[b.result])
}
