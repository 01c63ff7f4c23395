package autotune_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/autotune"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

const lookupVariable = "OXICUDA_TEST_LOOKUP"

// TestMain keeps the tests out of the user's store, or plays a later process.
func TestMain(m *testing.M) {
	if name := os.Getenv(lookupVariable); name != "" {
		gpu := must(driver.Open(os.Args[1]))
		fmt.Print(autotune.NewOp[key, config](name, 1).Lookup(gpu, key{1}))
		return
	}
	dir := must(os.MkdirTemp("", "autotune"))
	defer os.RemoveAll(dir)
	if err := os.Setenv("OXICUDA_TUNING_DIR", dir); err != nil {
		panic(err)
	}
	m.Run()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type key struct{ Bucket int }

type config struct{ Way string }

func ways(names ...string) (all []config) {
	for _, name := range names {
		all = append(all, config{name})
	}
	return all
}

var opCount atomic.Int64

// newName returns a name that has no choices yet, even under -count.
func newName() string { return fmt.Sprint("test.op", opCount.Add(1)) }

var addOne = ptx.Define("add_one", func(k *ptx.Builder, one ptx.Val[float32], y ptx.InOut[float32]) {
	for i := range k.GridStride(y.Len()) {
		y.Set(i, y.At(i).Add(one))
	}
})

func expect(s *driver.Stream, b memory.Buffer[float32], want ...float32) error {
	got, err := b.ToHost(s)
	if err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("got %v, want %v", got, want)
	}
	return err
}

// increment is a trial that adds one to a clone of y, which holds 1, 2, 3.
func increment(s *driver.Stream, y memory.Buffer[float32]) func(*autotune.Sandbox) (autotune.Trial[config], error) {
	return func(box *autotune.Sandbox) (autotune.Trial[config], error) {
		y, err := autotune.Clone(box, y)
		run := func(c config) (err error) {
			switch c.Way {
			case "idle":
			case "refused":
				err = launch.Run(s, addOne, launch.For(3), 1)
			case "slow":
				for range 64 {
					err = errors.Join(err, launch.Run(s, addOne, launch.For(3), 1.0/64, y))
				}
			default:
				err = launch.Run(s, addOne, launch.For(3), 1, y)
			}
			return err
		}
		return autotune.Trial[config]{Run: run, Check: func() error { return expect(s, y, 2, 3, 4) }}, err
	}
}

func tune(ctx context.Context, op *autotune.Op[key, config], s *driver.Stream, k key, candidates []config, opts ...autotune.Option) (*autotune.Report, error) {
	y := must(memory.From(s, []float32{1, 2, 3}))
	defer y.Close()
	return op.Tune(ctx, s, k, candidates, increment(s, y), opts...)
}

func TestTheFastestCorrectCandidateWins(t *testing.T) {
	s := gputest.Stream(t)
	op := autotune.NewOp[key, config](newName(), 1)
	_, found := op.Lookup(s.Context(), key{1})
	require.False(t, found)

	y := must(memory.From(s, []float32{1, 2, 3}))
	report, err := op.Tune(t.Context(), s, key{1}, ways("idle", "slow", "refused", "plain"), increment(s, y), autotune.WithRounds(9))
	require.NoError(t, err)
	assert.NoError(t, report.SaveErr)
	assert.NoError(t, expect(s, y, 1, 2, 3), "the caller's data")
	assert.ErrorIs(t, report.Results[0].Err, autotune.ErrWrongResult)
	assert.NoError(t, report.Results[1].Err)
	assert.ErrorIs(t, report.Results[2].Err, driver.ErrInvalid)
	assert.NotErrorIs(t, report.Results[2].Err, autotune.ErrWrongResult)
	assert.Equal(t, 3, report.Best)
	assert.Regexp(t, `\{Bucket:1\}\n\* \{Way:plain\} +[\d.]+ µs\n  \{Way:slow\} .*\n  \{Way:idle\} +left out: wrong result`, report.String())

	chosen, found := op.Lookup(s.Context(), key{1})
	assert.True(t, found)
	assert.Equal(t, config{"plain"}, chosen)
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		op.Lookup(s.Context(), key{1})
		op.Lookup(s.Context(), key{2})
	}))
}

