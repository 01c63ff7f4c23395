package gemm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/autotune"
	"github.com/oxicuda-go/oxicuda/driver"
)

// TestStoreOfTheFirstRelease imports what v0.1.0 wrote for the emulator, after its problem was planned.
func TestStoreOfTheFirstRelease(t *testing.T) {
	gpu, err := driver.Open("emu")
	require.NoError(t, err)
	defer gpu.Close()
	half, single := cube(bf16, 4096).on(gpu.Device()), cube(f32, 4096).on(gpu.Device())
	half.plan(gpu)

	const choice = `{"op":"blas.Gemm","version":1,` +
		`"key":{"Form":{"A":%q,"B":%[1]q,"C":%[1]q,"TransA":false,"TransB":false},"M":4096,"N":4096,"K":4096,"Unaligned":false},` +
		`"config":{"Family":%q,"TileM":128,"TileN":128,"TileK":%d,"Stages":%d,"Cluster":1,"Band":8}}`
	export := fmt.Sprintf(`{"format":1,"device":{"model":%q,"driver":"","arch":"sm_90a","features":%d},"choices":[%s,%s]}`,
		gpu.Device().Model, 0x1f7fff, fmt.Sprintf(choice, "bf16", "mma", 64, 3), fmt.Sprintf(choice, "f32", "portable", 8, 0))
	_, err = autotune.Import(t.Context(), strings.NewReader(export), gpu)
	require.NoError(t, err)
	assert.Equal(t, Config{Ampere, 128, 128, 64, 3, 1, 8, 0}, half.plan(gpu).config)
	assert.Equal(t, Single, single.plan(gpu).config.Family, "it was chosen before there was a faster family")
}

func TestProblemsThatTakeTurnsKeepTheirPlans(t *testing.T) {
	base := cube(bf16, 512)
	others := []problem{cube(f16, 512), base.on(a100), base, base, base}
	others[2].longest, others[3].fastSum, others[4].B = 1024, true, i8
	for i, other := range others {
		assert.NotEqual(t, base.hash(), other.hash(), i)
	}
}
