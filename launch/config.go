package launch

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/rt"
)

// Config says how many threads a launch has, and how they are grouped. [For]
// and [Grid] make one. A mistake in it is reported by the launch that gets it.
type Config struct {
	grid, block [3]int // For keeps its count in grid[0]
	shared      int
	kind        configKind
	hasBlock    bool
	badRank     bool
}

type configKind uint8

const (
	byThreads configKind = iota + 1
	byBlocks
)

const defaultBlock = 256

// For gives at least n threads, in a row of blocks along x. The count is rounded
// up to whole blocks and clusters, so the kernel checks its bounds. Zero does nothing.
//
// The blocks have the size that the kernel declares, or else 256 threads.
func For(n int) Config { return Config{kind: byThreads, grid: [3]int{n, 1, 1}} }

// Grid gives x, or x×y, or x×y×z blocks, of the size that [For] would choose. A
// grid with a zero in it does nothing.
func Grid(x int, yz ...int) Config {
	return Config{kind: byBlocks, grid: extent(x, yz), badRank: len(yz) > 2}
}

// Block returns c with blocks of x, or x×y, or x×y×z threads. If the kernel
// declares a size, this must be the same.
func (c Config) Block(x int, yz ...int) Config {
	c.block, c.hasBlock, c.badRank = extent(x, yz), true, c.badRank || len(yz) > 2
	return c
}

// Shared returns c with that many bytes for the kernel's dynamic shared array,
// in addition to its arrays of fixed size.
func (c Config) Shared(bytes int) Config {
	c.shared = bytes
	return c
}

func extent(x int, yz []int) [3]int {
	e := [3]int{x, 1, 1}
	for i := range min(len(yz), 2) {
		e[i+1] = yz[i]
	}
	return e
}

// resolve checks c, and sets l's grid, block and shared memory. It returns the
// number of threads, or at least ir.NarrowLimit if there are more.
func (c *Config) resolve(l *hal.Launch, d *rt.Demands, dev *hal.Info) (threads int, err error) {
	switch {
	case c.kind == 0:
		return 0, invalid("the configuration has no size; make it with launch.For or launch.Grid")
	case c.badRank:
		return 0, invalid("a grid or block has more than three dimensions; fold the others into x")
	}
	if threads, err = c.resolveBlock(l, d, dev); err != nil {
		return 0, err
	}
	if err := c.resolveShared(l, d, dev); err != nil {
		return 0, err
	}
	if err := c.resolveGrid(l, d, dev, threads); err != nil {
		return 0, err
	}
	for _, n := range &l.Grid {
		threads = min(threads, ir.NarrowLimit) * min(n, ir.NarrowLimit)
	}
	return threads, nil
}

// resolveBlock returns the number of threads in a block.
func (c *Config) resolveBlock(l *hal.Launch, d *rt.Demands, dev *hal.Info) (int, error) {
	switch declared := d.Block[0] != 0; {
	case declared && c.hasBlock && c.block != d.Block:
		return 0, invalid("the block is %v, but the kernel declares %v; leave the block out", c.block, d.Block)
	case declared:
		l.Block = d.Block
	case c.hasBlock:
		l.Block = c.block
	default:
		l.Block = [3]int{min(defaultBlock, dev.MaxThreads, dev.MaxBlock[0]), 1, 1}
	}
	threads := 1
	for axis, n := range &l.Block {
		switch {
		case n < 1:
			return 0, invalid("the block is %v; give it at least one thread each way", l.Block)
		case n > dev.MaxBlock[axis]:
			return 0, beyond("the block is %v, but the device allows %v; use smaller blocks", l.Block, dev.MaxBlock)
		}
		threads *= n
	}
	switch {
	case threads > dev.MaxThreads:
		return 0, beyond("the block %v has %d threads, but the device allows %d; use smaller blocks", l.Block, threads, dev.MaxThreads)
	case d.Subgroups && uint32(threads)%uint32(dev.SubgroupSize) != 0:
		return 0, invalid("the block has %d threads, but the kernel uses subgroups; make it a multiple of %d", threads, dev.SubgroupSize)
	}
	return threads, nil
}

func (c *Config) resolveShared(l *hal.Launch, d *rt.Demands, dev *hal.Info) error {
	switch {
	case c.shared < 0:
		return invalid("the shared memory is %d bytes; it must not be negative", c.shared)
	case c.shared > 0 && !d.DynamicShared:
		return invalid("%d bytes of shared memory were given, but the kernel has no dynamic shared array; leave them out", c.shared)
	case c.shared > dev.MaxShared-d.FixedShared:
		return tooMuchShared(d.FixedShared, c.shared, dev.MaxShared)
	}
	l.Shared = c.shared
	return nil
}

func tooMuchShared(fixed, dynamic, limit int) error {
	return beyond("a block needs %d fixed and %d dynamic bytes of shared memory, but the device has %d; use smaller tiles",
		fixed, dynamic, limit)
}

func (c *Config) resolveGrid(l *hal.Launch, d *rt.Demands, dev *hal.Info, blockThreads int) error {
	l.Grid = c.grid
	x, y, z := c.grid[0], c.grid[1], c.grid[2]
	switch {
	case x|y|z < 0:
		return invalid("the size of the launch is %v; it must not be negative", c.grid)
	case x == 0 || y == 0 || z == 0:
		return nil
	case c.kind == byThreads:
		cluster := max(d.Cluster, 1)
		groups := (x-1)/(blockThreads*cluster) + 1
		// An overflow here is far past any limit, and negative.
		if l.Grid[0] = groups * cluster; uint(l.Grid[0]) > uint(dev.MaxGrid[0]) {
			return beyond("%d threads need more blocks of %d than the device's %d; ask for fewer, and cover the rest with a grid-stride loop",
				x, blockThreads, dev.MaxGrid[0])
		}
	case x > dev.MaxGrid[0] || y > dev.MaxGrid[1] || z > dev.MaxGrid[2]:
		return beyond("the grid is %v, but the device allows %v; move the large dimension to x, or loop in the kernel", c.grid, dev.MaxGrid)
	case d.Cluster > 1 && x%d.Cluster != 0:
		return invalid("the grid has %d blocks along x, but the kernel's clusters have %d; round it up to a multiple", x, d.Cluster)
	}
	return nil
}

func invalid(format string, args ...any) error { return rt.Errorf(driver.ErrInvalid, format, args...) }
func beyond(format string, args ...any) error  { return rt.Errorf(driver.ErrLimit, format, args...) }
