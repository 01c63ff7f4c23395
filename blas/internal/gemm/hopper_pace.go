package gemm

import (
	"math"

	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// pace is fitted to BenchmarkModel on an H100. A step moves one line of 128 bytes
// for each row and column of the tile, and its costs are in cycles for each line.
func (hopper) pace(p problem, c Config) pace {
	const (
		multiplies, leastStep = 2360, 190 // 16-bit ones a cycle; and a step's latency
		fromShared, fromL2    = 1.6, 2.1
		zeros, multicast      = 3.5, 1.45 // TMA is slower to fill a line past the edge than to load one
		stores, strayStore    = 13, 1.55  // elements a cycle; and the factor for rows that straddle sectors
	)
	down, across := kit.CeilDiv(p.m, c.stackRows())*c.Cluster, kit.CeilDiv(p.n, c.TileN)
	tall, wide := float64(c.TileM), float64(c.TileN/c.Cluster) // the lines that a block asks for
	rows, cols := float64(p.m)/float64(down), float64(p.n)/float64(across*c.Cluster)
	issueA, shareA := p.a.lineCost()
	issueB, shareB := p.b.lineCost()

	// In a single round the block at the edge sets the pace, and in many, the average one.
	past := tall + wide - rows - cols
	worst := max(past, min(float64(down*c.TileM-p.m), tall), min(float64(across*c.TileN-p.n), wide))
	past += (worst - past) / float64(kit.CeilDiv(down*across*p.results(), p.device.Processors))
	issue := tall*issueA + wide*issueB + past*(zeros-(issueA+issueB)/2) + float64((c.Cluster-1)*c.TileN)*multicast
	multiply := max(float64(c.TileK*c.TileM*c.TileN)/multiplies, float64(c.consumers()*(warpgroupRows+c.TileN))*fromShared, leastStep)

	store := float64(c.TileM*c.TileN) / stores
	if p.n*p.C.Size()%32 != 0 {
		store *= strayStore
	}
	return pace{depth: c.depth(p.factor(Hopper)), cycles: overlapped(multiply, issue), loads: (rows*shareA + cols*shareB) * fromL2, store: store}
}

// lineCost returns the cycles that TMA takes for one of an operand's lines, and how
// much more of L2's time it takes for not starting where L2's own do.
func (x operand) lineCost() (issue, share float64) {
	switch {
	case !x.aligned || x.boundary >= cacheLine: // a copy is padded
		return 0.5, 1
	case x.boundary >= 32:
		return 1.2, 1.5
	}
	return 2.45, 2.15
}

// overlapped returns the time of two things that go on together, though never wholly.
func overlapped(a, b float64) float64 { return math.Sqrt(math.Hypot(a*a, b*b)) }
