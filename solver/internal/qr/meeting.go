package qr

import (
	"github.com/oxicuda-go/oxicuda/ptx"
	"github.com/oxicuda-go/oxicuda/ptx/field"
	"github.com/oxicuda-go/oxicuda/solver/internal/dense"
	"github.com/oxicuda-go/oxicuda/solver/internal/kernel"
)

// scope is the blocks that hold a resident panel.
type scope int

const (
	oneBlock scope = iota
	oneCluster
	wholeGrid
)

const clusterSize = 8

// meeting is how those blocks all learn a column's products, and the diagonal's row.
type meeting[F field.Real] interface {
	// Offer sends the diagonal's row. The first block's first group calls it, before Total.
	Offer(column ptx.Int, head field.Num[F])
	// Total merges what all the blocks have posted on their boards, which are then free again.
	Total(column ptx.Int, posted board[F], itself ptx.Bool) (rest product[F], head field.Num[F])
}

// newMeeting declares the parameters of an exchange if the scope is the whole grid.
func newMeeting[F field.Real](t team[F], s scope) meeting[F] {
	if s == wholeGrid {
		return gridMeeting[F]{t.newExchange(), t.newBoard()}
	}
	m := inbox[F]{team: t, blocks: 1}
	if s == oneCluster {
		m.blocks = clusterSize
		t.K.SetCluster(clusterSize)
		m.mail = kernel.NewMail(t.K)
	}
	lines := exchangeLines(m.blocks)
	m.parts, m.exps = ptx.NewShared[F](t.K, lines*t.width*t.Parts()), ptx.NewShared[int32](t.K, lines)
	return m
}

type gridMeeting[F field.Real] struct {
	exchange[F]
	shares board[F]
}

func (m gridMeeting[F]) Offer(column ptx.Int, head field.Num[F]) {
	m.sums.Set(m.head(column, m.slot), head)
}

func (m gridMeeting[F]) Total(column ptx.Int, posted board[F], itself ptx.Bool) (product[F], field.Num[F]) {
	m.K.If(m.group.EqC(0), func() { m.publish(column, posted.total(m.slot, itself)) })
	m.K.GridBarrier()
	head := m.sums.At(m.head(column, m.slot))
	m.shares.post(m.collect(column, itself))
	return m.shares.total(m.slot, itself), head
}

// inbox is an [exchange] of which each block has a copy in its shared memory, which the others write.
type inbox[F field.Real] struct {
	team[F]
	blocks int
	parts  ptx.Shared[F]
	exps   ptx.Shared[int32]
	mail   kernel.Mail // if there are several blocks
}

func (m inbox[F]) line(column, block ptx.Int) ptx.Int {
	return column.AndC(1).MulC(m.blocks + 1).Add(block)
}

func (m inbox[F]) place(line ptx.Int, part int) ptx.Int {
	return line.MulC(m.Parts()).AddC(part).MulC(m.width).Add(m.slot)
}

func deliver[F field.Real, T float32 | float64 | int32](m inbox[F], column ptx.Int, to ptx.Shared[T], rank, i ptx.Int, x ptx.Val[T]) {
	if m.blocks == 1 {
		to.Set(i, x)
	} else {
		to.Send(rank, i, m.mail.Count(column), x)
	}
}

func (m inbox[F]) send(column, rank, line ptx.Int, x field.Num[F]) {
	for part, value := range []ptx.Val[F]{x.Re, x.Im}[:m.Parts()] {
		deliver(m, column, m.parts, rank, m.place(line, part), value)
	}
}

func (m inbox[F]) receive(line ptx.Int) field.Num[F] {
	x := fromReal(m.Field, m.parts.At(m.place(line, 0)))
	if m.Complex {
		x.Im = m.parts.At(m.place(line, 1))
	}
	return x
}

func (m inbox[F]) Offer(column ptx.Int, head field.Num[F]) {
	for rank := range m.blocks {
		m.send(column, m.K.Int(rank), m.line(column, m.K.Int(m.blocks)), head)
	}
}

func (m inbox[F]) Total(column ptx.Int, posted board[F], itself ptx.Bool) (product[F], field.Num[F]) {
	k, senders := m.K, min(m.groups, m.blocks, 4) // one for each of a multiprocessor's schedulers
	k.If(m.group.LtC(senders), func() {
		mine, line := posted.total(m.slot, itself), m.line(column, k.BlockIdx().X)
		for first := 0; first < m.blocks; first += senders {
			rank := m.group.AddC(first)
			m.send(column, rank, line, mine.sum)
			k.If(m.slot.EqC(0), func() { deliver(m, column, m.exps, rank, line, mine.exp) })
		}
	})
	if m.blocks == 1 {
		k.Barrier()
	} else {
		const expBytes = 4
		m.mail.Await(column, k.Int((m.blocks+1)*m.width*m.Parts()*dense.TypeOf[F]().Size()+m.blocks*expBytes))
	}
	parts := make([]product[F], m.blocks)
	for block := range parts {
		line := m.line(column, k.Int(block))
		parts[block] = product[F]{m.receive(line), m.exps.At(line)}
	}
	return merge(itself, parts...), m.receive(m.line(column, k.Int(m.blocks)))
}