func TestOutputIsPoisonedForEachCandidate(t *testing.T) {
	s := gputest.Stream(t)
	const n = 5001
	prepared := 0
	report, err := autotune.NewOp[key, int](newName(), 1).Tune(t.Context(), s, key{}, []int{n, n - 1}, func(box *autotune.Sandbox) (autotune.Trial[int], error) {
		out, err := autotune.Output[float32](box, n)
		return autotune.Trial[int]{
			Prepare: func() error {
				prepared++
				assert.False(t, slices.ContainsFunc(must(out.ToHost(s)), func(x float32) bool { return !math.IsNaN(float64(x)) }))
				return nil
			},
			Run:   func(length int) error { return out.Slice(0, length).Clear(s) },
			Check: func() error { return expect(s, out, make([]float32, n)...) },
		}, err
	})
	require.NoError(t, err)
	assert.Equal(t, 2, prepared)
	assert.NoError(t, report.Results[0].Err)
	assert.ErrorIs(t, report.Results[1].Err, autotune.ErrWrongResult)
}

func TestWhoSeesAChoice(t *testing.T) {
	s := gputest.Stream(t)
	gpu, name := s.Context(), newName()
	_, err := tune(t.Context(), autotune.NewOp[key, config](name, 1), s, key{1}, ways("plain"))
	require.NoError(t, err)
	found := func(_ config, found bool) bool { return found }

	later := exec.CommandContext(t.Context(), must(os.Executable()), gpu.Device().Name)
	later.Env = append(os.Environ(), lookupVariable+"="+name)
	assert.Equal(t, "{plain} true", string(must(later.Output())), "a later process")

	other := must(driver.Open("emu:sm_75"))
	defer other.Close()
	assert.Equal(t, gpu.Device().Name == "emu:sm_75", found(autotune.NewOp[key, config](name, 1).Lookup(other, key{1})), "another device")
	assert.False(t, found(autotune.NewOp[key, config](name, 1).Lookup(gpu, key{2})), "another key")
	assert.False(t, found(autotune.NewOp[key, config](name, 2).Lookup(gpu, key{1})), "another version")
	_, ok := autotune.NewOp[key, struct{ Way, Added string }](name, 1).Lookup(gpu, key{1})
	assert.False(t, ok, "a configuration that has gained a field")
}

func TestAFailedSaveIsReportedAndTheChoiceHolds(t *testing.T) {
	s := gputest.Stream(t)
	op := autotune.NewOp[key, config](newName(), 1)
	op.Lookup(s.Context(), key{1})
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o666))
	t.Setenv("OXICUDA_TUNING_DIR", file)

	report, err := tune(t.Context(), op, s, key{1}, ways("plain"))
	require.NoError(t, err)
	assert.ErrorContains(t, report.SaveErr, "OXICUDA_TUNING_DIR")
	_, found := op.Lookup(s.Context(), key{1})
	assert.True(t, found)
}

func TestFailuresStoreNothing(t *testing.T) {
	s := gputest.Stream(t)
	op := autotune.NewOp[key, config](newName(), 1)

	report, err := tune(t.Context(), op, s, key{1}, ways("idle", "refused"))
	assert.ErrorIs(t, err, autotune.ErrNoCandidate)
	assert.ErrorContains(t, err, "got [1 2 3]")
	assert.Equal(t, -1, report.Best)

	ctx, cancel := context.WithCancel(t.Context())
	steps := 0
	_, err = tune(ctx, op, s, key{1}, ways("plain", "slow"), autotune.WithProgress(func(autotune.Progress) {
		steps++
		cancel()
	}))
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, steps)

	_, err = tune(t.Context(), op, s, key{1}, nil)
	assert.ErrorIs(t, err, driver.ErrInvalid)
	_, err = tune(t.Context(), op, s, key{1}, ways("plain"), autotune.WithRounds(0))
	assert.ErrorIs(t, err, driver.ErrInvalid)
	_, err = op.Tune(t.Context(), nil, key{1}, ways("plain"), nil)
	assert.ErrorIs(t, err, driver.ErrInvalid)

	var clone memory.Buffer[float32]
	_, err = op.Tune(t.Context(), s, key{1}, ways("plain"), func(box *autotune.Sandbox) (autotune.Trial[config], error) {
		clone = must(autotune.Output[float32](box, 4))
		return autotune.Trial[config]{Run: func(config) error { return nil }}, nil
	})
	assert.ErrorContains(t, err, "Check")
	assert.ErrorIs(t, clone.Check(s), driver.ErrClosed)

	_, found := op.Lookup(s.Context(), key{1})
	assert.False(t, found)
}

