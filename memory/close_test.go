package memory_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

func TestContextClosesUnderEveryKindOfUse(t *testing.T) {
	type words = memory.Buffer[int32]
	uses := []func(s *driver.Stream, h memory.HostBuffer[int32], d words) error{
		func(s *driver.Stream, h memory.HostBuffer[int32], d words) error {
			g, err := s.Context().Capture(func(s *driver.Stream) error {
				b, err := memory.From(s, make([]int32, d.Len()))
				if err != nil {
					return err
				}
				return errors.Join(memory.Copy(s, h.Buffer, b), memory.Copy(s, d, h.Buffer), b.Close(), s.Context().Wait(t.Context()))
			})
			if err != nil {
				return err
			}
			return errors.Join(g.Replay(s), g.Close())
		},
		func(s *driver.Stream, h memory.HostBuffer[int32], d words) error {
			return errors.Join(h.Write(t.Context(), func(x []int32) { x[0]++ }), memory.Copy(s, d, h.Buffer))
		},
		func(s *driver.Stream, h memory.HostBuffer[int32], _ words) error {
			own, err := memory.AllocPinned[int32](s.Context(), h.Len())
			if err != nil {
				return err
			}
			return errors.Join(memory.Copy(s, own.Buffer, h.Buffer), own.Release())
		},
		func(s *driver.Stream, _ memory.HostBuffer[int32], d words) error {
			stop, err := s.Context().Observe(func(driver.Timing) {})
			if err != nil {
				return err
			}
			other, err := s.Context().NewStream()
			if err == nil {
				end := other.Span("span")
				err = errors.Join(d.Clear(other), other.Close())
				end()
			}
			return errors.Join(err, stop())
		},
		func(s *driver.Stream, _ memory.HostBuffer[int32], d words) error {
			g, err := memory.NewGrowable[int32](s.Context(), 1<<20)
			if errors.Is(err, driver.ErrUnsupported) {
				return memory.Trim(s.Context())
			} else if err != nil {
				return err
			}
			b, err := g.Grow(s, d.Len())
			if err == nil {
				err = memory.Copy(s, b, d)
			}
			return errors.Join(err, g.Close(), memory.Trim(s.Context()))
		},
	}
	for round := range 4 {
		c := open(t, "").Context()
		h, err := memory.AllocPinned[int32](c, 64)
		offered(t, err)
		d := must(memory.Alloc[int32](c.Stream(), 64))
		var warm, all sync.WaitGroup
		for i, use := range uses {
			s := must(c.NewStream())
			warm.Add(1)
			all.Go(func() {
				var err error
				for range round {
					err = errors.Join(err, use(s, h, d))
				}
				warm.Done()
				for err == nil {
					err = use(s, h, d)
				}
				assert.ErrorIs(t, err, driver.ErrClosed, "use %d", i)
			})
		}
		warm.Wait()
		require.NoError(t, c.Close())
		all.Wait()
	}
}
