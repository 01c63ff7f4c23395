// Package sample chooses tokens from logits, on the device.
//
// Each token gets a key: its score plus the temperature times Gumbel noise, which depends
// only on the seed, the position and the token. The greatest key in any set of tokens is an
// exact sample from that set. So nothing is sorted or summed in order, and a draft model
// with the same noise tends to choose as its target does.
//
// The first kernel surveys a row with many blocks. The second, with one, takes the greatest key.
// While top-k or top-p excludes that token, it takes the greatest among those that score better.
package sample

import (
	"math"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

func init() {
	ptx.Register(func() []*ptx.Kernel {
		return []*ptx.Kernel{kernel.Of(survey{shuffles}), kernel.Of(choose{shuffles, mostThreads})}
	})
}

// Row says how to choose from a row of logits.
type Row struct {
	// The choice is for a position of the text that starts at index History of the histories.
	// It is written there, and at index Result of the results. It is -1 if a logit is NaN or +Inf, or all are -Inf.
	History, Position, Result int

	Temperature float32 // zero takes the best score
	TopK        int     // keeps that many of the best; zero keeps all
	TopP        float32 // of those, keeps the fewest that have that share of their probability
	Penalty     float32 // divides the positive logits of the text's earlier tokens, and multiplies the negative
	Seed        uint64
}

// A row is these numbers on the device. A row of zeros is skipped.
const (
	atUsed = iota
	atHistory
	atPosition
	atResult
	atTemperature
	atTopK
	atTopP
	atPenalty
	atSeedLo
	atSeedHi

	// RowLen is how many numbers a row has. It keeps what follows some rows aligned.
	RowLen = 12
)

// Put writes the row's numbers.
func (r Row) Put(dst []int32) {
	bits := func(x float32) int32 { return int32(math.Float32bits(x)) }
	*(*[RowLen]int32)(dst) = [RowLen]int32{
		atUsed: 1, atHistory: int32(r.History), atPosition: int32(r.Position), atResult: int32(r.Result),
		atTemperature: bits(r.Temperature), atTopK: int32(min(r.TopK, math.MaxInt32)), atTopP: bits(r.TopP), atPenalty: bits(r.Penalty),
		atSeedLo: int32(r.Seed), atSeedHi: int32(r.Seed >> 32),
	}
}

// A tile is what a block surveys. A group is one thread's part of it: every tileThreads'th token.
const (
	tileThreads = 128
	groupTokens = 16
	tileTokens  = tileThreads * groupTokens

	mostThreads = 1024 // of the block that chooses
	shuffles    = ptx.FeatureSubgroups | ptx.FeatureWarp32
)

// A row's notes are the key of each token, the best score of each group, and these for each tile.
const (
	tileBest   = iota // score
	tileMass          // the sum of the weights, if that of the best score is one
	tileKey           // the greatest
	tileWinner        // the token that has it, which a float32 holds exactly
	tileNotes

	tileLen = tileTokens + tileThreads + tileNotes
)

// MaxVocabulary is the most logits in a row.
const MaxVocabulary = 1 << 24

// NotesLen returns how much working memory some rows need.
func NotesLen(rows, vocabulary int) int { return rows * kernel.Cover(vocabulary, tileTokens) * tileLen }

// Choose enqueues a choice for each of the rows, whose logits it may change. Rows of one
// text see its history as it was before the call.
func Choose(s *driver.Stream, results, histories memory.Buffer[int32], logits, notes memory.Buffer[float32], rows memory.Buffer[int32], vocabulary int) error {
	device, n, tiles := s.Context().Device(), rows.Len()/RowLen, kernel.Cover(vocabulary, tileTokens)
	features, threads := device.Features&shuffles, tileThreads
	if tiles > 1 && features == shuffles { // without them, each reduction takes shared memory for every thread
		threads = min(mostThreads, device.MaxThreads, device.MaxBlock[0])
	}
	if err := launch.Run(s, kernel.Of(survey{features}), launch.Grid(tiles, n), rows, logits, notes, histories, vocabulary); err != nil {
		return err
	}
	return launch.Run(s, kernel.Of(choose{features, threads}), launch.Grid(n), rows, logits, notes, histories, results, vocabulary)
}
