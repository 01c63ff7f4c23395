package planner

import (
	"cmp"
	"fmt"
	"math/cmplx"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/fft/internal/chip"
	"github.com/oxicuda-go/oxicuda/fft/internal/pass"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var clustered = driver.Device{MaxThreads: 1024, MaxShared: 227 << 10, Features: clusterNeeds}

func TestClustersSavePasses(t *testing.T) {
	for n, passes := range map[int]int{1 << 14: 1, 1 << 15: 1, 3 << 14: 1, 1 << 17: 1, 1 << 18: 2, 16807: 2, 8198: 1, 65521: 1, 65537: 3, 1 << 24: 2} {
		p := packedProblem(clustered, arith.Single, 1, n)
		c := p.Choose()
		require.NoError(t, p.Check(c))
		require.Len(t, p.Schedule(c).Passes, passes, "length %d", n)
		if p.Device = large; c[0].Tilings[0].Blocks > 1 {
			require.ErrorIs(t, p.Check(c), driver.ErrInvalid)
		}
	}
}

// TestClustersLeaveRoomForBarriers has lengths whose parts could fill the shared memory of an sm_120.
func TestClustersLeaveRoomForBarriers(t *testing.T) {
	d := clustered
	d.MaxShared = 99 << 10
	for _, shape := range [][]int{{d.MaxShared}, {d.MaxShared / 8, 64}} {
		p := packedProblem(d, arith.Single, 1, shape...)
		for _, r := range p.Candidates(0) {
			for _, x := range r.Tilings {
				if x.Blocks > 1 {
					require.LessOrEqual(t, 8*x.Lines*x.Length()/x.Blocks+chip.CrossingBytes, d.MaxShared, "%v", r)
				}
			}
		}
	}
}

// TestClustersAndPrefetching forces them at small sizes, in place and with a ragged last tile.
func TestClustersAndPrefetching(t *testing.T) {
	for _, c := range []struct {
		columns, batch int
		tilings        []Tiling
	}{
		{1, 3, []Tiling{cluster(4, 1, 32, 1, 4, 4, 4, 4)}},
		{1, 3, []Tiling{cluster(2, 2, 32, 1, 5, 3, 6, 2)}},
		{21, 1, []Tiling{cluster(8, 4, 32, 1, 2, 8, 8)}},
		{1, 1, []Tiling{cluster(2, 4, 64, 1, 4, 4, 4), tiling(32, 64, 1, 3, 2)}},
		{1, 1, []Tiling{tiling(4, 32, 1, 6), cluster(2, 4, 64, 1, 4, 4, 4)}},
		{37, 2, []Tiling{tiling(4, 32, 1, 4, 3)}},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			s, route := gputest.Stream(t), Route{Method: Direct}
			for _, tiling := range c.tilings {
				if tiling.Blocks > 1 {
					gputest.Require(t, s, clustered.Features)
				}
				route.Tilings = append(route.Tilings, tiling.leading(1))
			}
			requireRight(t, s, route, product(route.Lengths()), c.columns, c.batch)
		})
	}
}

func TestBluesteinInACluster(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, clusterNeeds)
	requireRight(t, s, Route{Bluestein, []Tiling{cluster(2, 1, 32, 1, 6, 4, 4, 2)}}, 83, 1, 2)
}

// TestClustersRepeat looks for races, which show only when many clusters share each multiprocessor.
func TestClustersRepeat(t *testing.T) {
	s := gputest.Stream(t)
	gputest.Require(t, s, clusterNeeds)
	if gputest.Small(s) {
		t.Skip("needs a GPU")
	}
	const bytes, runs = 256 << 20, 30
	var buffers [3]memory.Buffer[byte]
	for i := range buffers {
		var err error
		buffers[i], err = memory.Alloc[byte](s, bytes)
		require.NoError(t, err)
		defer buffers[i].Close()
	}
	src, want, got := buffers[0], buffers[1], buffers[2]
	for precision, shapes := range map[arith.Precision][][]int{
		arith.Single: {{1 << 15}, {1 << 16}, {40000}, {10007}, {4096, 4096}, {1 << 24}},
		arith.Double: {{1 << 15}},
	} {
		fill(t, s, precision, src)
		for _, shape := range shapes {
			p := packedProblem(s.Context().Device(), precision, bytes/precision.ComplexSize()/product(shape), shape...)
			choice := p.Choose()
			require.Greater(t, choice[0].Tilings[0].Blocks, 1, "%v", shape)
			program, err := p.Schedule(choice).Compile(s.Context())
			require.NoError(t, err)
			count := gputest.InOut(t, s, []uint32{0})
			require.NoError(t, cmp.Or(want.Fill(s, 0), got.Fill(s, 0), program.Run(s, pass.Call{Dst: want, Src: src, Scale: 1})))
			for range runs {
				require.NoError(t, program.Run(s, pass.Call{Dst: got, Src: src, Scale: 1}))
				require.NoError(t, launch.Run(s, changes, launch.For(bytes>>8), count, reals[uint32](t, got), reals[uint32](t, want)))
			}
			require.Zero(t, gputest.Read(t, s, count)[0], "words that changed, by %v", choice)
			program.Close()
		}
	}
}

var changes = ptx.Define("changes", func(k *ptx.Builder, count ptx.InOut[uint32], a, b ptx.In[uint32]) {
	for i := range k.GridStride(a.Len()) {
		k.If(a.At(i).Ne(b.At(i)), func() { count.AtomicAdd(k.Int(0), ptx.Const[uint32](k, 1)) })
	}
})

// requireRight checks a route, in place, on the columns of a batch of matrices with n rows.
func requireRight(t *testing.T, s *driver.Stream, r Route, n, columns, batch int) {
	t.Helper()
	p := packedProblem(s.Context().Device(), arith.Single, batch, n, columns)
	var schedule pass.Schedule
	p.AddAxis(&schedule, 0, r, Array{Buffer: pass.Src, Layout: p.Src}, Array{Buffer: pass.Dst, Layout: p.Dst})
	schedule.Passes[0].Backward = batch > 1
	program, err := schedule.Compile(s.Context())
	require.NoError(t, err)
	defer program.Close()

	x := gputest.Random[float32](1, 2*batch*p.Size())
	data := gputest.InOut(t, s, slices.Clone(x))
	require.NoError(t, program.Run(s, pass.Call{Dst: pass.Bytes(data), Src: pass.Bytes(data), Scale: 1}))
	y := gputest.Read(t, s, data)
	at := func(parts []float32, i int) complex128 { return complex128(complex(parts[2*i], parts[2*i+1])) }
	for column := range batch * columns {
		line, first := make([]complex128, n), column/columns*p.Size()+column%columns
		for i := range line {
			line[i] = at(x, first+i*columns)
		}
		for k, want := range fourier.NewCmplxFFT(n).Coefficients(nil, line) {
			require.Less(t, cmplx.Abs(at(y, first+k*columns)-want), 1e-5)
		}
	}
}
