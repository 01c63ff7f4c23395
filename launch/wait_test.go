//go:build unix

package launch_test

import (
	"context"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// spin takes a time in proportion to n.
var spin = ptx.Define("spin", func(k *ptx.Builder, n ptx.Int, out ptx.Out[uint32]) {
	k.SetBlock(1)
	x := ptx.NewVar(ptx.Const[uint32](k, 1))
	for range k.Range(n) {
		x.Set(x.Get().Xor(x.Get().ShrC(7)).MulC(2654435761))
	}
	out.Set(k.Int(0), x.Get())
})

func cpuTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestLongWaitLeavesTheCPUIdle(t *testing.T) {
	s := gputest.Stream(t)
	gputest.RequireLarge(t, s)
	out := gputest.Output[uint32](t, s, 1)

	const trial = 10_000_000
	start, end := must(s.Context().NewTimedEvent()), must(s.Context().NewTimedEvent())
	require.NoError(t, launch.Compile(s.Context(), spin))
	require.NoError(t, s.Record(start))
	require.NoError(t, launch.Run(s, spin, one, trial, out))
	require.NoError(t, s.Record(end))
	twoSeconds := int(trial * 2 / must(end.Since(start)).Seconds())

	for name, wait := range map[string]func() error{
		"Wait":   func() error { return s.Wait(t.Context()) },
		"CopyTo": func() error { return out.CopyTo(s, make([]uint32, 1)) },
	} {
		require.NoError(t, launch.Run(s, spin, one, twoSeconds, out))
		runtime.GC() // so that no earlier test's garbage is counted
		began, used := time.Now(), cpuTime(t)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		assert.ErrorIs(t, s.Wait(ctx), context.DeadlineExceeded)
		cancel()
		assert.Less(t, time.Since(began), 500*time.Millisecond)

		require.NoError(t, wait())
		waited := time.Since(began)
		require.Greater(t, waited, time.Second)
		assert.Less(t, cpuTime(t)-used, waited/10, name)
	}
}
