package nvptx

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// From the PTX ISA's release notes: the first driver that reads each version,
// and the first version that has each target.
var (
	firstDriver = map[int]int{70: 11000, 71: 11010, 78: 11080, 80: 12000, 81: 12010, 84: 12040, 86: 12070, 87: 12080}
	firstISA    = map[string]int{"sm_75": 63, "sm_80": 70, "sm_86": 71, "sm_89": 78, "sm_90": 78, "sm_90a": 80, "sm_100": 86, "sm_120": 87}
)

func TestVersionsSuitDriverAndTarget(t *testing.T) {
	for sm := 75; sm <= 200; sm++ {
		for driver := 11000; driver <= 14000; driver += 10 {
			a, ok := ArchFor(sm, driver)
			require.True(t, ok)
			require.True(t, firstDriver[a.ISA] != 0 && firstDriver[a.ISA] <= driver, "driver %d got %+v", driver, a)
			require.True(t, firstISA[a.Name] != 0 && firstISA[a.Name] <= a.ISA && a.SM <= sm, "sm_%d got %+v", sm, a)
			require.Equal(t, sm == 90 && driver >= 12000, a.Features.Has(ir.FeatWGMMA), "sm_%d, driver %d", sm, driver)
			require.Equal(t, a.SM >= 90 && a.ISA >= 81, a.Features.Has(ir.FeatSend), "sm_%d, driver %d", sm, driver)
		}
	}
}

func TestArchFor(t *testing.T) {
	for _, c := range []struct {
		sm, driver int
		want       string
		float8     bool
	}{
		{70, 13000, "", false}, {75, 10020, "", false},
		{75, 13000, "sm_75", false}, {87, 13000, "sm_86", false},
		{89, 12030, "sm_89", false}, {89, 12040, "sm_89", true},
		{90, 12000, "sm_90a", false}, {90, 13000, "sm_90a", true},
		{103, 13000, "sm_100", true}, {120, 12080, "sm_120", true}, {150, 15000, "sm_120", true},
	} {
		a, ok := ArchFor(c.sm, c.driver)
		assert.Equal(t, c.want != "", ok, "%+v", c)
		assert.Equal(t, c.want, a.Name, "%+v", c)
		assert.Equal(t, c.float8, a.Features.Has(ir.FeatMMAFloat8), "%+v", c)
	}
}

func TestParseArch(t *testing.T) {
	a, err := ParseArch("portable", AnyDriver)
	require.NoError(t, err)
	assert.Equal(t, ir.FeatPortable, a.Features)

	a, err = ParseArch("sm_86", AnyDriver)
	require.NoError(t, err)
	assert.Equal(t, 101376, a.MaxShared)

	_, err = ParseArch("sm_90", 11080)
	assert.EqualError(t, err, `unknown architecture "sm_90"; use portable or one of sm_75, sm_80, sm_86, sm_89`)
}
