package levelzero_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/levelzero"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func TestImportingRegisters(t *testing.T) {
	all := hal.Backends()
	require.Len(t, all, 1)
	assert.Equal(t, "levelzero", all[0].Name())
	assert.Equal(t, hal.Untried, all[0].Rank)
	assert.Implements(t, (*hal.Unlisted)(nil), all[0].Backend)
}

func TestAnUnsupportedPlatformSaysSo(t *testing.T) {
	if dynlib.Unavailable() == nil && runtime.GOARCH == "amd64" && runtime.GOOS != "darwin" {
		t.Skip("Level Zero can run here")
	}
	_, err := levelzero.Tiles(0)
	require.ErrorIs(t, err, backend.ErrUnsupportedPlatform)
	require.ErrorIs(t, err, backend.ErrNoDevice)
}

//nolint:testableexamples // what it prints depends on the machine
func ExampleTiles() {
	tiles, err := levelzero.Tiles(0)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(tiles) // each is a name for driver.Open
}
