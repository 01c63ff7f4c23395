package host

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/diskcache"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

var shared = New()

// testAdapter returns the Vulkan device that OXICUDA_DEVICE names, or else lavapipe.
func testAdapter(t testing.TB) *adapter {
	t.Helper()
	testenv.Vulkan(t)
	t.Setenv(diskcache.Variable, t.TempDir())
	adapters, err := shared.Adapters()
	require.NoError(t, err)
	index := 0
	if rest, ok := strings.CutPrefix(os.Getenv("OXICUDA_DEVICE"), "vulkan:"); ok {
		number, _, _ := strings.Cut(rest, ":")
		index, _ = strconv.Atoi(number) // a cap alone means device 0
	}
	require.Less(t, index, len(adapters))
	return adapters[index].(*adapter)
}

func TestConformance(t *testing.T) {
	a := testAdapter(t)
	t.Logf("%+v\n%+v\nqueue family %d of %+v", a.info, a.target, a.family, a.desc.Families)
	haltest.Run(t, a, "")
}

func open(t *testing.T) (*haltest.Rig, *device) {
	t.Helper()
	r := haltest.Open(t, testAdapter(t), "")
	return r, r.Device.(*device)
}

func part(s hal.Span, offset, size int) hal.Span {
	return hal.Span{Memory: s.Memory, Offset: s.Offset + offset, Size: size}
}

func TestForeignCodeIsRefused(t *testing.T) {
	_, d := open(t)
	_, err := d.Load([]byte(haltest.ForeignPTX))
	require.ErrorIs(t, err, hal.ErrUnsupported)
}
