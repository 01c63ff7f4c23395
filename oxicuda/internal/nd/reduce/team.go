package reduce

import (
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/kernel"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const (
	logThreads = 8
	threads    = 1 << logThreads
	// busy is how many blocks keep the largest GPU's memory at work. It is the same on
	// every device, so that the order of a sum is too.
	busy = 1024
)

// teams is how a block's threads are shared out. A team works on one result, and its members are lanes.
type teams struct {
	logLanes int
	columns  bool // neighbouring threads are in different teams
}

// newTeams shares out so many results of so many rounds of work each. In columns, at least 1<<logWidth teams lie abreast.
func newTeams(results, rounds int, columns bool, logWidth int) teams {
	t, least := teams{logThreads, columns}, 5
	if columns {
		t.logLanes, least = logThreads-min(kernel.Log2(results), logWidth), 0
	}
	t.logLanes = min(t.logLanes, kernel.Log2(rounds))
	for t.logLanes > least && results >= 2*busy*threads>>t.logLanes {
		t.logLanes--
	}
	return t
}

func (t teams) lanes() int            { return 1 << t.logLanes }
func (t teams) tiles(results int) int { return kernel.Cover(results, threads>>t.logLanes) }

// parts returns how many blocks share each result. A few rounds take less time than another launch.
func (t teams) parts(results, rounds int) int {
	if rounds = kernel.Cover(rounds, t.lanes()); rounds <= 4 {
		return 1
	}
	return max(min(busy/t.tiles(results), rounds/2), 1)
}

// pass adds the arguments for [newMember].
func (t teams) pass(c kernel.Call, results, parts int) {
	laneShift, teamShift := 0, t.logLanes
	if t.columns {
		laneShift, teamShift = logThreads-t.logLanes, 0
	}
	c.AddInts(t.logLanes, laneShift, teamShift, t.tiles(results)*parts)
	kit.AddDivisors(c.Args, t.tiles(results))
}

// member is a thread's place in its team.
type member struct {
	k                     *ptx.Builder
	thread, lane, team    ptx.Int
	logLanes, lanes, next ptx.Int // the next lane is that many threads on
	teams, blocks         ptx.Int
	tiles                 kit.Divisor
}

func newMember(k *ptx.Builder) member {
	k.SetBlock(threads)
	m := member{k: k, thread: k.ThreadIdx().X, logLanes: kernel.Int(k)}
	laneShift, teamShift := kernel.Int(k), kernel.Int(k)
	m.blocks, m.tiles = kernel.Int(k), kit.NewDivisor(k)
	m.lanes, m.teams, m.next = k.Int(1).Shl(m.logLanes), k.Int(threads).Shr(m.logLanes), k.Int(1).Shl(laneShift)
	m.lane, m.team = m.thread.Shr(laneShift).And(m.lanes.SubC(1)), m.thread.Shr(teamShift).And(m.teams.SubC(1))
	return m
}

// work is a device loop over the parts of results that fall to this team. The whole block
// goes round together, so a team past the last result is given that again, and is not live.
func (m member) work(results ptx.Int, do func(result, part ptx.Int, live ptx.Bool)) {
	for block := range kit.Blocks(m.k, m.blocks) {
		part, tile := m.tiles.Split(block)
		result := tile.Mul(m.teams).Add(m.team)
		do(result.Min(results.SubC(1)), part, result.Lt(results))
	}
}
