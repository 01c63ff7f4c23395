package memory_test

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/rt"
	"github.com/oxicuda-go/oxicuda/memory"
)

// delay makes the stream's next work start late.
func delay(t *testing.T, s *driver.Stream) {
	t.Helper()
	require.NoError(t, s.Call(func() { time.Sleep(30 * time.Millisecond) }))
}

func TestSlowReaderOutlivesItsBuffer(t *testing.T) {
	for name, free := range map[string]func(memory.Buffer[int32]){
		"closed":  func(b memory.Buffer[int32]) { b.Close() },
		"dropped": func(memory.Buffer[int32]) {},
	} {
		t.Run(name, func(t *testing.T) {
			a := open(t, "")
			b := must(a.Context().NewStream())
			seen := must(memory.Alloc[int32](b, 1000))
			old := must(memory.From(a, count(1000)))
			delay(t, b)
			require.NoError(t, memory.Copy(b, seen, old))

			free(old)
			for cached := 0; cached == 0; _, cached = rt.ContextOf(a.Context()).Usage() {
				runtime.GC()
			}
			require.NoError(t, must(memory.Alloc[int32](a, 1000)).Close())
			require.NoError(t, memory.Trim(a.Context()))
			assert.Equal(t, count(1000), must(seen.ToHost(b)))
		})
	}
}

func TestBufferOutlivesItsStream(t *testing.T) {
	s := open(t, "")
	brief := must(s.Context().NewStream())
	delay(t, brief)
	b := must(memory.From(brief, count(10)))
	require.NoError(t, brief.Close())
	assert.Equal(t, count(10), must(b.ToHost(s)))
}

func TestReadingNothingStillWaits(t *testing.T) {
	s := open(t, "")
	var over atomic.Bool
	delay(t, s)
	require.NoError(t, s.Call(func() { over.Store(true) }))
	assert.Empty(t, must(memory.Buffer[int32]{}.ToHost(s)))
	assert.True(t, over.Load())
}

func TestDisjointViewsRunSideBySide(t *testing.T) {
	a := open(t, "")
	b := must(a.Context().NewStream())
	buf := must(memory.From(a, count(4)))
	must(memory.Alloc[int32](a, 1)) // a driver may load its code for clearing on first use, and wait to do so
	require.NoError(t, a.Wait(t.Context()))

	held, release := context.WithTimeout(t.Context(), 10*time.Second)
	defer release()
	require.NoError(t, a.Call(func() { <-held.Done() }))
	assert.NoError(t, buf.Slice(0, 1).Clear(a))
	assert.NoError(t, buf.Slice(1, 2).Clear(b))
	assert.NoError(t, buf.Unordered().Slice(2, 3).Clear(a))
	assert.NoError(t, buf.Unordered().Slice(2, 3).Clear(b))
	assert.NoError(t, b.Wait(t.Context()))
	assert.NoError(t, held.Err(), "b finished while a was held")
	release()
	assert.Equal(t, []int32{0, 0, 0, 4}, must(buf.ToHost(b)))
}

func TestMemoryStaysFlatWithoutTheCollector(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	s := open(t, "")
	held := func() int {
		lent, cached := rt.ContextOf(s.Context()).Usage()
		return lent + cached
	}
	var warm int
	for i := range 10_000 {
		x, y := must(memory.Alloc[float32](s, 1000+i%100)), must(memory.Scratch[float32](s, 1000+i%100))
		require.NoError(t, memory.Copy(s, y, x))
		x.Close()
		y.Close()
		if i == 100 {
			warm = held()
		}
	}
	assert.Equal(t, warm, held())
	require.NoError(t, memory.Trim(s.Context()))
	assert.Zero(t, held())
}
