package devicepool_test

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	_ "github.com/oxicuda-go/oxicuda/launch/gputest" // for every kind of device
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/devicepool"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var emulators = []string{"emu", "emu:1", "emu:2"}

// contexts names the test device n times.
func contexts(n int) []string {
	return slices.Repeat([]string{cmp.Or(os.Getenv("OXICUDA_DEVICE"), "emu")}, n)
}

func open(t *testing.T, config devicepool.Config) *devicepool.Pool {
	p, err := devicepool.Open(config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	return p
}

func acquire(t *testing.T, p *devicepool.Pool) *devicepool.Lease {
	l, err := p.Acquire(t.Context())
	require.NoError(t, err)
	return l
}

// turns returns the devices of n leases, each of which ends before the next.
func turns(t *testing.T, p *devicepool.Pool, n int) (order []int) {
	for range n {
		l := acquire(t, p)
		order = append(order, l.Index())
		require.NoError(t, l.Release(t.Context()))
	}
	return order
}

// queue starts an Acquire, and returns once that has joined the line.
func queue(ctx context.Context, p *devicepool.Pool, then func(*devicepool.Lease, error)) {
	watched := &watchedContext{Context: ctx, waits: make(chan struct{})}
	go func() { then(p.Acquire(watched)) }()
	<-watched.waits
}

type watchedContext struct {
	context.Context
	once  sync.Once
	waits chan struct{}
}

func (c *watchedContext) Done() <-chan struct{} {
	c.once.Do(func() { close(c.waits) })
	return c.Context.Done()
}

func TestRoundRobinSkipsTheBusy(t *testing.T) {
	p := open(t, devicepool.Config{Devices: contexts(3)})
	assert.Equal(t, []int{0, 1, 2, 0}, turns(t, p, 4))
	assert.Equal(t, 1, acquire(t, p).Index())
	assert.Equal(t, []int{2, 0, 2, 0}, turns(t, p, 4))
	status := p.Status()[1]
	assert.Equal(t, []int64{1, 2}, []int64{int64(status.Leases), status.Served})
}

func TestLeastLoaded(t *testing.T) {
	p := open(t, devicepool.Config{Devices: contexts(2), Policy: devicepool.LeastLoaded, Leases: 4})
	a, b, c := acquire(t, p), acquire(t, p), acquire(t, p)
	assert.Equal(t, []int{0, 1, 0}, []int{a.Index(), b.Index(), c.Index()})
	assert.NotSame(t, a.Stream(), c.Stream())
	assert.Equal(t, []int{1, 1, 1}, turns(t, p, 3))
}

func TestMostFreeMemory(t *testing.T) {
	p := open(t, devicepool.Config{Devices: emulators, Policy: devicepool.MostFreeMemory})
	var held []memory.Buffer[byte]
	for i, size := range []int{3 << 16, 1 << 16, 2 << 16} {
		b, err := memory.Scratch[byte](p.Status()[i].Context.Stream(), size)
		require.NoError(t, err)
		held = append(held, b)
	}
	assert.Equal(t, []int{1, 1}, turns(t, p, 2))
	require.NoError(t, held[0].Close())
	assert.Equal(t, []int{0, 0}, turns(t, p, 2), "cached memory is free")
	require.NoError(t, errors.Join(held[1].Close(), held[2].Close()))
	assert.Equal(t, []int{1, 2, 0}, turns(t, p, 3))
}

func TestWeightedIsEvenlySpread(t *testing.T) {
	weights := []float64{5, 1, 2}
	p := open(t, devicepool.Config{Devices: emulators, Policy: devicepool.Weighted, Weights: weights})
	var counts [3]float64
	for n, device := range turns(t, p, 80) {
		counts[device]++
		for i, w := range weights {
			require.Less(t, math.Abs(counts[i]-float64(n+1)*w/8), 1.0, "device %d after %d leases", i, n+1)
		}
	}
}

func TestWaitersAreServedInOrderOrGiveUp(t *testing.T) {
	p := open(t, devicepool.Config{Devices: contexts(1)})
	held, served := acquire(t, p), make(chan int)
	impatient, cancel := context.WithCancel(t.Context())
	for i, ctx := range []context.Context{t.Context(), impatient, t.Context(), t.Context()} {
		queue(ctx, p, func(l *devicepool.Lease, err error) {
			assert.ErrorIs(t, err, ctx.Err())
			served <- i
			_ = l.Release(context.Background()) // the pool may have closed
		})
	}
	cancel()
	assert.Equal(t, 1, <-served)
	require.NoError(t, held.Release(t.Context()))
	assert.Equal(t, []int{0, 2, 3}, []int{<-served, <-served, <-served})
	assert.Nil(t, held.Stream())
	assert.NoError(t, held.Release(t.Context()))
}

func TestALeaseLastsAsLongAsItsWork(t *testing.T) {
	p := open(t, devicepool.Config{Devices: emulators[:1]})
	l, finish := acquire(t, p), make(chan struct{})
	require.NoError(t, l.Stream().Call(func() { <-finish }))
	soon, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, l.Release(soon), context.DeadlineExceeded)
	assert.Equal(t, 1, p.Status()[0].Leases)
	close(finish)
	assert.Equal(t, []int{0}, turns(t, p, 1))
}

