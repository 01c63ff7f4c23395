package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// addInBlocks checks a run of haltest.Add over n words.
func addInBlocks(r *haltest.Rig, p hal.Program, n, block int) error {
	r.T.Helper()
	sum := r.Alloc(4 * n)
	l := haltest.AddLaunch(sum, r.From(haltest.Count(0, n)), r.From(make([]uint32, n)), 7)
	l.Grid[0], l.Block[0] = n/block, block
	err := r.Queue.Launch(p, l)
	if got := r.Words(sum); err == nil {
		assert.Equal(r.T, haltest.Count(7, n), got)
	}
	return err
}

func add(r *haltest.Rig, n int) {
	r.T.Helper()
	r.Must(addInBlocks(r, r.Compile(haltest.Add()), n, 32))
}

func TestLongGridsAreSplit(t *testing.T) {
	r := open(t)
	r.Device.(*device).maxSide = 100
	add(r, 32*10)
}

func TestLargestBlock(t *testing.T) {
	r := open(t)
	r.Must(addInBlocks(r, r.Compile(haltest.Add()), 2*maxThreads, maxThreads))
}

func TestLargerBlocksGetAPipelineEach(t *testing.T) {
	lib, r := useStandIn(t), open(t)
	lib.Set(t, "pipelines", 0)
	lib.Set(t, "most_threads", 768)
	p := r.Compile(haltest.Add())
	for _, c := range []struct{ block, pipelines int }{{384, 1}, {385, 2}, {416, 2}, {768, 3}, {500, 3}, {32, 3}} {
		r.Must(addInBlocks(r, p, 2*c.block, c.block))
		assert.Equal(t, c.pipelines, lib.Get("pipelines"), "%+v", c)
	}
	for range 2 {
		err := addInBlocks(r, p, 1024, 1024)
		require.ErrorIs(t, err, hal.ErrLimit)
		require.ErrorContains(t, err, "768 threads, not 1024")
	}
	assert.Equal(t, 4, lib.Get("pipelines"), "a refusal is remembered")
}

func TestFixedBlockOfPartSimdgroups(t *testing.T) {
	r, k := open(t), haltest.Add()
	k.Block = [3]int{1000, 1, 1}
	r.Must(addInBlocks(r, r.Compile(k), 2000, 1000))
}

func TestTooMuchSharedMemory(t *testing.T) {
	r := open(t)
	x := r.Alloc(128)
	l := haltest.AddLaunch(x, x, x, 0)
	l.Shared = r.Device.Info().MaxShared + 1
	require.ErrorIs(t, r.Queue.Launch(r.Compile(haltest.Add()), l), hal.ErrLimit)
}

func TestCompilerErrorsAreQuoted(t *testing.T) {
	lib, r := useStandIn(t), open(t)
	lib.Set(t, "refuse_source", 1)
	k := haltest.Add()
	ir.Analyze(k)
	_, err := r.Device.Compile(k, ir.Variant{})
	require.ErrorIs(t, err, hal.ErrCompile)
	assert.ErrorContains(t, err, `kernel "add" (error 3): program_source:1:1: error`)
}

func TestLaunchingAllocatesNothing(t *testing.T) {
	r := open(t)
	x := r.From(make([]uint32, 32))
	p, l := r.Compile(haltest.Add()), haltest.AddLaunch(x, x, x, 0)
	launch := func() {
		if err := r.Queue.Launch(p, l); err != nil {
			t.Fatal(err)
		}
	}
	assert.Zero(t, testing.AllocsPerRun(10000, launch))
	r.Finish()
}
