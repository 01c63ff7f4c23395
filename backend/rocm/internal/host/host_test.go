package host

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/diskcache"
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hiptest"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

type environment map[string]string

func (e environment) on(goos string) search {
	return search{goos, func(name string) string { return e[name] }}
}

// standIn is the library of package hiptest, which all the tests share.
type standIn struct {
	*dynlib.Library
	path string
	gpus []hal.Adapter
}

var (
	loadedStandIn *standIn
	installed     = New()
)

// useStandIn fails the test if it leaves a stream, an event, a module or memory behind.
func useStandIn(t *testing.T) *standIn {
	t.Helper()
	t.Setenv(diskcache.Variable, "off")
	if loadedStandIn == nil {
		s := &standIn{path: hiptest.Build(t)}
		var err error
		s.Library, err = dynlib.Open(s.path)
		require.NoError(t, err)
		s.gpus, err = discover(environment{runtimeVariable: s.path}.on("linux"))
		require.NoError(t, err)
		loadedStandIn = s
	}
	s := loadedStandIn
	t.Cleanup(func() { assert.Zero(t, s.count("standinLive")) })
	return s
}

func (s *standIn) count(function string) int { return int(int32(s.Func(function).Call())) }

// testAdapter returns the ROCm device that OXICUDA_DEVICE names, or else the stand-in's first.
func testAdapter(t *testing.T) *adapter {
	t.Helper()
	name := strings.Split(os.Getenv("OXICUDA_DEVICE")+":", ":")
	if name[0] != "rocm" {
		return useStandIn(t).gpus[0].(*adapter)
	}
	t.Setenv(diskcache.Variable, "off")
	gpus, err := installed.Adapters()
	require.NoError(t, err)
	index, _ := strconv.Atoi(name[1]) // none means device 0
	require.Less(t, index, len(gpus))
	return gpus[index].(*adapter)
}

func TestConformance(t *testing.T) {
	a := testAdapter(t)
	t.Logf("%+v", a.info)
	haltest.Run(t, a, "")
}

func TestEachFamilyIsDescribed(t *testing.T) {
	gpus := useStandIn(t).gpus
	for index, want := range map[int]struct {
		arch     string
		lanes    int
		matrices bool
	}{
		hiptest.GFX90A: {"gfx90a", 64, true}, hiptest.GFX942: {"gfx942", 64, true},
		hiptest.GFX1030: {"gfx1030", 32, false}, hiptest.GFX1100: {"gfx1100", 32, true}, hiptest.GFX1201: {"gfx1201", 32, true},
	} {
		info := gpus[index].Info()
		assert.Equal(t, want.arch, info.Arch)
		assert.Equal(t, want.lanes, info.SubgroupSize, want.arch)
		assert.Equal(t, want.matrices, info.Features.Has(ir.FeatCooperative), want.arch)
		assert.Equal(t, want.matrices, len(info.Matrices) > 0, want.arch)
		assert.True(t, info.Features.Has(ir.FeatPortable) && info.Software, want.arch)
		assert.Equal(t, "HIP 6.3.42134", info.Driver)
	}
	_, err := gpus[hiptest.Unknown].Open("")
	require.ErrorIs(t, err, hal.ErrUnsupported)
	assert.ErrorContains(t, err, "gfx1999")
}

// add enqueues the adding of 5 to each word of a span.
func add(r *haltest.Rig, p hal.Program, s hal.Span) {
	r.T.Helper()
	r.Must(r.Queue.Launch(p, haltest.AddLaunch(s, s, r.From(make([]uint32, s.Size/4)), 5)))
}

func TestLongGridsAreSplit(t *testing.T) {
	a := *testAdapter(t)
	a.maxSpan = 3*32 + 1
	r := haltest.Open(t, &a, "")
	const n = 11 * 32
	words := r.From(haltest.Count(0, n))
	add(r, r.Compile(haltest.Add()), words)
	assert.Equal(t, haltest.Count(5, n), r.Words(words))
}

func TestLaunchingAllocatesNothing(t *testing.T) {
	r := haltest.Open(t, testAdapter(t), "")
	p, words := r.Compile(haltest.Add()), r.From(make([]uint32, 32))
	l := haltest.AddLaunch(words, words, r.From(make([]uint32, 32)), 1)
	assert.Zero(t, testing.AllocsPerRun(99, func() {
		if err := r.Queue.Launch(p, l); err != nil {
			t.Error(err)
		}
	}))
	assert.EqualValues(t, 100, r.Words(words)[31])
}

func TestForeignCodeIsRefused(t *testing.T) {
	_, err := haltest.Open(t, testAdapter(t), "").Device.Load([]byte(haltest.ForeignPTX))
	require.ErrorIs(t, err, hal.ErrUnsupported)
}

func TestAFaultIsSticky(t *testing.T) {
	s := useStandIn(t)
	setFault := func(code int) { s.Func("standinFault").Call(dynlib.Int(hiptest.GFX1100), dynlib.Int(code)) }
	t.Cleanup(func() { setFault(0) })
	r, bystander := haltest.Open(t, s.gpus[hiptest.GFX1100], ""), haltest.Open(t, s.gpus[hiptest.GFX942], "")
	d, q, e, p, words := r.Device, r.Queue, r.NewEvent(), r.Compile(haltest.Add()), r.From(make([]uint32, 32))

	gate := make(chan struct{})
	r.Must(q.Call(func() { <-gate }))
	r.Must(q.Call(func() { t.Error("a callback ran after the fault") }))
	setFault(700)
	close(gate)
	fault := q.Download(make([]byte, words.Size), words)
	require.ErrorIs(t, fault, hal.ErrFault)
	assert.ErrorContains(t, fault, "hipErrorIllegalAddress (700)")

	last := func(_ any, err error) error { return err }
	for i, err := range []error{
		last(d.Alloc(4)), last(d.NewQueue()), last(d.NewEvent(false)), last(d.Compile(haltest.Add(), ir.Variant{})), last(d.Load(nil)),
		q.Launch(p, haltest.AddLaunch(words, words, words, 0)), q.Upload(words, make([]byte, words.Size)), q.Upload(hal.Span{}, nil),
		q.Copy(hal.Span{}, hal.Span{}), q.Zero(words), q.Record(e), q.Await(e), q.Call(func() {}),
		last(e.Done()), e.Wait(t.Context()), last(e.Since(e)),
	} {
		assert.Same(t, fault, err, i)
	}
	assert.Equal(t, haltest.Count(1, 4), bystander.Words(bystander.From(haltest.Count(1, 4))))
}

func TestPeers(t *testing.T) {
	gpus := useStandIn(t).gpus
	to, from, far := haltest.Open(t, gpus[0], ""), haltest.Open(t, gpus[1], ""), haltest.Open(t, gpus[2], "")
	d := to.Device.(*device)
	require.True(t, d.IsPeer(from.Device))
	for other, want := range map[hal.Device]bool{from.Device: true, far.Device: false, haltest.Open(t, gpus[0], "").Device: true} {
		can, err := d.CanAccess(other)
		require.NoError(t, err)
		assert.Equal(t, want, can)
	}
	for _, allow := range []bool{true, true, false, false} {
		require.NoError(t, d.SetAccess(from.Device, allow))
	}

	src, dst, written := from.From(haltest.Count(1, 8)), to.Alloc(32), from.NewEvent()
	from.Must(from.Queue.Record(written))
	to.Must(to.Queue.Await(written))
	to.Must(d.CopyPeer(to.Queue, dst, from.Device, src))
	assert.Equal(t, haltest.Count(1, 8), to.Words(dst))
}
