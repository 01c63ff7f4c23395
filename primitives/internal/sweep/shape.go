// Package sweep passes over a buffer in tiles, and carries a combination of the
// elements from tile to tile. Every reduction, scan and compaction is a sweep.
//
// The order of combining depends only on the shape and the length, so floats give
// the same bits every time.
package sweep

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/primitives/internal/kernel"
	"github.com/oxicuda-go/oxicuda/primitives/internal/team"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Shape is how a sweep is cut up. A block takes one tile. Each of its teams has a
// stretch of rows, in each of which each lane has Vector neighbouring elements.
type Shape struct {
	Threads, Lanes int
	Rows, Vector   int
	// FanBits, unless zero, makes a scan take one pass, in which blocks wait for
	// earlier ones. See [ledger]. Otherwise it takes three, and assumes no progress.
	FanBits int
	// Wide says that counts and positions take two words.
	Wide bool
	// MinBlocks, unless zero, is how many blocks must fit on a processor.
	MinBlocks int
	// Ahead, unless zero, is how many tiles further on a block prefetches.
	Ahead int
	// Waves is how many blocks a reduction has for each processor.
	Waves int
}

// Use is what a sweep does with its items, which decides how many it can hold.
type Use uint8

// The uses.
const (
	Scanning   Use = iota // keeps them in registers until the carry comes
	Compacting            // moves them to shared memory before that
	Folding               // combines them at once
)

// Need describes a sweep, for choosing its shape.
type Need struct {
	Use   Use
	Size  int  // of the widest element, in bytes
	Words int  // that each item takes in registers
	Wide  bool // see [Shape]
}

// Wide reports whether counts up to n take two words.
func Wide(n int) bool { return n >= 1<<30 }

// For returns the shape of a sweep on a device. NVIDIA's were measured on an H100.
func For(d driver.Device, need Need) Shape {
	shape := Shape{Threads: 256, Lanes: team.Lanes(d.Features), Vector: min(16/need.Size, 4), Wide: need.Wide, Waves: 8}
	words := 10 // for the items, and for a prefix of each row
	switch {
	case !d.Features.Has(kernel.NVIDIA):
	case need.Use == Folding:
		words, shape.Threads = 20, 512
	default:
		words, shape.FanBits, shape.MinBlocks, shape.Ahead = 40, 5, 4, d.Processors
		if need.Use == Compacting {
			words = 50
		}
	}
	shape.Rows = max(words/(need.Words*(shape.Vector+1)), 1)
	return shape
}

// Items returns the number of elements that a thread has.
func (s Shape) Items() int { return s.Rows * s.Vector }

// Size returns the number of elements in a tile.
func (s Shape) Size() int { return s.Threads * s.Items() }

// tiles returns how many tiles cover n elements. Even none have one, to write a result.
func (s Shape) tiles(n int) int { return max(kit.CeilDiv(n, s.Size()), 1) }

func (s Shape) tilesOf(n ptx.Int) ptx.Int { return n.AddC(s.Size() - 1).DivC(s.Size()).MaxC(1) }

func (s Shape) block(k *ptx.Builder) team.Block {
	if s.MinBlocks > 0 {
		k.SetMinBlocks(s.MinBlocks)
	}
	return team.New(k, s.Threads, s.Lanes)
}