var poke = ptx.Define("poke", func(_ *ptx.Builder, i ptx.Val[int], y ptx.InOut[int32]) { y.Set(i, y.At(i).Add(y.At(i))) })

// double doubles element i of {21}.
func double(l *devicepool.Lease, i int) (memory.Buffer[int32], error) {
	y, err := memory.From(l.Stream(), []int32{21})
	return y, cmp.Or(err, launch.Run(l.Stream(), poke, launch.Grid(1).Block(1), i, y))
}

func TestAFaultedDeviceLeaves(t *testing.T) {
	p := open(t, devicepool.Config{Devices: emulators[:2]})
	crash := func(l *devicepool.Lease) error {
		_, err := double(l, 1<<20)
		return err
	}
	assert.ErrorIs(t, p.Do(t.Context(), crash), driver.ErrFault)
	assert.ErrorIs(t, p.Status()[0].Err, driver.ErrFault)
	assert.Equal(t, []int{1, 1}, turns(t, p, 2))

	last, failed := acquire(t, p), make(chan error)
	queue(t.Context(), p, func(_ *devicepool.Lease, err error) { failed <- err })
	assert.ErrorIs(t, errors.Join(crash(last), last.Release(t.Context())), driver.ErrFault)
	err := <-failed
	assert.ErrorIs(t, err, driver.ErrNoDevice)
	assert.ErrorIs(t, err, driver.ErrFault)
}

func TestManyGoroutines(t *testing.T) {
	p := open(t, devicepool.Config{Devices: contexts(2), Leases: 2, Policy: devicepool.MostFreeMemory})
	var users [2]atomic.Int32
	var wg sync.WaitGroup
	for g := range 16 {
		wg.Go(func() {
			for i := range 8 {
				patience := time.Minute
				if g%2 == 1 {
					patience = time.Duration(i) * 50 * time.Microsecond
				}
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				err := p.Do(ctx, func(l *devicepool.Lease) error {
					assert.LessOrEqual(t, users[l.Index()].Add(1), int32(2))
					defer users[l.Index()].Add(-1)
					y, err := double(l, 0)
					got, err2 := y.ToHost(l.Stream())
					assert.Equal(t, []int32{42}, got)
					return errors.Join(err, err2, y.Close())
				})
				if cancel(); g%2 == 0 || !errors.Is(err, context.DeadlineExceeded) {
					assert.NoError(t, err)
				}
			}
		})
	}
	wg.Wait()
	for range 4 { // none was lost
		acquire(t, p)
	}
}

func TestCarelessUsersLeaveThePoolWhole(t *testing.T) {
	p := open(t, devicepool.Config{Devices: contexts(1)})
	assert.Panics(t, func() { _ = p.Do(t.Context(), func(*devicepool.Lease) error { panic("oops") }) })
	assert.ErrorIs(t, p.Do(t.Context(), func(l *devicepool.Lease) error { return l.Stream().Close() }), driver.ErrClosed)
	assert.ErrorIs(t, p.Do(t.Context(), nil), driver.ErrInvalid)
	assert.NoError(t, acquire(t, p).Stream().Err())

	failed := make(chan error)
	queue(t.Context(), p, func(_ *devicepool.Lease, err error) { failed <- err })
	require.NoError(t, p.Close())
	assert.ErrorIs(t, <-failed, driver.ErrClosed)
}

func TestOpen(t *testing.T) {
	for want, config := range map[string]devicepool.Config{
		"no policy 4":             {Policy: 4},
		"Leases is -1":            {Leases: -1},
		"choose Weighted":         {Weights: []float64{1}},
		"0 Weights for 1 devices": {Policy: devicepool.Weighted},
		"positive and finite":     {Policy: devicepool.Weighted, Weights: []float64{math.NaN()}},
	} {
		config.Devices = emulators[:1]
		_, err := devicepool.Open(config)
		assert.ErrorIs(t, err, driver.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
	_, err := devicepool.Open(devicepool.Config{Devices: []string{"emu", "emu:64"}})
	assert.ErrorIs(t, err, driver.ErrNoDevice)

	t.Setenv("OXICUDA_DEVICE", "emu:2")
	assert.Equal(t, "emu:2", acquire(t, open(t, devicepool.Config{})).Stream().Context().Device().Name)

	t.Setenv("OXICUDA_DEVICE", "")
	p, err := devicepool.Open(devicepool.Config{})
	if err != nil {
		assert.ErrorIs(t, err, driver.ErrNoDevice)
		return
	}
	defer p.Close()
	for _, device := range p.Status() {
		assert.False(t, device.Context.Device().Software)
	}
}
