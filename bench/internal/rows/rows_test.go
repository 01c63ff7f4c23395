package rows

import (
	"errors"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

func TestSelect(t *testing.T) {
	for _, name := range Standard() {
		assert.NotNil(t, lookup(name), name)
	}
	names, err := Select([]string{"gemm/bf16/nn40", "launch", "gemm/bf16/409", "launch/empty", "gemm/bf16/3x5x7"})
	require.NoError(t, err)
	assert.Equal(t, []string{
		"gemm/bf16/nn40", "launch/empty", "gemm/bf16/4096x4096x4096", "gemm/bf16/4097x4095x4093", "gemm/bf16/3x5x7",
	}, names)
	for _, name := range []string{"fft", "launch/full", "gemm/bf16/0x1x1", "gemm/bf16/1x2", "gemm/bf16/nn99999999999"} {
		_, err := Select([]string{name})
		assert.ErrorContains(t, err, name)
	}
}

func TestParseGemm(t *testing.T) {
	for name, want := range map[string]gemmShape[bf16]{"3x5x7": {3, 5, 7, true}, "nn9": {9, 9, 9, false}} {
		got, _ := parseGemm[bf16](name)
		assert.Equal(t, want, got)
	}
}

func (g gemmShape[T]) rounded(a, b []T) []T {
	c := make([]T, g.m*g.n)
	for i := range c {
		c[i] = dtype.From[T](g.exact(a, b, i/g.n, i%g.n))
	}
	return c
}

func TestCheckFindsWrongResults(t *testing.T) {
	g := gemmShape[bf16]{70, 90, 64, true}
	a, b := normal[bf16](1, g.m*g.k), normal[bf16](2, g.n*g.k)
	right := g.rounded(a, b)
	require.NoError(t, g.check(a, b, right, right))

	last := len(right) - 1
	for _, value := range []float64{math.NaN(), right[last].Float64() + 1} {
		wrong := slices.Clone(right)
		wrong[last] = dtype.NewBFloat16(value)
		assert.ErrorContains(t, g.check(a, b, wrong, right), "row 69, column 89")
		assert.Error(t, g.check(a, b, right, wrong))
	}
	transposed := gemmShape[bf16]{g.m, g.n, g.k, false}.rounded(a, b)
	assert.ErrorContains(t, g.check(a, b, transposed, transposed), "exact sum", "both sides agree, and are wrong")
}

func open(t *testing.T) *driver.Context {
	t.Helper()
	t.Setenv("OXICUDA_TUNING_DIR", t.TempDir())
	gpu, err := driver.Open("emu")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gpu.Close()) })
	return gpu
}

func TestOurGemm(t *testing.T) {
	for _, g := range []gemmShape[bf16]{{9, 16, 24, true}, {9, 16, 24, false}} {
		a, b := normal[bf16](1, g.m*g.k), normal[bf16](2, g.n*g.k)
		ours, err := g.ours(open(t), a, b)
		require.NoError(t, err)
		assert.NoError(t, g.check(a, b, ours.result, g.rounded(a, b)))
	}
}

func TestOurFirstGemm(t *testing.T) {
	open(t)
	var out strings.Builder
	require.NoError(t, productOfOnes("emu", 16, &out))
	assert.Equal(t, "16\n", out.String())
}

func TestOurLaunches(t *testing.T) {
	each, err := ourLaunches(open(t).Stream(), 10)()
	require.NoError(t, err)
	assert.Positive(t, each)
}

func TestFastestSkipsWhatTheLibraryRefuses(t *testing.T) {
	s, err := newTimedStream(open(t))
	require.NoError(t, err)
	refused := peer.Candidate{Name: "refused", Enqueue: func() error { return errors.New("status 15") }}
	best, err := fastest(s, []peer.Candidate{
		refused,
		{Name: "slow", Enqueue: func() error { return s.Call(func() { time.Sleep(10 * time.Microsecond) }) }},
		{Name: "fast", Enqueue: func() error { return nil }},
	})
	require.NoError(t, err)
	assert.Equal(t, "fast", best.Name)

	_, err = fastest(s, []peer.Candidate{refused})
	assert.ErrorContains(t, err, "status 15")
}

func TestFirstResult(t *testing.T) {
	sh := testenv.Tool(t, "sh")
	_, rest, err := firstResult(exec.Command(sh, "-c", "echo 1024 PyTorch 2"))
	require.NoError(t, err)
	assert.Equal(t, "PyTorch 2", rest)
	_, _, err = firstResult(exec.Command(sh, "-c", "echo 0"))
	assert.ErrorContains(t, err, "not 1024")
	_, _, err = firstResult(exec.Command(sh, "-c", "echo no torch >&2; exit 1"))
	assert.ErrorContains(t, err, "no torch")
}

func TestGemmAgainstCuBLAS(t *testing.T) {
	device := os.Getenv("OXICUDA_DEVICE")
	if !strings.HasPrefix(device, "cuda") || os.Getenv("OXICUDA_SMALL") != "" {
		t.Skip("it needs OXICUDA_DEVICE to name a CUDA device, and no sanitizer")
	}
	t.Setenv("OXICUDA_TUNING_DIR", t.TempDir())
	row, err := Measure("gemm/bf16/200x136x72", Options{Device: device, Python: "python3"})
	if errors.Is(err, peer.ErrMissing) {
		t.Skip(err)
	}
	require.NoError(t, err)
	assert.Positive(t, row.Ratio())
}
