package planner

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
	"github.com/oxicuda-go/oxicuda/internal/rt/fake"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
)

func TestWhatIsJoined(t *testing.T) {
	h100 := clustered
	h100.Processors = 132
	for _, c := range []struct {
		batch    int
		shape    []int
		launches int
	}{
		{1, []int{256, 256, 256}, 2}, {256, []int{512, 512}, 1}, {64, []int{1 << 20}, 1},
		{8, []int{512, 512}, 2},     // all of it stays in the cache
		{8, []int{2048, 2048}, 2},   // no item does
		{0, []int{512, 512}, 2},     // there is nothing to do
		{64, []int{16, 1 << 16}, 2}, // a cluster has the first pass
	} {
		p := packedProblem(h100, arith.Single, c.batch, c.shape...)
		require.Len(t, p.Schedule(p.Choose()).Passes, c.launches, "%+v", c)
	}
}

// The device has an H100's features and does nothing, so every allocation is ours.
func TestJoinedCallsAllocateNothing(t *testing.T) {
	device := fake.New(t)
	device.Null = true
	gpu, err := driver.Open(device.Name())
	require.NoError(t, err)
	defer gpu.Close()
	p := packedProblem(gpu.Device(), arith.Single, 64, 1<<20)
	schedule := p.Schedule(p.Choose())
	require.NotNil(t, schedule.Passes[0].Then)
	program, err := schedule.Compile(gpu)
	require.NoError(t, err)
	data, err := memory.Alloc[byte](gpu.Stream(), 8*p.Span(p.Dst))
	require.NoError(t, err)
	require.Zero(t, testing.AllocsPerRun(10, func() { err = program.Run(gpu.Stream(), pass.Call{Dst: data, Src: data, Scale: 1}) }))
	require.NoError(t, err)
}

// joinCase is a problem, and a kind of transform.
type joinCase struct {
	kind  string
	batch int
	shape []int
}

func (c joinCase) schedule(d driver.Device) pass.Schedule {
	p := packedProblem(d, arith.Single, c.batch, c.shape...)
	switch c.kind {
	case "real":
		p.Dst = Packed(p.Halved().Shape)
		return p.RealSchedule()
	case "inverse real":
		p.Src = Packed(p.Halved().Shape)
		return p.InverseRealSchedule()
	}
	return p.Schedule(p.Choose())
}

// TestJoinedPasses holds them to separate ones, out of place in a graph, and in place. Tiles straddle the items.
// A GPU repeats each at full size, where a tile that did not wait would show.
func TestJoinedPasses(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, clusterNeeds)
	d, runs := s.Context().Device(), 10
	cases := []joinCase{
		{"complex", 1, []int{256, 256, 256}}, {"complex", 25, []int{480, 640}}, {"complex", 9, []int{1024, 1024}}, {"complex", 90, []int{100000}},
		{"complex", 9000, []int{30, 37}}, {"real", 70, []int{500, 500}}, {"inverse real", 70, []int{500, 500}},
	}
	if gputest.Small(s) {
		d.Processors, d.MaxShared, runs = 1, 16<<10, 1
		cases = []joinCase{{"complex", 1, []int{70, 20, 37}}, {"complex", 12, []int{4375}}, {"real", 70, []int{30, 50}}, {"inverse real", 70, []int{30, 50}}}
	}
	separate := d
	separate.Processors = 0 // for which no item is small enough
	for _, c := range cases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			size := product(c.shape)
			var src, want, got memory.Buffer[byte]
			for _, b := range []*memory.Buffer[byte]{&src, &want, &got} {
				*b = pass.Bytes(gputest.InOut(t, s, make([]float32, 2*c.batch*size)))
			}
			fill(t, s, arith.Single, src)
			compile := func(schedule pass.Schedule) func(s *driver.Stream, dst, src memory.Buffer[byte]) error {
				program, err := schedule.Compile(s.Context())
				require.NoError(t, err)
				t.Cleanup(program.Close)
				return func(s *driver.Stream, dst, src memory.Buffer[byte]) error {
					return program.Run(s, pass.Call{Dst: dst, Src: src, Conjugate: c.kind != "real", Scale: 1 / math.Sqrt(float64(size))})
				}
			}
			joined, apart := c.schedule(d), c.schedule(separate)
			require.Len(t, joined.Passes, len(apart.Passes)-1)
			require.NoError(t, compile(apart)(s, want, src))
			run := compile(joined)
			graph, err := s.Context().Capture(func(s *driver.Stream) error { return run(s, got, src) })
			require.NoError(t, err)
			defer graph.Close()
			for range runs {
				require.NoError(t, got.Clear(s))
				require.NoError(t, graph.Replay(s))
				require.Zero(t, countWrong(t, s, arith.Single, got, want))
				if c.kind == "complex" {
					require.NoError(t, memory.Copy(s, got, src))
					require.NoError(t, run(s, got, got))
					require.Zero(t, countWrong(t, s, arith.Single, got, want), "in place")
				}
			}
		})
	}
}
