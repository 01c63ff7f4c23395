package device

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func open(t *testing.T) *haltest.Rig { return haltest.Open(t, NewAdapter(hostAdapter(t)), "") }

// altered is an adapter that claims less than it has, or whose device is wrapped.
type altered struct {
	host.Adapter
	info func(*host.Info)
	wrap func(host.Device) host.Device
}

func (a altered) Info() host.Info {
	info := a.Adapter.Info()
	if a.info != nil {
		a.info(&info)
	}
	return info
}

func (a altered) Open() (host.Device, error) {
	d, err := a.Adapter.Open()
	if err == nil && a.wrap != nil {
		d = a.wrap(d)
	}
	return d, err
}

func (a altered) open(t *testing.T) *haltest.Rig {
	a.Adapter = hostAdapter(t)
	return haltest.Open(t, NewAdapter(a), "")
}

func span(s hal.Span, offset, size int) hal.Span {
	return hal.Span{Memory: s.Memory, Offset: offset, Size: size}
}

func TestConformance(t *testing.T) { haltest.Run(t, NewAdapter(hostAdapter(t)), "") }

func TestInfo(t *testing.T) {
	a := hostAdapter(t)
	info := NewAdapter(a).Info()
	t.Logf("%+v", a.Info())
	assert.Zero(t, info.Features&^ir.FeatSubgroups)
	assert.LessOrEqual(t, info.MaxBuffer, a.Info().BindingSize)
	_, err := NewAdapter(a).Open("sm_80")
	assert.ErrorIs(t, err, hal.ErrUnsupported)
}

// The native host knows the size of a subgroup only by the device's name.
func TestSubgroupSizeIsTrue(t *testing.T) {
	r := open(t)
	d := r.Device.(*device)
	if !d.target.Subgroups {
		t.Skip("the device lacks subgroups")
	}
	text := `@group(0) @binding(1) var<storage, read_write> out: array<u32>;
		@compute @workgroup_size(64) fn main(@builtin(subgroup_size) size: u32) { out[0] = size; }`
	if !d.target.Naga {
		text = "enable subgroups;" + text
	}
	p, err := d.newPipeline(host.Shader{Text: text, Entry: "main", ArgsSize: 16, Writable: []bool{true}})
	r.Must(err)
	out := r.Alloc(4)
	r.Must(r.Queue.(*queue).add(&work{op{pipeline: p, grid: [3]int{1, 1, 1}}, make([]byte, 16), []*memory{memoryOf(out)}}))
	assert.Equal(t, []uint32{uint32(d.info.SubgroupSize)}, r.Words(out))
}

// TestMoves checks transfers at random offsets against the same on the host.
func TestMoves(t *testing.T) {
	const size = 1203
	r, random := open(t), rand.New(rand.NewPCG(1, 2))
	spans, model := [2]hal.Span{r.Alloc(size), r.Alloc(size)}, [2][size]byte{}
	r.Must(errors.Join(r.Queue.Zero(spans[0]), r.Queue.Zero(spans[1])))
	for step := range 1500 {
		i, j, n := random.IntN(2), random.IntN(2), 1+random.IntN([]int{9, 600}[step%2])
		to, from := random.IntN(size-n+1), random.IntN(size-n+1)
		if step%5 == 0 {
			to, from, n = to&^3, from&^3, n&^3
		}
		dst, want := span(spans[i], to, n), model[i][to:to+n]
		switch choice := random.IntN(5); {
		case choice == 0:
			clear(want)
			r.Must(r.Queue.Zero(dst))
		case choice < 3 && (i != j || to+n <= from || from+n <= to):
			copy(want, model[j][from:])
			r.Must(r.Queue.Copy(dst, span(spans[j], from, n)))
		default:
			for k := range want {
				want[k] = byte(random.Uint32())
			}
			r.Must(r.Queue.Upload(dst, want))
		}
		if step%7 == 1 { // as the last step is
			got, skip := make([]byte, size-3), step%4
			r.Must(r.Queue.Download(got, span(spans[i], skip, len(got))))
			require.True(t, bytes.Equal(model[i][skip:][:len(got)], got), "step %d", step)
		}
	}
}

func TestGridBeyondOneDispatch(t *testing.T) {
	const n = 32 * (1<<16 + 5)
	r := open(t)
	x, sum := r.From(haltest.Count(0, n)), r.Alloc(4*n)
	zeros := r.Alloc(4 * n)
	r.Must(r.Queue.Zero(zeros))
	r.Must(r.Queue.Launch(r.Compile(haltest.Add()), haltest.AddLaunch(sum, x, zeros, 3)))
	assert.True(t, slices.Equal(haltest.Count(3, n), r.Words(sum)))
}

