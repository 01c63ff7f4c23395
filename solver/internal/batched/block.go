package batched

import (
	"iter"

	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
)

// A block's threads form crews, each of which takes a column at a time.
const (
	threads  = 128
	crewSize = 8
	crews    = threads / crewSize
)

// block is the threads that work on one item in a portable kernel.
type block[F field.Real] struct {
	params[F]
	item, thread ptx.Int
	exchange     ptx.Shared[F]
	verdict      ptx.Var[int]
}

func buildBlocks[F field.Real](p params[F]) {
	k := p.K
	k.SetBlock(threads)
	exchange := ptx.NewShared[F](k, 3*threads)
	for next := range kit.Blocks(k, p.count) {
		item := next.Min(p.count.SubC(1)) // as in upTo
		b := block[F]{p.of(item), item, k.ThreadIdx().X, exchange, ptx.NewVar(k.Int(sound))}
		switch p.op {
		case cholesky:
			b.cholesky()
		case lu:
			b.lu()
		case qr:
			b.qr()
		case solveCholesky, solveLU, solveQR:
			b.solve()
		case formQ:
			b.formQ()
			continue
		default:
			b.jacobi()
		}
		least := b.least(b.verdict.Get())
		b.once(func() { b.report(item, least) })
	}
}

func (b block[F]) judge(verdict ptx.Int) { b.verdict.Set(b.verdict.Get().Min(verdict)) }

func (b block[F]) once(do func()) { b.K.If(b.thread.EqC(0), do) }

// share is a device loop over this thread's part of a range.
func (b block[F]) share(from, to ptx.Int) iter.Seq[ptx.Int] {
	return b.K.Stride(from.Add(b.thread), to, b.K.Int(threads))
}

// crewShare is likewise for its part of its crew's range.
func (b block[F]) crewShare(from, to ptx.Int) iter.Seq[ptx.Int] {
	return b.K.Stride(from.Add(b.thread.RemC(crewSize)), to, b.K.Int(crewSize))
}

// each visits this thread's part of m from a row and a column on, with neighbours along m's lines, and waits for the block.
func (b block[F]) each(m matrix[F], top, left ptx.Int, visit func(i, j ptx.Int)) {
	rows, cols, colMajor := m.Rows.Sub(top), m.Cols.Sub(left), m.Down.EqC(1)
	length := ptx.Select(colMajor, rows, cols)
	for n := range b.share(b.K.Int(0), rows.Mul(cols)) {
		line, along := n.Div(length), n.Rem(length)
		visit(top.Add(ptx.Select(colMajor, along, line)), left.Add(ptx.Select(colMajor, line, along)))
	}
	b.K.Barrier()
}

func (b block[F]) all(m matrix[F], visit func(i, j ptx.Int)) {
	b.each(m, b.K.Int(0), b.K.Int(0), visit)
}

// gather gives each thread up to three values, each combined over n threads that are a step apart.
func (b block[F]) gather(first ptx.Int, step, n int, combine func(x, y ptx.Val[F]) ptx.Val[F], values ...ptx.Val[F]) []ptx.Val[F] {
	for i, x := range values {
		b.exchange.Set(b.thread.AddC(i*threads), x)
	}
	b.K.Barrier()
	totals := make([]ptx.Val[F], len(values))
	for i := range totals {
		totals[i] = b.exchange.At(first.AddC(i * threads))
		for j := 1; j < n; j++ {
			totals[i] = combine(totals[i], b.exchange.At(first.AddC(i*threads+j*step)))
		}
	}
	b.K.Barrier()
	return totals
}

// crewSums adds values over a crew. The whole block takes part.
func (b block[F]) crewSums(values ...ptx.Val[F]) []ptx.Val[F] {
	return b.gather(b.thread.AndC(-crewSize), 1, crewSize, ptx.Val[F].Add, values...)
}

// reduce combines a value over the block.
func (b block[F]) reduce(x ptx.Val[F], combine func(x, y ptx.Val[F]) ptx.Val[F]) ptx.Val[F] {
	return b.gather(b.K.Int(0), crewSize, crews, combine, b.gather(b.thread.AndC(-crewSize), 1, crewSize, combine, x)...)[0]
}

// least returns the block's least integer, of those up to sound.
func (b block[F]) least(n ptx.Int) ptx.Int {
	return ptx.Convert[int](b.reduce(ptx.Convert[F](n), ptx.Val[F].Min))
}

// upTo is a device loop over the indices below n. Lavapipe repeats a loop's block-uniform
// loads once it has ended, so even then the index stays in range.
func (b block[F]) upTo(n ptx.Int) iter.Seq[ptx.Int] {
	return b.indices(n, func(step ptx.Int) ptx.Int { return step.Min(n.SubC(1)) })
}

// downFrom is upTo in reverse.
func (b block[F]) downFrom(n ptx.Int) iter.Seq[ptx.Int] { return b.indices(n, n.SubC(1).Sub) }

func (b block[F]) indices(n ptx.Int, index func(step ptx.Int) ptx.Int) iter.Seq[ptx.Int] {
	return func(yield func(ptx.Int) bool) {
		b.K.Range(n)(func(step ptx.Int) bool { return yield(index(step).MaxC(0)) })
	}
}
