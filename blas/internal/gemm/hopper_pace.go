package gemm

import (
	"math"

	"github.com/oxicuda-go/oxicuda/launch/kit"
)

// pace is fitted to BenchmarkModel on an H200. A step moves one line of 128 bytes
// for each row and column of the tile, and its costs are in cycles for each line.
func (hopper) pace(p problem, c Config) pace {
	const (
		multiplies, leastStep = 2140, 257  // 16-bit ones a cycle; and a step's latency
		fromShared, received  = 1.14, 1.51 // for the tensor cores to read a line, and for one to arrive
		power, powerCols      = 0.0205, 32 // what a busy device's lower clock adds for each sum; reading A costs as much as so many columns
		ragged                = 1.8        // for a line that K ends within, whose rest TMA fills with zeros
	)
	stackRows, stackCols := c.stack()
	shareA, shareB := float64(stackCols/c.TileN), float64(stackRows/c.TileM)
	down, across := kit.CeilDiv(p.m, stackRows), kit.CeilDiv(p.n, stackCols)
	tall, wide := float64(min(c.TileM, p.m)), float64(min(c.TileN, p.n))                 // the lines of the busiest block
	rows, cols := float64(p.m)/float64(down)/shareB, float64(p.n)/float64(across)/shareA // and of the average one
	issueA, fetchA := p.a.lineCost()
	issueB, fetchB := p.b.lineCost()

	issue := tall/shareA*issueA + wide/shareB*issueB + (tall+wide)*received
	multiply := max(float64(c.TileK*c.TileM*c.TileN)/multiplies, float64(c.TileM/warpgroupRows*(warpgroupRows+c.TileN))*fromShared, leastStep)
	x := pace{depth: c.depth(p.factor(Hopper)), cycles: overlapped(multiply, issue)}
	steps := float64(kit.CeilDiv(p.k, x.depth))
	blocks := float64(down*across*c.Cluster*p.results()) / float64(p.device.Processors)
	x.loads = max(rows/shareA*fetchA+cols/shareB*fetchB+rows*(cols+powerCols)*power, p.memoryCycles()/(blocks*steps))
	if x.store, x.last = p.storeCycles(c, tall*wide, steps*x.cycles); p.k%x.depth != 0 {
		x.store += (tall/shareA + wide/shareB) * ragged
	}
	return x
}

// memoryCycles returns the time to read A and B, or zero if L2 is likely to hold them.
func (p problem) memoryCycles() float64 {
	const cached, bytesPerCycle = 30e6, 1600 // on an H100
	bytes := float64(p.k) * (float64(p.a.items*p.A.Size())*float64(p.m) + float64(p.b.items*p.B.Size())*float64(p.n))
	if bytes < cached {
		return 0
	}
	return bytes / bytesPerCycle
}

// storeCycles returns what finishing so many elements adds to each tile, whose main loop takes so long, and to the last.
func (p problem) storeCycles(c Config, elements, loop float64) (each, last float64) {
	const (
		together, inTurns, leaving = 0.048, 0.025, 0.053 // for a 16-bit element
		toil, hiddenToil           = 0.09, 0.015         // more, if finishing it is laborious
		stray                      = 1.16                // the factor for rows that straddle sectors
	)
	if p.n*p.C.Size()%32 != 0 {
		elements *= stray
	}
	width := float64(max(p.C.Size(), 2)) / 2
	each, hidden, last := together*width*elements, inTurns*width*elements, leaving*width*elements
	if p.laborious() {
		each, hidden = each+toil*elements, hidden+hiddenToil*elements
	}
	if !c.turns() {
		return each, last
	}
	if p.laborious() { // nothing hides the last tile's
		last += toil * elements
	}
	return max(hidden, each-loop/2), last // a warpgroup has two tiles' time for a loop and a finish
}

// lineCost returns the cycles that TMA takes to ask for one of an operand's lines, and
// those that L2 takes to give it when the device is busy. Both grow if it straddles L2's own.
func (x operand) lineCost() (issue, fetch float64) {
	switch {
	case !x.aligned || x.boundary >= cacheLine: // a copy is padded
		return 0, 0.35
	case x.boundary >= 32:
		return 0.04, 0.69
	}
	return 0.52, 1.51
}

// overlapped returns the time of two things that go on together, though never wholly.
func overlapped(a, b float64) float64 { return math.Sqrt(math.Hypot(a*a, b*b)) }