func TestTooManyAllocations(t *testing.T) {
	r := altered{info: func(i *host.Info) { i.StorageBuffers = 2 }}.open(t)
	p, x, sum := r.Compile(haltest.Add()), r.From(haltest.Count(0, 64)), r.Alloc(128)
	assert.ErrorIs(t, r.Queue.Launch(p, haltest.AddLaunch(sum, x, r.Alloc(128), 0)), hal.ErrLimit)
	r.Must(r.Queue.Launch(p, haltest.AddLaunch(sum, span(x, 0, 128), span(x, 4, 128), 0)))
	assert.Equal(t, []uint32{1, 3, 5}, r.Words(sum)[:3])
}

func TestHeldQueueHoldsNoOther(t *testing.T) {
	r := open(t)
	p, counter := r.Compile(haltest.Add()), r.From(make([]uint32, 32))
	zeros := r.From(make([]uint32, 32))
	r.Finish()
	held, follower, e, gate := r.NewQueue(), r.NewQueue(), r.NewEvent(), make(chan struct{})
	r.Must(held.Call(func() { <-gate }))
	const launches = maxReadyOps + 10
	for range launches {
		r.Must(held.Launch(p, haltest.AddLaunch(counter, counter, zeros, 1)))
	}
	r.Must(errors.Join(held.Record(e), follower.Await(e), follower.Record(e)))
	assert.Zero(t, r.Words(counter)[0])

	close(gate)
	for done := false; !done; { // polling must do, even in a browser
		var err error
		done, err = e.Done()
		r.Must(err)
	}
	assert.Equal(t, uint32(launches), r.Words(counter)[31])
}

func TestTimesWorkWithEitherClock(t *testing.T) {
	for _, timestamps := range []bool{true, false} {
		r := altered{info: func(i *host.Info) { i.Timestamps = i.Timestamps && timestamps }}.open(t)
		start, end, big := r.NewEvent(), r.NewEvent(), r.Alloc(8<<20)
		r.Must(errors.Join(r.Queue.Record(start), r.Queue.Zero(span(big, 1, big.Size-1)), r.Queue.Record(end)))
		r.Must(end.Wait(context.Background()))
		elapsed, err := end.Since(start)
		r.Must(err)
		assert.Positive(t, elapsed)
		assert.Equal(t, r.Device.(*device).period > 0, end.(*event).mark.Load().ticks > 0)
	}
}

func TestShaderLog(t *testing.T) {
	r := open(t)
	_, err := r.Device.(*device).newPipeline(host.Shader{Text: "fn main() { let x = misspelt; }", Entry: "main", ArgsSize: 16})
	assert.ErrorIs(t, err, hal.ErrCompile)
	assert.ErrorContains(t, err, "misspelt")
	assert.Equal(t, haltest.Count(1, 4), r.Words(r.From(haltest.Count(1, 4))), "the device still works")
}

// overrun spoils each submission with a command that WebGPU refuses.
type overrun struct{ host.Device }

func (o overrun) Submit(commands []host.Command) (host.Submission, error) {
	return o.Device.Submit(append(commands, host.Command{Op: host.Clear, Dst: commands[0].Dst, Size: 1 << 30}))
}

func TestRefusedWorkIsAFault(t *testing.T) {
	r := altered{wrap: func(d host.Device) host.Device { return overrun{d} }}.open(t)
	words, held, e, gate := r.Alloc(16), r.NewQueue(), r.NewEvent(), make(chan struct{})
	defer close(gate)
	r.Must(errors.Join(held.Call(func() { <-gate }), held.Record(e)))

	err := r.Queue.Download(make([]byte, 16), words)
	assert.ErrorIs(t, err, hal.ErrFault)
	assert.ErrorContains(t, err, "WebGPU refused a command")
	assert.ErrorIs(t, e.Wait(context.Background()), hal.ErrFault)
	assert.ErrorIs(t, r.Queue.Zero(words), hal.ErrFault)
	_, err = r.Device.Alloc(1)
	assert.ErrorIs(t, err, hal.ErrFault)
}

func TestClosedMemoryLeavesNoGroup(t *testing.T) {
	r := open(t)
	m, err := r.Device.Alloc(8)
	r.Must(err)
	r.Must(r.Queue.Zero(hal.Span{Memory: m, Size: 1}))
	r.Finish()
	cache := &r.Device.(*device).groups
	assert.Len(t, cache.known, 1)
	r.Must(m.Close())
	assert.Empty(t, cache.known)
}

func TestWarmLaunchAllocatesNothing(t *testing.T) {
	r := open(t)
	p, l := r.Compile(haltest.Add()), haltest.AddLaunch(r.Alloc(128), r.Alloc(128), r.Alloc(128), 0)
	launch := func() { _ = r.Queue.Launch(p, l) }
	r.Must(r.Queue.Launch(p, l))
	r.Finish()
	assert.Zero(t, testing.AllocsPerRun(2000, launch))
	r.Finish()
}
