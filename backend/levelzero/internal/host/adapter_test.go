package host

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/levelzero/internal/ze"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

func gpu(name string, xmx bool, sizes ...uint32) *ze.Description {
	d := &ze.Description{Name: name, XMX: xmx}
	d.Core.Type, d.Module.SPIRVVersionSupported = ze.DeviceTypeGPU, ze.MakeVersion(1, 2)
	d.Groups = []ze.CommandQueueGroupProperties{{Flags: ze.CommandQueueGroupPropertyFlagCompute, NumQueues: 1}}
	d.Compute.NumSubGroupSizes = uint32(copy(d.Compute.SubGroupSizes[:], sizes))
	return d
}

func inventoryOf(devices ...*ze.Description) *inventory {
	return number(nil, []*ze.DriverInfo{{API: ze.MakeVersion(1, 3), Devices: devices}})
}

func TestMatrixEnginesSetTheSubgroupSize(t *testing.T) {
	for d, lanes := range map[*ze.Description]int{
		gpu("Arc A", true, 8, 16, 32): 8, gpu("Max", true, 16, 32): 16, gpu("Iris", false, 8, 16, 32): 16, gpu("none", false): 1,
	} {
		info := inventoryOf(d).all[0].info
		assert.Equal(t, lanes, info.SubgroupSize, d.Name)
		assert.Equal(t, lanes > 1, info.Features.Has(ir.FeatSubgroups), d.Name)
		assert.Equal(t, d.XMX, info.Features.Has(ir.FeatCooperative), d.Name)
		assert.Equal(t, d.XMX, len(info.Matrices) > 0, d.Name)
	}
}

func TestTheBestDevicesComeFirst(t *testing.T) {
	software, unusable, integrated := gpu("software", false), gpu("unusable", false), gpu("integrated", false)
	software.Core.Type, unusable.Groups, integrated.Core.Flags = ze.DeviceTypeCPU, nil, ze.DevicePropertyFlagIntegrated
	found := inventoryOf(software, unusable, integrated, gpu("discrete", false))
	for i, want := range []string{"discrete", "integrated", "unusable", "software"} {
		assert.Equal(t, want, found.all[i].info.Model)
	}
	_, err := found.all[2].Open("")
	require.ErrorIs(t, err, hal.ErrUnsupported)
	require.ErrorContains(t, err, "lacks a compute engine")
	_, err = found.all[0].Open("sm_80")
	require.ErrorIs(t, err, hal.ErrUnsupported)
}

func TestAMissingLoaderIsExplained(t *testing.T) {
	place := filepath.Join(t.TempDir(), "absent")
	_, err := discover(place)
	require.ErrorIs(t, err, hal.ErrNoDevice)
	require.ErrorContains(t, err, place)
	require.ErrorContains(t, err, libraryVariable)
}
