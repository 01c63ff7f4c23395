package metal

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func TestImportingRegisters(t *testing.T) {
	all := hal.Backends()
	require.Len(t, all, 1)
	assert.Equal(t, "metal", all[0].Name())
	assert.Equal(t, hal.Untried, all[0].Rank)
}
