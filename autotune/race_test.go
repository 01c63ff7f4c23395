package autotune

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const µs = time.Microsecond

// modelTrack is a device with a known clock.
type modelTrack struct {
	perRun  []time.Duration
	latency time.Duration                                             // added to each timing
	disturb func(call, i int, d time.Duration) (time.Duration, error) // optional
	calls   int
	batches map[int]int
}

func (m *modelTrack) check(context.Context, int) error { return nil }

func (m *modelTrack) time(_ context.Context, i, runs int) (time.Duration, error) {
	m.calls++
	m.batches[i] = runs
	total := m.latency + m.perRun[i]*time.Duration(runs)
	if m.disturb == nil {
		return total, nil
	}
	return m.disturb(m.calls, i, total)
}

func (m *modelTrack) race(t *testing.T, progress func(Progress)) []Result {
	t.Helper()
	m.batches = map[int]int{}
	results := make([]Result, len(m.perRun))
	require.NoError(t, race(t.Context(), m, results, options{rounds: 9, batched: true, progress: progress}))
	return results
}

func TestShortKernelsAreTimedInBatches(t *testing.T) {
	m := modelTrack{perRun: []time.Duration{2 * µs, 20 * µs, 5000 * µs}, latency: 10 * µs}
	for i, r := range m.race(t, nil) {
		assert.InEpsilon(t, m.perRun[i], r.Time, 0.03)
	}
	assert.Equal(t, map[int]int{0: maxBatch, 1: 100, 2: 1}, m.batches)
}

func TestAClockThatReadsZeroIsSurvived(t *testing.T) {
	m := modelTrack{perRun: []time.Duration{0, 0}}
	assert.Equal(t, 0, winner(m.race(t, nil)))
}

func TestDriftAndSpikesDoNotPickTheWinner(t *testing.T) {
	m := modelTrack{perRun: []time.Duration{3300 * µs, 3200 * µs, 3000 * µs}}
	m.disturb = func(call, i int, d time.Duration) (time.Duration, error) {
		if i == 2 && call > 30 {
			d *= 50
		}
		return d + d*time.Duration(call)/100, nil // a GPU that heats up
	}
	assert.Equal(t, 2, winner(m.race(t, nil)))
}

func TestATieGoesToTheEarlier(t *testing.T) {
	failed := Result{Err: ErrWrongResult}
	assert.Equal(t, 1, winner([]Result{failed, {Time: 1005}, {Time: 1000}}))
	assert.Equal(t, 2, winner([]Result{failed, {Time: 1020}, {Time: 1000}}))
	assert.Equal(t, -1, winner([]Result{failed}))
}

func TestProgressEndsAtItsTotalWhenACandidateDropsOut(t *testing.T) {
	late := errors.New("failed while being timed")
	m := modelTrack{perRun: []time.Duration{2 * µs, 1 * µs, 3 * µs}}
	m.disturb = func(call, i int, d time.Duration) (time.Duration, error) {
		if i == 1 && call > 10 {
			return 0, candidateError{late}
		}
		return d, nil
	}
	last := Progress{Total: 3 * 12}
	results := m.race(t, func(p Progress) {
		assert.Equal(t, last.Done+1, p.Done)
		assert.LessOrEqual(t, p.Total, last.Total)
		last = p
	})
	assert.Equal(t, Progress{29, 29}, last)
	assert.Equal(t, []Result{{Time: 2 * µs}, {Err: late}, {Time: 3 * µs}}, results)
}
