package soak_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
)

const (
	goroutines = 200
	streams    = 6
	extras     = 4  // streams that trials open for themselves, at one time
	rounds     = 10 // of a timed run
)

// A job is one kind of trial.
type job struct {
	name    string
	prepare func(*rig) func(*trial) // makes what all its trials share
}

// prepared is a job that is ready to run.
type prepared struct {
	name   string
	run    func(*trial)
	passed atomic.Int64
}

// rig is what lasts for the whole test.
type rig struct {
	t       *testing.T
	gpu     *driver.Context
	streams []*driver.Stream
	jobs    []*prepared
	large   bool

	cancelled          atomic.Int64 // trials that a context ended
	refused, exhausted atomic.Int64 // allocations that failed, and those of them that reached the device
	openExtras         atomic.Int64
	nextExhaustion     atomic.Int64 // see [rig.mayExhaust]
}

func TestSoak(t *testing.T) {
	var length time.Duration
	if text := os.Getenv("OXICUDA_SOAK"); text != "" {
		var err error
		length, err = time.ParseDuration(text)
		require.NoError(t, err, "OXICUDA_SOAK")
	}
	r := newRig(t, length > 0)
	r.warm()

	if length == 0 {
		before := r.measure()
		r.round(0, 0)
		r.measure().assertFlat(t, before)
	} else {
		// The first rounds meet new sizes, and so compile kernels and start threads.
		var settled usage
		for i := range rounds {
			r.round(i, length/rounds)
			if now := r.measure(); i < rounds/3 {
				settled = now
			} else {
				now.assertFlat(t, settled)
				assert.LessOrEqual(t, now.resident, settled.resident+residentSlack, "resident bytes")
			}
		}
	}

	for _, j := range r.jobs {
		t.Logf("%-12s %d right", j.name, j.passed.Load())
	}
	t.Logf("%d trials were cancelled, and %d allocations refused, %d of them by the device", r.cancelled.Load(), r.refused.Load(), r.exhausted.Load())
	assert.Positive(t, r.cancelled.Load(), "cancellations")
	assert.Positive(t, r.refused.Load(), "failed allocations")
}

func newRig(t *testing.T, timed bool) *rig {
	r := &rig{t: t, gpu: gputest.Open(t)}
	r.large = timed && !gputest.Small(r.gpu.Stream())
	for range streams {
		s, err := r.gpu.NewStream()
		require.NoError(t, err)
		r.streams = append(r.streams, s)
	}
	// A small cache makes blocks change streams, and be evicted while work on them is in flight.
	require.NoError(t, memory.SetCacheBudget(r.gpu, r.size(64<<10, 128<<20)))
	for _, j := range jobs {
		r.jobs = append(r.jobs, &prepared{name: j.name, run: j.prepare(r)})
	}
	return r
}

// size chooses between a tiny size and one for a timed run on a GPU.
func (r *rig) size(small, large int) int {
	if r.large {
		return large
	}
	return small
}

// warm runs each job alone, with the collector off, as it would free what a job forgot to close.
// The first trial leaves what the libraries keep. The others must leave nothing.
func (r *rig) warm() {
	for _, j := range r.jobs {
		require.NoError(r.t, r.try(j, 0, plain))
		func() {
			defer debug.SetGCPercent(debug.SetGCPercent(-1))
			before := r.pool().InUse
			for _, f := range []fate{recorded, cancelled} {
				require.NoError(r.t, r.try(j, 0, f))
				require.LessOrEqual(r.t, r.pool().InUse, before, "%s left buffers open when %v", j.name, f)
			}
		}()
	}
}

// round has every goroutine make trials for that long, and at least one.
func (r *rig) round(number int, length time.Duration) {
	var (
		group  sync.WaitGroup
		failed atomic.Bool
	)
	end := time.Now().Add(length)
	for g := range goroutines {
		group.Go(func() {
			random := rand.New(rand.NewPCG(uint64(number), uint64(g)))
			for i := g; i == g || time.Now().Before(end) && !failed.Load(); i++ {
				fate := fates[random.IntN(len(fates))]
				if err := r.try(r.jobs[i%len(r.jobs)], random.Uint64(), fate); err != nil && !failed.Swap(true) {
					r.t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if r.t.Failed() {
		r.t.FailNow()
	}
}

// try makes one trial. Only its own context may cut it short.
func (r *rig) try(j *prepared, seed uint64, f fate) error {
	t := r.newTrial(seed, f)
	switch err := t.run(j.run); {
	case err == nil:
		j.passed.Add(1)
	case (f == cancelled || f == hurried) && errors.Is(err, t.ctx.Err()):
		r.cancelled.Add(1)
	default:
		return fmt.Errorf("%s, %v, with seed %d: %w", j.name, f, seed, err)
	}
	return nil
}
