package backendtest

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/backend"
)

func TestWhatTheComparisonAccepts(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		got, want, slack float64
		ok               bool
	}{
		{1 + 0x1p-11, 1, 0, true}, {1 + 0x1p-10, 1, 0, false}, {1.5, 1, 0.5, true}, {1.6, 1, 0.5, false},
		{0, 0x1p-15, 0, true}, {0, 0x1p-13, 0, false}, {0x1p-16, 0x1p-15, 0, false},
		{nan, nan, 0, true}, {nan, 1, inf, false}, {1, nan, inf, false},
		{inf, inf, 0, true}, {-inf, inf, inf, false}, {1, inf, inf, false}, {inf, 1, 1, false},
	} {
		assert.Equal(t, c.ok, formats[backend.Float16].accepts(c.got, c.want, c.slack), "%+v", c)
	}
}
