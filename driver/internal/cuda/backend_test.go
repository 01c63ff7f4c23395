package cuda

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func TestPlaces(t *testing.T) {
	assert.Subset(t, places("linux", ""), []string{"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1"})
	assert.Equal(t, []string{"nvcuda.dll"}, places("windows", ""))
	assert.Equal(t, []string{"/opt/libcuda.so"}, places("linux", "/opt/libcuda.so"))

	_, err := discover(places("darwin", ""))
	assert.ErrorIs(t, err, hal.ErrNoDevice)
}
