package memory_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

// eachPair runs a test on two contexts of one back end, and of two.
func eachPair(t *testing.T, test func(t *testing.T, a, b *driver.Stream)) {
	for name, second := range map[string]string{"direct": "", "staged": "plain"} {
		t.Run(name, func(t *testing.T) { test(t, open(t, ""), open(t, second)) })
	}
}

func TestCopyPeerIsOrderedOnBothSides(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b *driver.Stream) {
		otherA, otherB := must(a.Context().NewStream()), must(b.Context().NewStream())
		src, dst, old := must(memory.Alloc[int32](a, 1000)), must(memory.Alloc[int32](b, 1002)), must(memory.From(b, count(1002)))
		delay(t, otherA)
		require.NoError(t, src.CopyFrom(otherA, count(1000)))
		delay(t, otherB)
		delay(t, otherB)
		require.NoError(t, memory.Copy(otherB, old, dst))

		require.NoError(t, memory.CopyPeer(b, dst.Slice(1, 1001), a, src))
		require.NoError(t, src.Clear(otherA))
		require.NoError(t, a.Context().Close())
		assert.Equal(t, slices.Concat([]int32{0}, count(1000), []int32{0}), must(dst.ToHost(otherB)))
		assert.Equal(t, make([]int32, 1002), must(old.ToHost(b)))
	})
}

func TestOpposingPeerCopiesDoNotDeadlock(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b *driver.Stream) {
		x, y := must(memory.From(a, count(64))), must(memory.From(b, count(64)))
		streamsA, streamsB := []*driver.Stream{a, must(a.Context().NewStream())}, []*driver.Stream{b, must(b.Context().NewStream())}
		var all sync.WaitGroup
		for g := range 8 {
			a, b := streamsA[g&1], streamsB[g>>1&1]
			all.Go(func() {
				for range 50 {
					if g < 4 {
						assert.NoError(t, memory.CopyPeer(a, x, b, y))
					} else {
						assert.NoError(t, errors.Join(memory.CopyPeer(b, y, a, x), x.CopyFrom(a, count(64))))
					}
				}
			})
		}
		all.Wait()
		assert.Equal(t, count(64), must(y.ToHost(b)))
	})
}

func TestLargePeerCopy(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b *driver.Stream) {
		host := count(4<<20 + 5)
		dst := must(memory.Scratch[int32](b, len(host)))
		require.NoError(t, memory.CopyPeer(b, dst, a, must(memory.From(a, host))))
		assert.True(t, slices.Equal(host, must(dst.ToHost(b))))
	})
}

func TestBadPeers(t *testing.T) {
	a, b := open(t, ""), open(t, "")
	x, y := must(memory.From(a, count(4))), must(memory.Alloc[int32](b, 4))
	for i, err := range []error{
		memory.CopyPeer(a, y, b, x),
		memory.CopyPeer(b, y, nil, x),
		memory.CopyPeer(nil, y, a, x),
		memory.CopyPeer(b, y.Slice(0, 3), a, x),
		memory.CopyPeer(a, x, a, x),
		second(b.Context().Capture(func(s *driver.Stream) error { return memory.CopyPeer(s, y, a, x) })),
		a.Context().EnablePeerAccess(nil),
		a.Context().EnablePeerAccess(a.Context()),
		second((*driver.Context)(nil).CanAccessPeer(a.Context())),
	} {
		assert.ErrorIs(t, err, driver.ErrInvalid, "call %d", i)
	}
	require.NoError(t, memory.CopyPeer(a, x.Slice(0, 2), a, x.Slice(2, 4)), "one context is a plain copy")
	assert.Equal(t, []int32{3, 4, 3, 4}, must(x.ToHost(a)))
	assert.False(t, must(a.Context().CanAccessPeer(open(t, "plain").Context())))
}

func TestPeerAccess(t *testing.T) {
	a, b := open(t, ""), open(t, "")
	theirs := must(memory.From(b, count(100)))
	address, err := theirs.Slice(1, 100).Address()
	offered(t, err)
	require.NoError(t, b.Wait(t.Context()))
	require.True(t, must(a.Context().CanAccessPeer(b.Context())))
	if strings.HasPrefix(a.Context().Device().Name, "emu") { // contexts on one GPU always share its memory
		assert.ErrorContains(t, second(memory.Wrap[int32](a.Context(), address, 99)), "EnablePeerAccess")
	}
	for range 2 {
		require.NoError(t, a.Context().EnablePeerAccess(b.Context()))
	}
	ours, again := must(memory.Wrap[int32](a.Context(), address, 99)), must(memory.Wrap[int32](a.Context(), address, 1))
	require.NoError(t, again.Release())
	assert.Equal(t, count(100)[1:], must(ours.ToHost(a)))
	require.NoError(t, errors.Join(ours.Clear(a), ours.Release(), a.Context().DisablePeerAccess(b.Context())))
	assert.Equal(t, []int32{1, 0}, must(theirs.Slice(0, 2).ToHost(b)))
}
