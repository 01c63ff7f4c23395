package ze

import (
	"cmp"
	"slices"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

const floatAtomicsExtension = "ZE_extension_float_atomics"

// From Intel's ze_intel_gpu.h.
const (
	dotProductExtension        = "ZE_intel_experimental_device_module_dp_properties"
	structureTypeIntelModuleDP = 0x30013
	intelModuleFlagDPAS        = 1 << 1
)

type intelModuleDPProperties struct {
	base
	flags uint32
}

// DriverInfo describes a driver.
type DriverInfo struct {
	Handle  Driver
	API     Version
	Build   uint32 // its own version, in a form that is up to the vendor
	Devices []*Description

	extensions []string
}

// Description is all that is asked about a device.
type Description struct {
	Handle  Device
	Name    string
	Core    DeviceProperties
	Compute DeviceComputeProperties
	Module  DeviceModuleProperties
	Atomics FloatAtomicExtProperties // zeros, if the driver does not say
	Access  DeviceMemoryAccessProperties
	Groups  []CommandQueueGroupProperties
	Memory  uint64 // bytes
	XMX     bool   // it has matrix engines
	Tiles   []*Description
}

// Drivers starts the GPUs' drivers, and describes them and their devices.
func (a *API) Drivers() ([]*DriverInfo, error) {
	defer mendFaultHandler()
	if err := a.init.call(c.Int(initFlagGPUOnly)); err != nil {
		return nil, err
	}
	handles, err := enumerate(&a.driverGet, Driver(0))
	if err != nil {
		return nil, err
	}
	drivers := make([]*DriverInfo, len(handles))
	for i, handle := range handles {
		if drivers[i], err = a.describeDriver(handle); err != nil {
			return nil, err
		}
	}
	return drivers, nil
}

func (a *API) describeDriver(handle Driver) (*DriverInfo, error) {
	d, h := &DriverInfo{Handle: handle}, c.Int(handle)
	properties := driverProperties{base: tag(structureTypeDriverProperties)}
	extensions, err := enumerate(&a.driverExtensions, driverExtensionProperties{}, h)
	if err := cmp.Or(err, a.driverVersion.call(h, c.Ptr(&d.API)), a.driverProperties.call(h, c.Ptr(&properties))); err != nil {
		return nil, err
	}
	d.Build = properties.driverVersion
	for i := range extensions {
		d.extensions = append(d.extensions, goString(extensions[i].name[:]))
	}
	d.Devices, err = a.describeAll(d, &a.deviceGet, h)
	return d, err
}

// describeAll describes the devices of a driver, or the tiles of a device.
func (a *API) describeAll(driver *DriverInfo, list *proc, parent c.Arg) ([]*Description, error) {
	handles, err := enumerate(list, Device(0), parent)
	if err != nil {
		return nil, err
	}
	var all []*Description
	for _, handle := range handles {
		d := &Description{Handle: handle}
		d.Core.base = tag(structureTypeDeviceProperties12)
		if err := a.properties.call(c.Int(handle), c.Ptr(&d.Core)); err != nil {
			return nil, err
		}
		if d.Core.Type != DeviceTypeGPU && d.Core.Type != DeviceTypeCPU {
			continue // such as an NPU, which runs no kernels
		}
		if err := a.describe(driver, d); err != nil {
			return nil, err
		}
		all = append(all, d)
	}
	return all, nil
}

func (a *API) describe(driver *DriverInfo, d *Description) error {
	h, dot := c.Int(d.Handle), new(intelModuleDPProperties)
	d.Compute.base = tag(structureTypeDeviceComputeProperties)
	d.Access.base = tag(structureTypeDeviceMemoryAccessProperties)
	d.Module.base = tag(structureTypeDeviceModuleProperties)
	if slices.Contains(driver.extensions, floatAtomicsExtension) {
		d.Module.extend(&d.Atomics.base, structureTypeFloatAtomicExtProperties)
	}
	if slices.Contains(driver.extensions, dotProductExtension) {
		d.Module.extend(&dot.base, structureTypeIntelModuleDP)
	}
	memories, memoryErr := enumerate(&a.memories, deviceMemoryProperties{base: tag(structureTypeDeviceMemoryProperties)}, h)
	groups, groupErr := enumerate(&a.groups, CommandQueueGroupProperties{base: tag(structureTypeCommandQueueGroupProperties)}, h)
	tiles, tileErr := a.describeAll(driver, &a.subDevices, h)
	err := cmp.Or(memoryErr, groupErr, tileErr,
		a.computeProperties.call(h, c.Ptr(&d.Compute)),
		a.moduleProperties.call(h, c.Ptr(&d.Module)),
		a.access.call(h, c.Ptr(&d.Access)))
	d.Name, d.Groups, d.Tiles, d.XMX = goString(d.Core.Name[:]), groups, tiles, dot.flags&intelModuleFlagDPAS != 0
	for i := range memories {
		d.Memory += memories[i].totalSize
	}
	return err
}

// Status fails if the device has been lost.
func (a *API) Status(d Device) error { return a.deviceStatus.call(c.Int(d)) }

// CanAccessPeer reports whether d can reach the memory of peer.
func (a *API) CanAccessPeer(d, peer Device) bool {
	var can uint8
	return a.canAccessPeer.call(c.Int(d), c.Int(peer), c.Ptr(&can)) == nil && can != 0
}
