package host

import (
	"context"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/spirv"
	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
)

const testDriverVariable = "OXICUDA_ZE_TEST_DRIVER"

// The test driver's devices.
const (
	modern = iota
	old
	firstTile
	secondTile
)

var shared = New()

// onEach runs a test on both of the test driver's GPUs, or else on the one that OXICUDA_DEVICE names.
func onEach(t *testing.T, test func(*testing.T, hal.Adapter)) {
	indices := []int{modern, old}
	if os.Getenv(testDriverVariable) == "" {
		parts := append(strings.Split(os.Getenv("OXICUDA_DEVICE"), ":"), "")
		if parts[0] != name {
			t.Skip("this needs a Level Zero device; run scripts/test-devices.sh levelzero")
		}
		index, _ := strconv.Atoi(parts[1]) // a cap alone means device 0
		indices = []int{index}
	}
	for _, index := range indices {
		t.Run(deviceName(index), func(t *testing.T) { test(t, adapterAt(t, index)) })
	}
}

func adapterAt(t *testing.T, index int) hal.Adapter {
	t.Helper()
	_, err := shared.Tiles(index)
	require.NoError(t, err)
	return shared.Adapter(index)
}

// control calls the test driver's own functions.
type control struct{ *dynlib.Library }

func (c control) call(name string, args ...dynlib.Arg) int {
	return int(int32(c.Func(name).Call(args...)))
}

// pause stops the devices until resume is called.
func (c control) pause(t *testing.T) (resume func()) {
	c.call("test_pause", dynlib.Int(1))
	resume = func() { c.call("test_pause", dynlib.Int(0)) }
	t.Cleanup(resume)
	return resume
}

// testDriver skips a test on any other, and fails one that leaks.
func testDriver(t *testing.T) control {
	t.Helper()
	path := os.Getenv(testDriverVariable)
	if path == "" {
		t.Skip("this needs the test driver; run scripts/test-devices.sh levelzero")
	}
	library, err := dynlib.Open(path)
	require.NoError(t, err)
	c := control{library}
	t.Cleanup(func() { assert.Zero(t, c.call("test_live"), "objects that were never released") })
	return c
}

func record(r *haltest.Rig, q hal.Queue) hal.Event {
	e := r.NewEvent()
	r.Must(q.Record(e))
	return e
}

func isDone(r *haltest.Rig, e hal.Event) bool {
	done, err := e.Done()
	r.Must(err)
	return done
}

func TestConformance(t *testing.T) {
	onEach(t, func(t *testing.T, a hal.Adapter) {
		t.Logf("%+v", a.Info())
		haltest.Run(t, a, "")
	})
}

func TestTilesFollowTheDevices(t *testing.T) {
	testDriver(t)
	listed, err := shared.Adapters()
	require.NoError(t, err)
	require.Len(t, listed, 2, "neither tiles nor the NPU")
	assert.Contains(t, listed[old].Info().Model, "integrated")
	assert.Equal(t, "Test GPU on PoCL (tile 1 of levelzero:0)", shared.Adapter(secondTile).Info().Model)
	assert.Equal(t, listed[modern].Info().Memory/2, shared.Adapter(secondTile).Info().Memory)
	assert.Nil(t, shared.Adapter(secondTile+1))
	assert.Equal(t, spirv.KernelTarget{SubgroupSize: 16, XMX: true, Float16: true, Float64: true, Atomics64: true, AtomicAdd32: true, IEEE: true}, listed[modern].(*adapter).target)
	assert.Equal(t, spirv.KernelTarget{SubgroupSize: 8, Atomics64: true}, listed[old].(*adapter).target)

	for index, want := range [][]string{{"levelzero:2", "levelzero:3"}, {"levelzero:1"}, {"levelzero:2"}} {
		tiles, err := shared.Tiles(index)
		require.NoError(t, err)
		assert.Equal(t, want, tiles)
	}
	for _, index := range []int{-1, secondTile + 1} {
		_, err = shared.Tiles(index)
		require.ErrorIs(t, err, hal.ErrNoDevice)
	}
}

func TestNilDereferencesStillPanic(t *testing.T) {
	onEach(t, func(t *testing.T, _ hal.Adapter) {
		assert.Panics(t, func() { _ = (*program)(nil).Name() })
	})
}

func TestLaunchingAllocatesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, a hal.Adapter) {
		r := haltest.Open(t, a, "")
		p, x := r.Compile(haltest.Add()), r.From(haltest.Count(0, 32))
		l := haltest.AddLaunch(r.Alloc(x.Size), x, x, 0)
		assert.Zero(t, testing.AllocsPerRun(100, func() { _ = r.Queue.Launch(p, l) }))

		l.Block[0] = 1 << 20
		require.ErrorIs(t, r.Queue.Launch(p, l), hal.ErrLimit)
		r.Finish()
	})
}

