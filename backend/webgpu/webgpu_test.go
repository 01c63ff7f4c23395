package webgpu

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

func TestImportRegisters(t *testing.T) {
	all := hal.Backends()
	require.Len(t, all, 1)
	assert.Equal(t, "webgpu", all[0].Name())
	assert.Equal(t, hal.Generic, all[0].Rank)

	testenv.WebGPU(t)
	found, err := all[0].Adapters()
	require.NoError(t, err)
	assert.Equal(t, "wgsl", found[0].Info().Arch)
}
