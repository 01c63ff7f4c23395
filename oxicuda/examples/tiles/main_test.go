package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/levelzero"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
)

func TestAProductSplitAcrossTiles(t *testing.T) {
	if !strings.HasPrefix(os.Getenv("OXICUDA_DEVICE"), "levelzero") {
		t.Skip("this needs a Level Zero device; run scripts/test-devices.sh levelzero")
	}
	tiles, err := levelzero.Tiles(0)
	require.NoError(t, err)
	if os.Getenv("OXICUDA_ZE_TEST_DRIVER") != "" {
		require.Len(t, tiles, 2)
	}

	const m, n, k = 67, 45, 33 // bands of unequal height
	a, b := gputest.Random[float32](1, m*k), gputest.Random[float32](2, k*n)
	want := make([]float64, m*n)
	for i := range want {
		for p := range k {
			want[i] += float64(a[i/n*k+p]) * float64(b[p*n+i%n])
		}
	}
	got, err := multiply(tiles, m, n, k, a, b)
	require.NoError(t, err)
	require.NoError(t, gputest.Compare(got, want, gputest.Tolerance{Abs: 1e-5}))
}
