package fused

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const (
	// MaxTokens is the most rows of a product's input: the columns of one mma.sync.
	MaxTokens = 8
	// Group is how many 4-bit codes of a product's matrix share a scale.
	Group = 128
)

// Matrix is a linear layer, with a row of weights for each output.
type Matrix struct {
	// Weights has the model's type, or is int8 with a float32 scale for each row, or is
	// pairs of 4-bit codes in uint8 with a scale and a zero of the model's type for each group.
	Weights, Scales, Zeros nd.Array
	Bias                   nd.Array // optional
}

// Ending is what becomes of a product.
type Ending int

// The endings.
const (
	Stored  Ending = iota // it is Y
	Added                 // it is added to Y
	Gated                 // Y is the SiLU of its first half, times its second
	Rotated               // it is queries, keys and values, for the Rotation
)

// Product is a linear layer, with what comes before and after it.
type Product struct {
	X       nd.Array // [tokens, depth]
	Norm    nd.Array // optional: the weights of an RMS norm of X
	Epsilon float64
	*Matrix
	Ending   Ending
	Y        nd.Array // of X's type, or float32
	Rotation Rotation
}

// Takes reports whether Run can do the product.
func (p *Product) Takes(d driver.Device, t Tuning) bool {
	if !d.Features.Has(ptx.FeatureMMA|ptx.FeatureAsyncCopy|ptx.FeatureInlinePTX) || p.X.Type.Size() != 2 || p.X.Shape[0] > t.Tokens {
		return false
	}
	v := p.variant(d, t)
	return v.depth%v.stepCols() == 0 && v.gap%tilePairs == 0 && (v.bits != 4 || p.Scales.Shape[1]*Group == v.depth) &&
		4*(v.fixedWords()+p.X.Shape[0]*v.tokenWords()) <= d.MaxShared
}

// Run enqueues the product. A token's result does not depend on the other tokens, or on their number.
func (p *Product) Run(s *driver.Stream, t Tuning) error {
	d := s.Context().Device()
	call, v, tokens := kernel.NewCall(), p.variant(d, t), p.X.Shape[0]
	passWords(call, p.Weights, p.X)
	if v.bits == 4 {
		passWords(call, p.Scales, p.Zeros)
	}
	if v.normed {
		passWords(call, p.Norm)
	}
	if v.bits == 8 {
		pass(call, p.Scales)
	}
	if pass(call, p.Bias); v.ending == Rotated {
		p.Rotation.pass(call)
	} else {
		pass(call, p.Y)
	}
	call.AddInts(tokens, t.Ahead)
	call.AddFloats(p.Epsilon)

	// Every block has the same bytes in flight, so they should have equal shares.
	blocks := kernel.Cover(v.tiles(), kernel.Cover(100*v.tiles(), d.Processors*t.Busy))
	return call.Run(s, v, v.relay.launch(launch.Grid(blocks).Shared(4*tokens*v.tokenWords())))
}

func (p *Product) variant(d driver.Device, t Tuning) streamer {
	v := streamer{
		typ: p.X.Type, out: p.Y.Type, rows: p.Weights.Shape[0], depth: p.X.Shape[1], gap: tilePairs,
		normed: !p.Norm.Absent(), biased: !p.Bias.Absent(), ending: p.Ending, warps: t.Warps, stages: t.Stages, relay: relayOn(d),
	}
	v.bits = 8 * p.Weights.Type.Size() * p.Weights.Shape[1] / v.depth
	switch p.Ending {
	case Gated:
		v.gap = v.rows / 2
	case Rotated:
		v.rotation = p.Rotation.variant()
		v.gap = v.rotation.size / 2
	}
	return v
}

const (
	tilePairs  = 8  // of rows
	lineWords  = 32 // of each of those rows, in a step
	pieceWords = 4  // in one access
	stageWords = 2 * tilePairs * lineWords
)

// streamer multiplies with mma.sync, whose rows are the matrix's and whose columns are tokens.
//
// A block takes tiles of eight pairs of rows, which are the rows that a gate or a rotation
// combines. Its warps share a tile's columns, a cache line at a time. Each warp copies its
// lines through a ring of its own, which it fills before the kernel's turn has come, and
// keeps full from one tile to the next. The input is whole in shared memory.
type streamer struct {
	typ, out       nd.Type
	bits           int // of a weight
	rows, depth    int
	gap            int // from a row to its partner
	normed, biased bool
	ending         Ending
	rotation       rotation
	warps, stages  int
	relay          relay
}

func (v streamer) Name() string {
	name := fmt.Sprintf("llm_%s_%v_w%d_%dx%d_%t_%t_%dx%d_%t", [...]string{"stored", "added", "gated", "rotated"}[v.ending],
		v.typ, v.bits, v.rows, v.depth, v.normed, v.biased, v.warps, v.stages, v.relay)
	if v.ending == Rotated {
		return name + "_" + v.rotation.String()
	}
	return name + "_" + v.out.String()
}

func (v streamer) threads() int  { return 32 * v.warps }
func (v streamer) tiles() int    { return kernel.Cover(v.rows, 2*tilePairs) }
func (v streamer) stepCols() int { return 32 * lineWords / v.bits }
func (v streamer) lines() int    { return v.depth / v.stepCols() }           // in a row
func (v streamer) steps() int    { return kernel.Cover(v.lines(), v.warps) } // of a warp, in a tile

// stage returns the words in one of a ring's stages. Those of 4-bit codes end with a word of scales for each row, and one of zeros.
func (v streamer) stage() int {
	if v.bits == 4 {
		return stageWords + 4*tilePairs
	}
	return stageWords
}

func (v streamer) fixedWords() int { return v.warps * v.stages * v.stage() }

// A token's shared memory has its input, two boards for the warps' sums, and their sums of squares.
func (v streamer) boardAt() int    { return v.depth / 2 }
func (v streamer) boardWords() int { return v.warps * 2 * tilePairs }
func (v streamer) squaresAt() int  { return v.boardAt() + 2*v.boardWords() }

// tokenWords is an odd multiple of 16, so that neighbouring tokens are in different banks.
func (v streamer) tokenWords() int { return kernel.Cover(v.squaresAt()+v.warps, 16)*16 | 16 }
