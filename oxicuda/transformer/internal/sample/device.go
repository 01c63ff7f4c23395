package sample

import (
	"github.com/oxicuda-go/oxicuda/primitives/block"
	"github.com/oxicuda-go/oxicuda/ptx"
)

type (
	float = ptx.Val[float32]
	word  = ptx.Val[int32]
)

// Scores lie between these, so that devices without infinities can compare and subtract them.
const (
	lowest  = -1e30 // stands for -Inf
	highest = 1e30  // stands for NaN and +Inf
	absent  = -2e30 // is no token's score or key
)

// row is a Row in a kernel, with where its logits and notes start.
type row struct {
	history, position, result  ptx.Int
	temperature, topP, penalty float
	topK                       word
	seedLo, seedHi             ptx.Val[uint32]

	vocabulary, tiles, logits, notes ptx.Int
	// truncated is whether top-k or top-p applies. Only then are the keys and groups noted.
	truncated ptx.Bool
	// sharpness turns a difference of scores into the base-2 logarithm of a ratio of probabilities.
	sharpness float
}

// readRow ends the block if its row is not used.
func readRow(k *ptx.Builder, rows ptx.In[int32], i, vocabulary ptx.Int) row {
	var w []word
	for at := 0; at < RowLen; at += 4 {
		w = append(w, rows.Load(i.MulC(RowLen).AddC(at), 4)...)
	}
	k.If(w[atUsed].EqC(0), k.Return)
	r := row{
		history: ptx.Convert[int](w[atHistory]), position: ptx.Convert[int](w[atPosition]), result: ptx.Convert[int](w[atResult]),
		temperature: ptx.Bitcast[float32](w[atTemperature]), topP: ptx.Bitcast[float32](w[atTopP]), penalty: ptx.Bitcast[float32](w[atPenalty]),
		seedLo: ptx.Bitcast[uint32](w[atSeedLo]), seedHi: ptx.Bitcast[uint32](w[atSeedHi]),
		vocabulary: vocabulary, tiles: vocabulary.AddC(tileTokens - 1).DivC(tileTokens), logits: i.Mul(vocabulary),
	}
	all := ptx.Convert[int32](vocabulary)
	r.topK = ptx.Select(w[atTopK].GtC(0), w[atTopK].Min(all), all)
	r.notes = i.Mul(r.tiles).MulC(tileLen)
	r.truncated = r.temperature.GtC(0).And(r.topK.Lt(all).Or(r.topP.LtC(1)))
	r.sharpness = ptx.Const[float32](k, log2E).Div(r.temperature.MaxC(MinTemperature))
	return r
}

const log2E = 1.4426950408889634

// A temperature other than zero lies between these, and a penalty between their like.
const (
	MinTemperature = 1e-6
	MaxTemperature = 1e6
)

// logitAt gives the last logit for a token past the vocabulary, so that loads need no branch.
func (r row) logitAt(token ptx.Int) ptx.Int { return r.logits.Add(token.Min(r.vocabulary.SubC(1))) }

func (r row) keyAt(token ptx.Int) ptx.Int { return r.notes.Add(token) }

func (r row) groupAt(group ptx.Int) ptx.Int {
	return r.notes.Add(r.tiles.MulC(tileTokens)).Add(group)
}

func (r row) tileAt(tile ptx.Int) ptx.Int {
	return r.groupAt(r.tiles.MulC(tileThreads)).Add(tile.MulC(tileNotes))
}

// weight returns a score's probability over that of a score that is no less.
func (r row) weight(score, best float) float {
	return ptx.FastExp2(score.Sub(best).Mul(r.sharpness).MaxC(-200))
}

// tokensOf returns the tokens of a group. Those of the last tile may be past the vocabulary.
func tokensOf(group ptx.Int) (tokens [groupTokens]ptx.Int) {
	first := group.DivC(tileThreads).MulC(tileTokens).Add(group.RemC(tileThreads))
	for j := range tokens {
		tokens[j] = first.AddC(j * tileThreads)
	}
	return tokens
}

// race finds the token with the greatest key, and of equal ones the first.
type race struct {
	key   ptx.Var[float32]
	token ptx.Var[int32]
}

func newRace(k *ptx.Builder) race {
	return race{ptx.NewVar(ptx.Const[float32](k, absent)), ptx.NewVar(ptx.Const[int32](k, 0))}
}

func (r race) enter(key float, token word) {
	wins := ahead(key, token, r.key.Get(), r.token.Get())
	r.key.Set(ptx.Select(wins, key, r.key.Get()))
	r.token.Set(ptx.Select(wins, token, r.token.Get()))
}

// winner gives every thread the best of all their entries.
func (r race) winner(b *block.Block) (key float, token word) {
	key = block.Reduce(b, r.key.Get(), float.Max)
	return key, block.Reduce(b, ptx.Select(r.key.Get().Eq(key), r.token.Get(), ptx.Const[int32](key.Builder(), MaxVocabulary)), word.Min)
}

// ahead orders tokens by falling value, and then by rising number.
func ahead(x float, i word, y float, j word) ptx.Bool { return x.Gt(y).Or(x.Eq(y).And(i.Lt(j))) }