func TestAHeldQueueKeepsItsLaunchAndDelaysNoOther(t *testing.T) {
	onEach(t, func(t *testing.T, a hal.Adapter) {
		r := haltest.Open(t, a, "")
		p, x, sum, held := r.Compile(haltest.Add()), r.From(make([]uint32, 32)), r.Alloc(128), r.NewQueue()
		y := r.From(haltest.Count(0, 32))
		r.Finish()
		gate := make(chan struct{})
		r.Must(held.Call(func() { <-gate }))
		l := haltest.AddLaunch(sum, x, y, 5)
		r.Must(held.Launch(p, l))
		clear(l.Args)
		e := record(r, held)

		assert.Equal(t, haltest.Count(0, 32), r.Words(y))
		close(gate)
		r.Must(r.Queue.Await(e))
		assert.Equal(t, haltest.Count(5, 32), r.Words(sum))
	})
}

func TestAnAwaitedEventOutlivesItsMark(t *testing.T) {
	c := testDriver(t)
	onEach(t, func(t *testing.T, a hal.Adapter) {
		r := haltest.Open(t, a, "")
		other, d := r.NewQueue(), r.Device.(*device)
		for range 3 * poolSize {
			resume := c.pause(t)
			e := record(r, r.Queue)
			r.Must(other.Await(e))
			assert.False(t, other.(*queue).held, "the device does the waiting")
			resume()
			r.Must(e.Wait(t.Context()))
			r.Must(record(r, other).Wait(t.Context()))
		}
		assert.Len(t, d.pools, 1, "events are recycled")

		resume := c.pause(t)
		for range 2 * poolSize {
			record(r, other)
		}
		resume()
		assert.Greater(t, len(d.pools), 1)
	})
}

func TestTilesCopyToEachOther(t *testing.T) {
	c := testDriver(t)
	from, to := haltest.Open(t, adapterAt(t, firstTile), ""), haltest.Open(t, adapterAt(t, secondTile), "")
	peer := to.Device.(hal.Peer)
	require.True(t, peer.IsPeer(from.Device))
	assert.False(t, peer.IsPeer(haltest.Open(t, adapterAt(t, old), "").Device))

	dst := to.Alloc(16)
	resume := c.pause(t)
	src := from.From(haltest.Count(1, 4))
	to.Must(to.Queue.Await(record(from, from.Queue)))
	to.Must(peer.CopyPeer(to.Queue, dst, from.Device, src))
	assert.False(t, isDone(to, record(to, to.Queue)))
	resume()
	assert.Equal(t, haltest.Count(1, 4), to.Words(dst))
}

func TestUnifiedMemoryMigratesWhereItCan(t *testing.T) {
	c := testDriver(t)
	for index, hints := range []int{modern: 3, old: 0} {
		r, before := haltest.Open(t, adapterAt(t, index), ""), c.call("test_hints")
		d := r.Device.(hal.Unifier)
		m, offset, err := d.AllocUnified(4)
		r.Must(err)
		s := hal.Span{Memory: m, Offset: offset, Size: 4}
		copy(m.Bytes(offset, 4), []byte{7, 0, 0, 0})
		r.Must(d.Prefetch(r.Queue, s, false))
		r.Must(d.Advise(s, hal.ReadMostly, false, true))
		r.Must(d.Advise(s, hal.PreferredLocation, false, false))
		assert.Equal(t, []uint32{7}, r.Words(s))
		assert.Equal(t, hints, c.call("test_hints")-before)
		r.Must(m.Close())
	}
}

func TestWrapChecksItsRange(t *testing.T) {
	onEach(t, func(t *testing.T, a hal.Adapter) {
		r := haltest.Open(t, a, "")
		m, _, err := r.Device.(hal.Pinner).AllocPinned(hal.Alignment)
		r.Must(err)
		d, at := r.Device.(hal.Wrapper), m.(hal.Addressed).Address()
		_, offset, err := d.Wrap(at+12, hal.Alignment-12)
		r.Must(err)
		assert.Equal(t, 12, offset)
		for address, size := range map[uint64]int{0: 1, 4096: 1, at: 1 << 30} {
			_, _, err := d.Wrap(address, size)
			require.ErrorIs(t, err, hal.ErrInvalid, "%#x", address)
		}
		r.Must(m.Close())
	})
}

