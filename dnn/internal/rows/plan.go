// Package rows is the engine of the operations that summarise each row of a tensor and
// then rewrite it: softmax, layer norm, cross-entropy and their gradients.
//
// A team of threads takes a row. If the row fits in their registers it is read once.
// A longer one is read again for each pass, from the L2 cache if it is still there.
package rows

import (
	"fmt"
	"math/bits"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Plan is how a kernel shares out its rows. It serves a whole class of lengths.
type Plan struct {
	Threads   int  // in a block
	Team      int  // threads for each row, a power of two. More than a block's make a cluster
	Items     int  // elements that a thread has at once, a multiple of the grain
	Vector    int  // elements in one access
	Registers int  // the most for a thread, or 0
	Long      bool // rows do not fit, and each pass is a loop
	Across    bool // a row's elements are apart, and neighbouring threads take neighbouring rows
	Shuffles  bool // the device has warps
}

const (
	grain       = 8 // of a held row, only a thread's last so many items can be past the end
	warp        = 32
	mostCluster = 8
)

// Tuning is the constants that plans are made from.
type Tuning struct {
	Items     int // the most that a thread holds
	Registers int // for each operand that it holds
	Threads   int // in a block of several teams
	Block     int // the largest team that is one block
	Member    int // threads in each block of a cluster, if that is enough
	Cluster   int // the most blocks in a team
}

// Tuned is a variable for the sake of the sweep.
var Tuned = Tuning{Items: 32, Registers: 64, Threads: 128, Block: 512, Member: 256, Cluster: mostCluster}

// Short returns a job for small work on so many rows of any length n. A share has one item.
func Short(s *driver.Stream, rows, n int) Job {
	plan := Plan{Threads: 128, Team: warp, Items: 1, Vector: 1, Long: true, Shuffles: hasWarps(s.Context().Device())}
	return Job{Plan: plan, Rows: rows, Len: n}
}

func hasWarps(d driver.Device) bool { return d.Features.Has(ptx.FeatureSubgroups | ptx.FeatureWarp32) }

// along returns the plan for contiguous rows of n elements, of which a thread holds so many operands.
func (t Tuning) along(d driver.Device, n, vector, held int) Plan {
	p := Plan{Vector: vector, Shuffles: hasWarps(d), Registers: min(t.Registers*held, 255)}
	block, cluster := min(t.Block, 512), 1
	if !p.Shuffles || !d.Features.Has(ptx.FeatureInlinePTX) {
		block, p.Registers = 256, 0
	}
	if d.Features.Has(ptx.FeatureClusters) {
		cluster = t.Cluster
	} else {
		p.Registers = min(p.Registers*5/4, 255) // for older GPUs, the assembler needs a few more
	}
	// Enough threads to use whole sectors of memory come first, and then enough items to hide its latency.
	least := 4
	if vector == 1 {
		least = warp
	}
	p.Team = max(CeilPower(kit.CeilDiv(n, t.Items)), min(CeilPower(kit.CeilDiv(n, grain)), least))
	p.Items = kit.CeilDiv(n, p.Team*grain) * grain
	switch {
	case p.Team <= block:
		p.Threads = max(p.Team, t.Threads)
	case p.Team <= block*cluster:
		p.Threads = max(t.Member, p.Team/cluster)
	default:
		// A cluster for each row leaves few rows in progress, so that they stay in the cache.
		p.Long, p.Items, p.Threads = true, 2*grain, max(t.Member, block/cluster)
		p.Team = p.Threads * cluster
	}
	return p
}

// across returns the plan for so many rows of n elements that lie apart.
func across(n, rows int) Plan {
	const threads, most = 256, 2 * grain
	p := Plan{Threads: threads, Vector: 1, Across: true, Team: CeilPower(kit.CeilDiv(n, most))}
	if widest := threads / min(CeilPower(rows), warp/2); p.Team > widest {
		p.Long, p.Team, p.Items = true, widest, grain
	} else {
		p.Items = kit.CeilDiv(n, p.Team*grain) * grain
	}
	return p
}

// CeilPower returns the least power of two that is not below a positive n.
func CeilPower(n int) int { return 1 << bits.Len(uint(n-1)) }

func (p Plan) cluster() int { return max(p.Team/p.Threads, 1) }

// teams returns the number of rows that a block works on.
func (p Plan) teams() int { return max(p.Threads/p.Team, 1) }

// Grid returns the launch for so many rows. It has two dimensions in place of a
// loop, out of which the compiler would hoist more than the registers hold.
func (p Plan) Grid(s *driver.Stream, rows int) launch.Config {
	groups := kit.CeilDiv(rows, p.teams())
	tall := max(kit.CeilDiv(groups, s.Context().Device().MaxGrid[0]/p.cluster()), 1)
	return launch.Grid(kit.CeilDiv(groups, tall)*p.cluster(), tall)
}

// String is the plan's part of a kernel's name.
func (p Plan) String() string {
	return fmt.Sprintf("%dx%d_v%d", p.Team, p.Items, p.Vector) + Tag(p.Long, "long") + Tag(p.Across, "across") + Tag(!p.Shuffles, "portable")
}

// Tag returns the part of a kernel's name that says it has an option.
func Tag(has bool, option string) string {
	if has {
		return "_" + option
	}
	return ""
}
