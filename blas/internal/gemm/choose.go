package gemm

import (
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
)

// problem is what the choice of a kernel depends on.
type problem struct {
	form
	engine  engine
	m, n, k int
	copied  int // elements of scratch that tensor cores need, for operands that are not aligned
	longest int // of the sizes and strides
}

const (
	// maxTMA keeps every coordinate of a tile, even past the edge, within TMA's 32 bits.
	maxTMA = math.MaxInt32 - 1024
	// minCopyWork is the number of multiplications below which one portable launch
	// beats copying operands into alignment for the tensor cores.
	minCopyWork = 1 << 18
)

// fits reports whether a configuration can run the problem on a device.
func (p problem) fits(d *driver.Device, c Config) bool {
	switch {
	case c.Family == Portable:
		return !p.double() || c.TileM <= 64 // a larger tile of float64 would spill
	case !p.tensorCores() || !d.Features.Has(c.needs()) || c.sharedBytes(p.engine) > d.MaxShared:
		return false
	case p.copied > p.maxScratch(): // lines so short that padding would dwarf them
		return false
	}
	if c.Family == Cooperative {
		return p.engine.suits(d, c)
	}
	return c.Family != Hopper || p.longest <= maxTMA
}

// maxScratch is twice the elements of the three matrices.
func (p problem) maxScratch() int { return 2 * (p.m*p.k + p.k*p.n + p.m*p.n) }

// allows reports whether a stored configuration is one of ours, and fits.
func (p problem) allows(d *driver.Device, c Config) bool {
	return slices.Contains(space(), c) && p.fits(d, c)
}

// choose returns the default of the best family that fits, by estimated time.
func (p problem) choose(d *driver.Device) Config {
	tiny := p.copied > 0 && float64(p.m)*float64(p.n)*float64(p.k) < minCopyWork
	var best Config
	least := math.Inf(1)
	for _, c := range defaults {
		if best.Family != "" && c.Family != best.Family {
			break
		}
		if tiny && c.Family != Portable || !p.fits(d, c) {
			continue
		}
		if cycles := p.cycles(d, c); cycles < least {
			best, least = c, cycles
		}
	}
	return best
}

// cycles estimates the time of the busiest multiprocessor. Large tiles load
// fewer bytes for each multiplication, and small ones leave fewer
// multiprocessors idle.
func (p problem) cycles(d *driver.Device, c Config) float64 {
	const clusterCycles = 1000 // to start and end one
	r, store := c.rounds(d, p.m, p.n), float64(c.TileM*c.TileN)/20
	tile := float64(ceilDiv(p.k, c.TileK))*c.stepCycles() + store
	total := float64(r.full)*tile + float64(c.Cluster-1)*clusterCycles
	switch {
	case r.last == 0:
		return total
	case c.Family == Hopper:
		_, last := p.split(d, c)
		return total + last + store
	}
	return total + tile
}

// stepCycles estimates one step, as the slower of multiplying and loading.
func (c Config) stepCycles() float64 {
	// For each multiprocessor and cycle: multiplications, and 16-bit elements from L2.
	multiplies, elements := 2048.0, 20.0
	switch c.Family {
	case Ampere, Cooperative:
		multiplies = 1024
	case Portable:
		multiplies, elements = 96, 2 // shared memory's bandwidth is the limit here
	default:
	}
	return float64(c.TileK) * max(float64(c.TileM*c.TileN)/multiplies, float64(c.TileM+c.TileN/c.Cluster)/elements)
}
