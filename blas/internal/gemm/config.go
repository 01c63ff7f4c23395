package gemm

import (
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/autotune"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Family names one of the kernels.
type Family string

// The families.
const (
	Portable    Family = "portable"
	Cooperative Family = "coop"
	Ampere      Family = "mma"
	Hopper      Family = "wgmma"
	Single      Family = "fma"
	Tiny        Family = "tiny"
)

// families are in order of preference: the first that fits a problem is used.
var families = []family{tiny{Tiny, 64}, doublePiped, doubleCopied, hopper{}, warps{Ampere}, warps{Cooperative}, single{Single, 16, 4}, portable{}}

// family is one kind of main loop.
type family interface {
	traits() traits
	// fits reports whether a configuration can run the problem on its device.
	fits(p problem, c Config) bool
	pace(p problem, c Config) pace
	// define builds the kernel, whose parameters are a [frame]'s, A, B, their
	// strides, and a [result]'s.
	define(k *ptx.Builder, v variant)
	launch(o order) error
}

type traits struct {
	name           Family
	defaults       []Config // its tiles, largest first, with the parameters that suit each best
	wantsAlignment bool     // it takes any operands, and has variants for aligned ones
}

// pace estimates one step of a main loop.
type pace struct {
	depth  int     // how much of K it takes
	cycles float64 // of a multiprocessor that works on nothing else

	// Only the Hopper kernel's model has these.
	loads float64 // the cycles that its loads take when all the multiprocessors share L2
	store float64 // to finish a tile
	last  float64 // more, for the last tile
}

func familyOf(c Config) family {
	for _, f := range families {
		if f.traits().name == c.Family {
			return f
		}
	}
	return empty{}
}

// Config is a kernel and its tunable parameters. It is stored by the tuner.
type Config struct {
	Family       Family
	TileM, TileN int   // the part of C that a block computes at once
	TileK        int   // how much of K it takes in one step; see each family for wider and narrower types
	Stages       int   // steps of A and B in shared memory; zero for Portable
	Cluster      int   // blocks that share each tile of B, or of A if they lie [Across]
	Band         int   // rows of tiles that are walked together
	Style        Style `json:",omitzero"`
}

// Style is a set of departures from the Hopper kernel's usual form.
type Style int

// The styles.
const (
	// Across puts a cluster's tiles side by side, so that they share A. Bands are then of columns.
	Across Style = 1 << iota
	// Turns gives two warpgroups a tile each. One finishes its own while the other has the tensor cores.
	Turns
)

func (c Config) across() bool { return c.Style&Across != 0 }
func (c Config) turns() bool  { return c.Style&Turns != 0 }

// String describes the configuration in tuning reports.
func (c Config) String() string {
	if c.Stages == 0 {
		return fmt.Sprintf("%s %d×%d", c.Family, c.TileM, c.TileN)
	}
	style := [...]string{"", ", across", ", in turns", ", across, in turns"}[c.Style&(Across|Turns)]
	return fmt.Sprintf("%s %d×%d×%d, %d stages, cluster %d, band %d%s", c.Family, c.TileM, c.TileN, c.TileK, c.Stages, c.Cluster, c.Band, style)
}

// space is every configuration that tuning tries, and so all that a store may name.
var space = sync.OnceValue(func() []Config {
	var all []Config
	for _, f := range families {
		for _, c := range f.traits().defaults {
			if c.Family != Hopper || c.Style != 0 || c.TileM != 128 || c.TileN != 256 && c.TileN != 192 {
				all = append(all, c)
				continue
			}
			// Large tiles go with large matrices, where the order of the walk decides what stays in L2.
			all = append(all, autotune.Space(c, autotune.Vary(func(c *Config) *int { return &c.Band }, c.Band, c.Band/2, c.Band*2))...)
		}
	}
	return all
})

// stack returns the rows and columns of C that a cluster computes at once.
func (c Config) stack() (rows, cols int) {
	if c.across() {
		return c.TileM, c.TileN * c.Cluster
	}
	return c.TileM * c.Cluster, c.TileN
}

func (c Config) stackRows() int {
	rows, _ := c.stack()
	return rows
}

func (c Config) places(m, n, items int, grouped bool) int {
	rows, cols := c.stack()
	if grouped {
		return c.groupStacks(m, items) * kit.CeilDiv(n, cols)
	}
	return items * kit.CeilDiv(m, rows) * kit.CeilDiv(n, cols)
}

// Candidates lists the configurations that can run a real product on a device, the default first.
func (p Product) Candidates(gpu *driver.Context) []Config {
	problem := p.normal().problem(gpu)
	list := []Config{problem.choose()}
	for _, c := range space() {
		if familyOf(c).fits(problem, c) && !slices.Contains(list, c) {
			list = append(list, c)
		}
	}
	return list
}
