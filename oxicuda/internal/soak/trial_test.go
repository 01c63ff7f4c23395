package soak_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

// A fate is what happens to a trial besides its job.
type fate string

const (
	plain     fate = "plain"
	recorded  fate = "recorded"  // its work goes through a graph of its own
	private   fate = "private"   // it has plans of its own, and a stream if few others do
	starved   fate = "starved"   // an allocation fails after its work is enqueued
	cancelled fate = "cancelled" // its context has ended, so it closes buffers that are in use
	hurried   fate = "hurried"   // its context ends at some moment
)

var fates = []fate{plain, plain, plain, recorded, recorded, private, starved, cancelled, hurried, hurried}

// trial is one run of a job. Its methods end it at the first error.
type trial struct {
	*rig
	ctx    context.Context
	fate   fate
	random *rand.Rand
	s      *driver.Stream // where its work goes; uploads and downloads take any stream

	// scale multiplies an input of a linear job, and so its result, which another trial's
	// leavings then do not match. It is a power of two, so it changes no rounding.
	scale float64

	owned []io.Closer
}

// stop is the panic that ends a trial.
type stop struct{ err error }

func (r *rig) newTrial(seed uint64, f fate) *trial {
	t := &trial{rig: r, fate: f, random: rand.New(rand.NewPCG(seed, 0))}
	t.s, t.scale = t.anyStream(), math.Ldexp(float64(1-2*t.random.IntN(2)), t.random.IntN(17)-8)
	return t
}

func (t *trial) run(job func(*trial)) (err error) {
	patience := 5 * time.Minute // for a hang
	switch t.fate {
	case cancelled:
		patience = 0
	case hurried:
		patience = time.Duration(t.upTo(1<<17)) * time.Microsecond
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	t.ctx = ctx

	alone := false
	if t.fate == private {
		alone = t.openExtras.Add(1) <= extras
		defer t.openExtras.Add(-1)
	}
	defer func() {
		switch p := recover().(type) {
		case nil:
		case stop:
			err = p.err
		default:
			panic(p)
		}
		for _, c := range slices.Backward(t.owned) {
			if failure := c.Close(); failure != nil {
				err = failure
			}
		}
	}()
	if alone {
		s, err := t.gpu.NewStream()
		t.s = s
		t.own(s, err)
	}
	job(t)
	return nil
}

func (t *trial) must(err error) {
	if err != nil {
		panic(stop{err})
	}
}

func (t *trial) expect(ok bool, format string, args ...any) {
	if !ok {
		t.must(fmt.Errorf(format, args...))
	}
}

// own closes what was just made when the trial ends.
func (t *trial) own(c io.Closer, err error) {
	t.must(err)
	t.owned = append(t.owned, c)
}

// keep closes what was just made when the test ends.
func (r *rig) keep(c io.Closer, err error) {
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, c.Close()) })
}

func (t *trial) anyStream() *driver.Stream { return t.streams[t.random.IntN(streams)] }

// upTo returns a number from 1 to most, whose logarithm is uniform.
func (t *trial) upTo(most int) int { return int(math.Pow(float64(most), t.random.Float64())) }

// enqueue puts work that a graph could record on the trial's stream.
func (t *trial) enqueue(work func(*driver.Stream) error) {
	if t.fate == recorded {
		graph, err := t.gpu.Capture(work)
		t.own(graph, err)
		work = graph.Replay
	}
	t.must(work(t.s))
}

// wait waits for the trial's work as long as its context allows, and lets it fail to allocate first.
func (t *trial) wait() {
	if t.fate == starved {
		n, kind := t.impossible()
		_, err := memory.Scratch[byte](t.s, n)
		t.refusal(err, kind)
	}
	// Without a wait, only the buffers order the download after the work.
	if t.fate != plain {
		t.must(t.s.Wait(t.ctx))
	}
}

// impossible returns a number of bytes that cannot be allocated, and the error for it. All of a device
// is refused by its driver, without taking any from other programs. That empties the cache, so it is
// asked for rarely. The other size is refused before it gets there.
func (t *trial) impossible() (bytes int, kind error) {
	device := t.gpu.Device()
	if _, _, err := t.gpu.MemoryInfo(); err == nil && device.MaxBuffer == device.Memory && t.mayExhaust() {
		t.exhausted.Add(1)
		return int(device.Memory), driver.ErrOutOfMemory
	}
	return int(device.MaxBuffer) + 1, driver.ErrLimit
}

// mayExhaust is true at most ten times a second.
func (r *rig) mayExhaust() bool {
	now, next := time.Now().UnixMilli(), r.nextExhaustion.Load()
	return now >= next && r.nextExhaustion.CompareAndSwap(next, now+100)
}

func (t *trial) refusal(err, kind error) {
	t.expect(errors.Is(err, kind), "an impossible allocation gave %v, not %v", err, kind)
	t.refused.Add(1)
}

// shared returns a buffer that all the trials of a job read.
func shared[T any](r *rig, host []T) memory.Buffer[T] {
	b, err := memory.From(r.gpu.Stream(), host)
	r.keep(b, err)
	return b
}

func upload[T any](t *trial, host []T) memory.Buffer[T] {
	b, err := memory.From(t.anyStream(), host)
	t.own(b, err)
	return b
}

func scratch[T any](t *trial, n int) memory.Buffer[T] {
	b, err := memory.Scratch[T](t.anyStream(), n)
	t.own(b, err)
	return b
}

func download[T any](t *trial, b memory.Buffer[T]) []T {
	t.wait()
	host, err := b.ToHost(t.anyStream())
	t.must(err)
	return host
}

// scaled returns values times the trial's scale.
func scaled[T dtype.Number](t *trial, values []float64) []T {
	host := make([]T, len(values))
	for i, v := range values {
		host[i] = dtype.From[T](v * t.scale)
	}
	return host
}

// check compares a result with what is wanted at a scale of one.
func check[T dtype.Number](t *trial, got []T, want []float64, tol gputest.Tolerance) {
	tol.Abs *= math.Abs(t.scale)
	t.must(gputest.Compare(got, scaled[float64](t, want), tol))
}
