package planner

import (
	"cmp"
	"slices"

	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const (
	maxCluster   = 8
	clusterNeeds = ptx.FeatureClusters | ptx.FeatureMBarriers | ptx.FeatureSend | ptx.FeatureTMA // the last for FenceAsync

	// Values of Tiling.Ahead. A longer lead overflows the cache, and the sooner the faster a kernel is.
	shortLead, longLead = 2 << 20, 4 << 20
)

// Clusters is [Problem.Tilings] for clusters of blocks.
func (p Problem) Clusters(n int, order chip.Order) []Rated {
	var list []Rated
	for blocks := 2; blocks <= maxCluster; blocks *= 2 {
		list = append(list, p.tilings(n, order, blocks)...)
	}
	return ranked(list)
}

// canShare reports whether the device and the radices suit a tiling's cluster, if it has one.
func (p Problem) canShare(t Tiling) bool {
	if t.Blocks <= 1 {
		return true
	}
	tile := p.Tile(t)
	run, _ := tile.Runs(t.Radices)
	return p.Device.Features&clusterNeeds == clusterNeeds && t.Blocks <= maxCluster && run > 0 &&
		t.Lines*t.Length()/t.Blocks*p.Precision.ComplexSize() <= tile.MaxShared &&
		!p.staged(t.Length(), max(t.Radices[0], t.Radices[len(t.Radices)-1]))
}

// reversible reports whether a cluster's transform ends where one with the radices reversed
// starts, and the other way round, as a convolution needs.
func (p Problem) reversible(t Tiling) bool {
	back := slices.Clone(t.Radices)
	slices.Reverse(back)
	first, last := p.Tile(t).Runs(t.Radices)
	backFirst, backLast := p.Tile(t).Runs(back)
	return first == backLast && last == backFirst
}

// chirpCluster returns the best cluster for a convolution of at least n points, if there is one.
func (p Problem) chirpCluster(n int, order chip.Order) []Tiling {
	var list []Rated
	for _, m := range paddedLengths(n) {
		for _, r := range p.Clusters(m, order) {
			if p.reversible(r.Tiling) {
				list = append(list, Rated{r.Tiling, r.Cost * float64(m)})
			}
		}
	}
	if len(list) == 0 {
		return nil
	}
	return []Tiling{ranked(list)[0].Tiling}
}

// Widen returns the route with clusters, where they save a pass or make its runs in memory
// longer, and with prefetching. The result is for [Problem.AddAxis] alone.
func (p Problem) Widen(r Route, order chip.Order) Route {
	if r.Method == Bluestein && len(r.Tilings) > 1 {
		if tilings := p.chirpCluster(product(r.Lengths()), order); tilings != nil {
			return Route{Bluestein, tilings}
		}
	}
	if r.Method == Bluestein {
		return r
	}
	if len(r.Tilings) > 1 {
		if list := p.Clusters(product(r.Lengths()), order); len(list) > 0 {
			return Route{Direct, []Tiling{p.prefetching(list[0].Tiling, order)}}
		}
		order = chip.Across
	}
	r.Tilings = slices.Clone(r.Tilings)
	for i, t := range r.Tilings {
		if r.Method == Direct {
			t = p.longerRuns(t, order)
		}
		r.Tilings[i] = p.prefetching(t, order)
	}
	return r
}

// longerRuns returns a tiling that suits memory better, for a pass that does little else.
func (p Problem) longerRuns(t Tiling, order chip.Order) Tiling {
	const affordable = 1.25 // times the instructions
	n, size := t.Length(), p.Precision.ComplexSize()
	var list []Rated
	switch whole := func(t Tiling) bool { return n/slices.Max(t.Radices)*size >= 2*lineBytes }; {
	case order == chip.Across && t.Lines*size < runBytes:
		list = p.Clusters(n, order)
	case order == chip.Along && !whole(t):
		list = slices.DeleteFunc(p.Tilings(n, order), func(r Rated) bool { return !whole(r.Tiling) || len(r.Radices) > 3 })
	}
	if given, _ := p.rate(t, order); len(list) > 0 && list[0].Cost < affordable*given.Cost {
		return list[0].Tiling
	}
	return t
}

// prefetching returns the tiling with the lead that suits it.
func (p Problem) prefetching(t Tiling, order chip.Order) Tiling {
	switch {
	case p.Device.Features&ptx.FeatureInlinePTX == 0: // only PTX can prefetch
		return t
	case t.Blocks > 1 || t.Resident == 1:
		return t.leading(longLead)
	case order == chip.Along && t.Length()*p.Precision.ComplexSize() >= 8*lineBytes,
		order == chip.Across && t.Lines*p.Precision.ComplexSize() < lineBytes:
		return t.leading(shortLead)
	}
	return t
}

func (t Tiling) leading(bytes int) Tiling {
	t.Ahead = bytes
	return t
}

func ranked(list []Rated) []Rated {
	slices.SortStableFunc(list, func(a, b Rated) int { return cmp.Compare(a.Cost, b.Cost) })
	return list
}
