package schedule

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errClosed = errors.New("closed")

// timed is a fake whose steps take a millisecond of a bubble's time. Its fields name a step to fail.
type timed struct {
	*fake

	steps, failStart, failWait int
}

var errBroken = errors.New("broken")

func (d *timed) Start(step *Step) (func() ([]int32, error), error) {
	d.steps++
	if d.steps == d.failStart {
		return nil, errBroken
	}
	results, fails := d.run(step), d.steps == d.failWait
	return func() ([]int32, error) {
		if time.Sleep(time.Millisecond); fails {
			return nil, errBroken
		}
		return results, nil
	}, nil
}

func newServer(t *testing.T, c Config) (*Server, *timed) {
	d := &timed{fake: newFake(t, c)}
	return NewServer(d, c), d
}

func collect(ctx context.Context, s *Server, r Request) (tokens []int32, err error) {
	err = s.Serve(ctx, r, func(p Progress) bool { tokens = p.Tokens; return true })
	return tokens, err
}

func requireIdle(t *testing.T, s *Server) {
	t.Helper()
	stats := s.Stats()
	require.Zero(t, stats.Running+stats.Waiting+stats.HeldPages, "%+v", stats)
}

// A bubble also fails if a goroutine is left behind.
func TestManyGoroutines(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 2))
			c := randomConfig(r)
			s, d := newServer(t, c)
			var clients sync.WaitGroup
			var prompts [][]int32
			for i := range 64 {
				q, delay := randomRequest(r, c, prompts), time.Duration(r.IntN(100))*time.Millisecond
				prompts = append(prompts, q.Prompt)
				clients.Go(func() {
					time.Sleep(delay)
					ctx, want := t.Context(), d.alone(q)
					if i%4 == 0 {
						var cancel func()
						ctx, cancel = context.WithTimeout(ctx, 3*delay)
						defer cancel()
					}
					var last Progress
					err := s.Serve(ctx, q, func(p Progress) bool { last = p; return i%4 != 1 })
					assert.True(t, err == nil || i%4 == 0 && errors.Is(err, context.DeadlineExceeded), "%v", err)
					if err == nil && i%4 != 1 {
						assert.True(t, last.Done)
						assert.Len(t, last.Tokens, len(want))
					}
					assert.Equal(t, want[:len(last.Tokens)], append([]int32{}, last.Tokens...))
				})
			}
			clients.Wait()
			requireIdle(t, s)
			s.Close(errClosed)
		})
	}
}

func TestAReaderThatStopsHoldsNothing(t *testing.T) {
	for _, cancelled := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s, d := newServer(t, Config{Pages: 4, Slots: 1, Chunk: 64})
			q, resume := plain([]int32{1}, 60), make(chan struct{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var read []int32
			served := make(chan error)
			go func() { served <- s.Serve(ctx, q, func(p Progress) bool { <-resume; read = p.Tokens; return true }) }()
			if time.Sleep(5 * time.Millisecond); cancelled {
				cancel()
				synctest.Wait()
				requireIdle(t, s)
			}
			other, err := collect(t.Context(), s, q)
			require.NoError(t, err)
			require.Equal(t, d.alone(q), other)
			requireIdle(t, s)
			close(resume)
			if err := <-served; cancelled {
				require.ErrorIs(t, err, context.Canceled)
			} else {
				require.NoError(t, err)
				require.Equal(t, other, read)
			}
		})
	}
}

func TestCloseEndsRunningAndWaitingRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, d := newServer(t, Config{Pages: 8, Slots: 2, Chunk: 64})
		var clients sync.WaitGroup
		for range 5 {
			clients.Go(func() {
				_, err := collect(t.Context(), s, plain([]int32{1}, 60))
				assert.ErrorIs(t, err, errClosed)
			})
		}
		time.Sleep(10 * time.Millisecond)
		require.Equal(t, Stats{Running: 2, Waiting: 3, HeldPages: 2}, s.Stats())
		s.Close(errClosed)
		steps := d.steps
		clients.Wait()
		_, err := collect(t.Context(), s, plain([]int32{1}, 1))
		require.ErrorIs(t, err, errClosed)
		require.Equal(t, steps, d.steps)
		requireIdle(t, s)
	})
}

func TestAFailedStepSparesThoseWhoWait(t *testing.T) {
	for _, atStart := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s, d := newServer(t, Config{Pages: 8, Slots: 1, Chunk: 16, Share: true})
			if d.failWait = 3; atStart {
				d.failStart, d.failWait = 3, 0
			}
			q, failed := plain(make([]int32, 70), 10), make(chan error, 1)
			go func() { _, err := collect(t.Context(), s, q); failed <- err }()
			synctest.Wait()
			tokens, err := collect(t.Context(), s, q)
			require.NoError(t, err)
			require.Equal(t, d.alone(q), tokens, "pages that were never written must not be shared")
			require.ErrorIs(t, <-failed, errBroken)
			requireIdle(t, s)
		})
	}
}
