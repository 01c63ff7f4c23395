package kit

import (
	"iter"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// For gives a thread for each of n steps, or fewer when n is in the millions. The
// kernel shares the steps among them with [ptx.Builder.GridStride].
func For(n int) launch.Config { return launch.For(min(n, 1<<23)) }

// Grid gives a block for each of n steps, up to [MaxBlocks]. The kernel shares the
// steps among them with [Blocks].
func Grid(s *driver.Stream, n int) launch.Config { return launch.Grid(min(n, MaxBlocks(s))) }

// MaxBlocks returns the size of the largest grid that [Grid] gives, which the stream's device allows.
func MaxBlocks(s *driver.Stream) int {
	const most = 1 << 20 // more could make the thread count need wide indices
	return min(s.Context().Device().MaxGrid[0], most)
}

// Blocks is a device loop over this block's share of the steps below n. All of a
// block's threads take the same steps, so the body may hold a barrier.
func Blocks(k *ptx.Builder, n ptx.Int) iter.Seq[ptx.Int] {
	return k.Stride(k.BlockIdx().X, n, k.GridDim().X)
}

// CeilDiv returns how many pieces of a positive size cover n, which is not negative.
func CeilDiv(n, size int) int { return (n + size - 1) / size }
