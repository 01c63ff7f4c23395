package gemm

import "github.com/oxicuda-go/oxicuda/ptx"

// notes tell the consumers where each tile is, since the divisions that find one would leave the
// tensor cores idle for half a step. The producer writes a note before it fills the tile's first slot.
type notes struct {
	k     *ptx.Builder
	words ptx.Shared[int32]
	next  ptx.Var[int] // the note that this thread comes to next
}

const (
	noteWords = 4
	noteCount = 16 // twice the most stages, so a note is overwritten only long after its tile was stored
)

func newNotes(k *ptx.Builder) notes {
	return notes{k: k, words: ptx.NewShared[int32](k, noteCount*noteWords)}
}

// open returns the notes for a thread that writes, or reads, each in turn.
func (n notes) open() notes {
	n.next = ptx.NewVar(n.k.Int(0))
	return n
}

func (n notes) take() ptx.Int {
	i := n.next.Get()
	n.next.Set(i.AddC(1).AndC(noteCount - 1))
	return i.MulC(noteWords)
}

func (n notes) write(t spot) {
	narrow := ptx.Convert[int32, int]
	n.words.Store(n.take(), narrow(t.item), narrow(t.row), narrow(t.col), narrow(t.rows))
}

func (n notes) read() spot {
	words, wide := n.words.Load(n.take(), noteWords), ptx.Convert[int, int32]
	n.k.SubgroupBarrier() // one lane releases slots for all
	return spot{item: wide(words[0]), row: wide(words[1]), col: wide(words[2]), rows: wide(words[3])}
}