func TestTheZeroOptionDoesNothing(t *testing.T) {
	var zero autotune.Option
	report, err := tune(t.Context(), autotune.NewOp[key, config](newName(), 1), gputest.Stream(t), key{1}, ways("plain"), zero)
	require.NoError(t, err)
	assert.Zero(t, report.Best)
}

func TestAKeyThatJSONLosesIsRefused(t *testing.T) {
	s := gputest.Stream(t)
	type hidden struct{ n int }
	_, err := autotune.NewOp[hidden, config](newName(), 1).Tune(t.Context(), s, hidden{1}, ways("plain"), increment(s, memory.Buffer[float32]{}))
	assert.ErrorIs(t, err, driver.ErrInvalid)
	assert.ErrorContains(t, err, "export every field")
}

// This test keeps to the emulator, since a fault costs a process its GPU.
func TestAFaultEndsTuningAndNamesTheCandidate(t *testing.T) {
	gpu := must(driver.Open("emu"))
	defer gpu.Close()
	s := gpu.Stream()
	overrun := ptx.Define("overrun", func(_ *ptx.Builder, y ptx.InOut[float32]) { y.Set(y.Len(), y.At(y.Len())) })
	_, err := autotune.NewOp[key, config](newName(), 1).Tune(t.Context(), s, key{}, ways("wild", "next"), func(box *autotune.Sandbox) (autotune.Trial[config], error) {
		y, err := autotune.Output[float32](box, 4)
		return autotune.Trial[config]{
			Run:   func(config) error { return launch.Run(s, overrun, launch.For(1), y) },
			Check: func() error { return nil },
		}, err
	})
	assert.ErrorIs(t, err, driver.ErrFault)
	assert.ErrorContains(t, err, "wild")
}

func TestGoroutinesTuneAndLookUpAtOnce(t *testing.T) {
	gpu := gputest.Stream(t).Context()
	op := autotune.NewOp[key, config](newName(), 1)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			s := must(gpu.NewStream())
			defer s.Close()
			for _, want := range ways("first", strings.Repeat("x", i)) {
				_, err := tune(t.Context(), op, s, key{i}, []config{want}, autotune.WithRounds(1))
				assert.NoError(t, err)
				got, _ := op.Lookup(gpu, key{i})
				assert.Equal(t, want, got)
			}
		})
	}
	group.Wait()
}

func TestProblemsAreListedOnDemand(t *testing.T) {
	gpu := gputest.Stream(t).Context()
	name, calls := newName(), 0
	autotune.Register(func(*driver.Context) []autotune.Problem {
		calls++
		return []autotune.Problem{{Name: name + "/b"}, {Name: name + "/a"}}
	})
	assert.Zero(t, calls)
	var got []string
	for _, p := range autotune.Problems(gpu) {
		if rest, ok := strings.CutPrefix(p.Name, name+"/"); ok {
			got = append(got, rest)
		}
	}
	assert.Equal(t, []string{"a", "b"}, got)
}

func BenchmarkLookup(b *testing.B) {
	s := gputest.Stream(b)
	op := autotune.NewOp[key, config](newName(), 1)
	must(tune(b.Context(), op, s, key{1}, ways("plain")))
	for b.Loop() {
		op.Lookup(s.Context(), key{1})
	}
}
