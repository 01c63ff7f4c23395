// Package levelzero runs kernels on Intel's GPUs, through Level Zero. Import it
// for its effect:
//
//	import _ "github.com/oxicuda-go/oxicuda/backend/levelzero"
//
// Then driver.Open takes "levelzero:0", "levelzero:1" and so on, with discrete GPUs
// first. Without a name it chooses one only if CUDA, Vulkan and WebGPU have no GPU.
// Nothing is loaded until a device is asked for.
//
// It runs on Linux and Windows, on amd64. Elsewhere, opening a device fails with an
// error that matches backend.ErrUnsupportedPlatform.
//
// The variable OXICUDA_LIBZE gives the path of Level Zero's loader, in place of a search.
package levelzero

import (
	"fmt"

	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

var devices = host.New()

func init() { hal.Register(devices, hal.Untried) }

// Tiles returns the names, for driver.Open, of the tiles of the device
// "levelzero:index". Each has its own memory and engines, and memory.CopyPeer goes
// straight from one to another. A device that is not divided is its own only tile.
//
// Tiles are numbered after all the whole devices, and are not among those listed.
// Without such a device the error matches driver.ErrNoDevice.
func Tiles(index int) ([]string, error) {
	names, err := devices.Tiles(index)
	if err != nil {
		return nil, fmt.Errorf("levelzero.Tiles: %w", err)
	}
	return names, nil
}