func TestARangeGrowsByAnyStep(t *testing.T) {
	onEach(t, func(t *testing.T, a hal.Adapter) {
		r := haltest.Open(t, a, "")
		m, err := r.Device.(hal.Reserver).Reserve(9<<19 + 1) // a size that gets small pages
		r.Must(err)
		for _, size := range []int{1, 2<<20 + 1, 9 << 19} {
			r.Must(m.Commit(size))
		}
		last := hal.Span{Memory: m, Offset: 9<<19 - 4, Size: 4}
		r.Must(r.Queue.Upload(last, []byte{7, 0, 0, 0}))
		assert.Equal(t, []uint32{7}, r.Words(last))
		r.Must(m.Close())
	})
}

func TestFillsLeaveNothingInTheList(t *testing.T) {
	c := testDriver(t)
	r := haltest.Open(t, adapterAt(t, modern), "")
	x := r.Alloc(12)
	for range 3 {
		r.Must(r.Queue.(*queue).fill(x, 7, 4))
		assert.Equal(t, []uint32{7, 7, 7}, r.Words(x))
	}
	assert.Zero(t, c.call("test_patterns"))
}

func TestMemoryIsNotOverpromised(t *testing.T) {
	testDriver(t)
	r := haltest.Open(t, adapterAt(t, firstTile), "")
	info := r.Device.Info()
	for range info.Memory / info.MaxBuffer {
		r.Alloc(int(info.MaxBuffer))
	}
	_, err := r.Device.Alloc(1)
	require.ErrorIs(t, err, hal.ErrOutOfMemory)
}

func TestRefusedCode(t *testing.T) {
	testDriver(t)
	d := haltest.Open(t, adapterAt(t, modern), "").Device.(*device)
	_, err := d.build("junk", &spirv.Kernel{Code: []uint32{1}})
	require.ErrorIs(t, err, hal.ErrCompile)
	require.ErrorContains(t, err, `kernel "junk": zeModuleCreate: ZE_RESULT_ERROR_MODULE_BUILD_FAILURE (0x70000004)`)
	require.ErrorContains(t, err, "the module is not SPIR-V")
	_, err = d.Load([]byte(haltest.ForeignPTX))
	require.ErrorIs(t, err, hal.ErrUnsupported)
}

func errorOf[T any](_ T, err error) error { return err }

func TestALostDeviceFailsEveryCall(t *testing.T) {
	c := testDriver(t)
	a := adapterAt(t, modern)
	r := haltest.Open(t, a, "")
	s, finished := r.Alloc(8), record(r, r.Queue)
	r.Finish()
	resume := c.pause(t)
	r.Must(r.Queue.Call(func() { t.Error("a function ran after the loss") }))
	e := record(r, r.Queue)
	c.call("test_lose")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	fault := e.Wait(ctx)
	require.ErrorIs(t, fault, hal.ErrFault)
	assert.Equal(t, int(ze.ResultErrorDeviceLost), fault.(*hal.Error).Code) //nolint:errorlint // it is not wrapped

	for i, err := range []error{
		errorOf(r.Device.Alloc(4)), errorOf(r.Device.NewQueue()), errorOf(r.Device.NewEvent(false)), errorOf(r.Device.Load(nil)),
		r.Queue.Upload(s, make([]byte, 8)), r.Queue.Download(make([]byte, 8), s), r.Queue.Zero(s), r.Queue.Copy(hal.Span{}, hal.Span{}),
		r.Queue.Await(finished), r.Queue.Call(func() {}), errorOf(finished.Done()), finished.Wait(ctx), errorOf(finished.Since(finished)),
	} {
		assert.Same(t, fault, err, "call %d", i)
	}

	resume()
	again := haltest.Open(t, a, "")
	assert.Equal(t, haltest.Count(1, 4), again.Words(again.From(haltest.Count(1, 4))))
}

func TestAHeldLaunchThatIsRefusedIsAFault(t *testing.T) {
	testDriver(t)
	r := haltest.Open(t, adapterAt(t, modern), "")
	x, gate := r.Alloc(128), make(chan struct{})
	l := haltest.AddLaunch(x, x, x, 0)
	l.Block[0] = 1 << 20
	r.Must(r.Queue.Call(func() { <-gate }))
	r.Must(r.Queue.Launch(r.Compile(haltest.Add()), l))
	e := record(r, r.Queue)
	close(gate)
	err := e.Wait(t.Context())
	require.ErrorIs(t, err, hal.ErrFault)
	require.ErrorContains(t, err, "enqueued work was lost: zeKernelSetGroupSize")
}
