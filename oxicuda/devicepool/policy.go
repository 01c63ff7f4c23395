package devicepool

import "github.com/oxicuda-go/oxicuda/memory"

// Policy chooses among the devices that have a lease to give. Those that tie take turns.
type Policy int

// The policies.
const (
	RoundRobin     Policy = iota // each in turn
	LeastLoaded                  // the one with the fewest leases out
	MostFreeMemory               // the one that can allocate the most, its cache included
	Weighted                     // each as often as its weight says, evenly spread
)

// choose returns the index of the member that gets the next lease, or -1 if none can.
func (p *Pool) choose() int {
	best, top, weights := -1, 0.0, 0.0
	for turn := range p.members {
		i := (p.next + turn) % len(p.members)
		m := p.members[i]
		if m.leases == p.limit || m.gpu.Err() != nil {
			continue
		}
		var score float64
		switch p.policy {
		case LeastLoaded:
			score = -float64(m.leases)
		case MostFreeMemory:
			score = float64(m.free())
		case Weighted:
			// Each candidate earns its weight, and the winner pays for all.
			m.credit += m.weight
			score, weights = m.credit, weights+m.weight
		}
		if best < 0 || score > top {
			best, top = i, score
		}
	}
	if best >= 0 {
		p.members[best].credit -= weights
		p.next = best + 1
	}
	return best
}

// free returns the bytes that m can allocate. Only CUDA and ROCm count other users of the device.
func (m *member) free() int64 {
	stats, err := memory.ReadPoolStats(m.gpu)
	if err != nil {
		return 0
	}
	if free, _, err := m.gpu.MemoryInfo(); err == nil {
		return free + int64(stats.Cached)
	}
	return m.gpu.Device().Memory - int64(stats.InUse)
}
