//go:build (linux || darwin) && !nodynlib

package native

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

func TestLostDevice(t *testing.T) {
	testenv.WebGPU(t)
	found, err := Adapters()
	require.NoError(t, err)
	d, err := found[0].Open()
	require.NoError(t, err)
	defer d.Release()
	b, err := d.NewBuffer(16, host.CopyDst)
	require.NoError(t, err)
	defer b.Release()

	lib, err := dynlib.Open(places("linux", os.Getenv(libraryVariable))[0])
	require.NoError(t, err)
	lib.Func("wgpuDeviceDestroy").Call(dynlib.Int(d.(*device).handle))

	_, err = d.Submit([]host.Command{{Op: host.Clear, Dst: b, Size: 16}})
	assert.ErrorIs(t, err, hal.ErrFault)
	_, err = d.NewBuffer(16, host.CopyDst)
	assert.ErrorIs(t, err, hal.ErrFault)
}
