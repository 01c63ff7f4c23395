package memory_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
)

func TestWrap(t *testing.T) {
	s := open(t, "")
	c, owner := s.Context(), must(memory.From(s, count(1024)))
	base, err := owner.Address()
	offered(t, err)
	assert.Equal(t, base+12, must(owner.Slice(3, 4).Address()))

	b := must(memory.Wrap[int32](c, base+12, 100))
	assert.Equal(t, base+12, must(b.Address()))
	assert.Equal(t, 4, b.Alignment())
	assert.Equal(t, 256, b.Slice(61, 100).Alignment())
	assert.Equal(t, count(103)[3:], must(b.ToHost(s)))
	delay(t, s)
	require.NoError(t, errors.Join(b.Clear(s), b.Release()))
	assert.Equal(t, []int32{3, 0}, must(owner.Slice(2, 4).ToHost(must(c.NewStream()))), "the work is done, and the memory not freed")

	for name, err := range map[string]error{
		"null":       second(memory.Wrap[int32](c, 0, 1)),
		"unmapped":   second(memory.Wrap[int32](c, 4096, 1)),
		"misaligned": second(memory.Wrap[int32](c, base+2, 1)),
		"too long":   second(memory.Wrap[int32](c, base+12, 1<<24)),
		"negative":   second(memory.Wrap[int32](c, base, -1)),
		"no context": second(memory.Wrap[int32](nil, base, 1)),
	} {
		assert.ErrorIs(t, err, driver.ErrInvalid, name)
	}
	if _, err := owner.Export(); !errors.Is(err, driver.ErrUnsupported) {
		assert.ErrorIs(t, second(must(memory.Wrap[int32](c, base, 1)).Export()), driver.ErrInvalid)
	}
	assert.ErrorIs(t, second(b.Address()), driver.ErrClosed)
	assert.Zero(t, must(memory.Buffer[int32]{}.Address()))
}

func TestWrapOtherKinds(t *testing.T) {
	eachHostKind(t, func(t *testing.T, s *driver.Stream, h memory.HostBuffer[int32]) {
		write(t, h, count(1000))
		b, err := memory.Wrap[int32](s.Context(), must(h.Slice(1, 1000).Address()), 999)
		require.NoError(t, err)
		assert.Equal(t, count(1000)[1:], must(b.ToHost(s)))
	})
}

// offer is what one process gives another.
type offer struct {
	Buffer memory.IPCHandle
	Event  driver.IPCEventHandle
}

// accept checks the elements on offer, and fills them with -1.
func accept(t *testing.T, o offer) {
	s := open(t, "")
	b, err := memory.Import[int32](s.Context(), o.Buffer)
	require.NoError(t, err)
	e, err := s.Context().OpenIPCEvent(o.Event)
	require.NoError(t, err)
	require.NoError(t, e.Await(s))
	assert.Equal(t, count(1000)[1:999], must(b.ToHost(s)))
	assert.NoError(t, errors.Join(b.Fill(s, -1), e.Record(s), e.Wait(t.Context()), b.Release(), e.Close()))

	o.Buffer.Size = 1 << 40
	assert.ErrorContains(t, second(memory.Import[int32](s.Context(), o.Buffer)), "reach past")
}

func TestIPC(t *testing.T) {
	const variable = "OXICUDA_TEST_OFFER"
	var o offer
	if text := os.Getenv(variable); text != "" {
		require.NoError(t, json.Unmarshal([]byte(text), &o))
		accept(t, o)
		return
	}
	s := open(t, "")
	must(memory.Alloc[int32](s, 1000)) // so that the next does not start a page
	b := must(memory.Alloc[int32](s, 1000))
	var err error
	o.Buffer, err = b.Slice(1, 999).Export()
	offered(t, err)
	e, err := s.Context().NewIPCEvent()
	require.NoError(t, err)
	o.Event = e.Handle()
	delay(t, s)
	require.NoError(t, errors.Join(b.CopyFrom(s, count(1000)), e.Record(s)))

	if strings.HasPrefix(s.Context().Device().Name, "cuda") {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		child := exec.CommandContext(ctx, must(os.Executable()), "-test.run=^TestIPC$")
		child.Env = append(os.Environ(), variable+"="+string(must(json.Marshal(o))))
		out, err := child.CombinedOutput()
		require.NoError(t, err, "%s", out)
	} else {
		accept(t, o)
	}
	require.NoError(t, e.Await(s))
	got := must(b.ToHost(s))
	assert.Equal(t, []int32{1, -1, -1, 1000}, append(got[:2], got[998:]...))
	assert.True(t, must(e.Done()))
	require.NoError(t, e.Close())
	assert.ErrorIs(t, e.Record(s), driver.ErrClosed)
}

func TestExportedMemoryIsNeverLentAgain(t *testing.T) {
	s := open(t, "")
	stale := must(memory.Alloc[int32](s, 1000))
	require.NoError(t, stale.Close())
	b := must(memory.From(s, count(1000)))
	offered(t, second(b.Export()))
	require.NoError(t, second(b.Export()))

	require.NoError(t, stale.Release())
	assert.Equal(t, count(1000), must(b.ToHost(s)), "an earlier loan cannot free it")
	require.NoError(t, b.Release())
	stats := must(memory.ReadPoolStats(s.Context()))
	assert.Zero(t, stats.Cached)
	assert.Zero(t, stats.InUse)
	assert.ErrorIs(t, second(b.Export()), driver.ErrClosed)
}

func TestBadHandles(t *testing.T) {
	s := open(t, "emu")
	c, h := s.Context(), must(must(memory.Alloc[int32](s, 3)).Export())
	var none *driver.IPCEvent
	for i, err := range []error{
		second(memory.Import[int64](c, h)),
		second(memory.Import[int32](c, memory.IPCHandle{Size: 4})),
		second(memory.Import[int32](c, memory.IPCHandle{Allocation: h.Allocation, Offset: -4, Size: 4})),
		second(memory.Import[int32](c, memory.IPCHandle{Allocation: h.Allocation, Offset: 2, Size: 4})),
		second(memory.Import[int32](nil, h)),
		second(memory.Buffer[int32]{}.Export()),
		second(c.OpenIPCEvent(none.Handle())),
		none.Record(s), none.Await(s), none.Wait(t.Context()),
	} {
		assert.ErrorIs(t, err, driver.ErrInvalid, "call %d", i)
	}
	assert.NoError(t, none.Close())
}
