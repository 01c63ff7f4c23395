package vk

import (
	"cmp"
	"reflect"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Description is what a physical device says of itself. What belongs to an
// extension that it lacks is zero, as is all but Core before Vulkan 1.2.
type Description struct {
	Handle     PhysicalDevice
	Extensions map[string]bool
	Features   Features
	Memory     PhysicalDeviceMemoryProperties
	Families   []QueueFamilyProperties
	Matrices   []CooperativeMatrixPropertiesKHR

	Core         PhysicalDeviceProperties
	V11          PhysicalDeviceVulkan11Properties
	V12          PhysicalDeviceVulkan12Properties
	SubgroupSize PhysicalDeviceSubgroupSizeControlProperties
	Maintenance4 PhysicalDeviceMaintenance4Properties
	NVIDIA       PhysicalDeviceShaderSMBuiltinsPropertiesNV
	AMD          PhysicalDeviceShaderCorePropertiesAMD
	Arm          PhysicalDeviceShaderCoreBuiltinsPropertiesARM
}

// Features is what a device can do, or is asked to.
type Features struct {
	Core         PhysicalDeviceFeatures
	V11          PhysicalDeviceVulkan11Features
	V12          PhysicalDeviceVulkan12Features
	SubgroupSize PhysicalDeviceSubgroupSizeControlFeatures
	AtomicFloat  PhysicalDeviceShaderAtomicFloatFeaturesEXT
	FMA          PhysicalDeviceShaderFmaFeaturesKHR
	Matrix       PhysicalDeviceCooperativeMatrixFeaturesKHR
	BFloat16     PhysicalDeviceShaderBfloat16FeaturesKHR
}

const (
	extSubgroupSize = "VK_EXT_subgroup_size_control"
	extMaintenance4 = "VK_KHR_maintenance4"
)

// link is a structure that a device may know: from some version on, or through an extension.
type link struct {
	header    *header
	sType     uint32
	since     Version
	extension string
}

// chain puts after h the structures that the device knows, and returns the extensions that they need.
func (d *Description) chain(h *header, links []link) (extensions []string) {
	for _, l := range links {
		core := l.since != 0 && Version(d.Core.APIVersion) >= l.since
		if core || d.Extensions[l.extension] {
			h.extend(l.header, l.sType)
			if !core {
				extensions = append(extensions, l.extension)
			}
		}
	}
	return extensions
}

func (f *Features) links() []link {
	return []link{
		{&f.V11.header, structureTypePhysicalDeviceVulkan11Features, Version12, ""},
		{&f.V12.header, structureTypePhysicalDeviceVulkan12Features, Version12, ""},
		{&f.SubgroupSize.header, structureTypePhysicalDeviceSubgroupSizeControlFeatures, Version13, extSubgroupSize},
		{&f.AtomicFloat.header, structureTypePhysicalDeviceShaderAtomicFloatFeaturesEXT, 0, "VK_EXT_shader_atomic_float"},
		{&f.FMA.header, structureTypePhysicalDeviceShaderFmaFeaturesKHR, 0, "VK_KHR_shader_fma"},
		{&f.Matrix.header, structureTypePhysicalDeviceCooperativeMatrixFeaturesKHR, 0, "VK_KHR_cooperative_matrix"},
		{&f.BFloat16.header, structureTypePhysicalDeviceShaderBfloat16FeaturesKHR, 0, "VK_KHR_shader_bfloat16"},
	}
}

func (d *Description) links() []link {
	return []link{
		{&d.V11.header, structureTypePhysicalDeviceVulkan11Properties, Version12, ""},
		{&d.V12.header, structureTypePhysicalDeviceVulkan12Properties, Version12, ""},
		{&d.SubgroupSize.header, structureTypePhysicalDeviceSubgroupSizeControlProperties, Version13, extSubgroupSize},
		{&d.Maintenance4.header, structureTypePhysicalDeviceMaintenance4Properties, Version13, extMaintenance4},
		{&d.NVIDIA.header, structureTypePhysicalDeviceShaderSMBuiltinsPropertiesNV, 0, "VK_NV_shader_sm_builtins"},
		{&d.AMD.header, structureTypePhysicalDeviceShaderCorePropertiesAMD, 0, "VK_AMD_shader_core_properties"},
		{&d.Arm.header, structureTypePhysicalDeviceShaderCoreBuiltinsPropertiesARM, 0, "VK_ARM_shader_core_builtins"},
	}
}

// Describe asks a device all that [Description] holds.
func (in *Instance) Describe(handle PhysicalDevice) (*Description, Result) {
	d, device := &Description{Handle: handle}, c.Int(handle)
	properties := &PhysicalDeviceProperties2{header: tag(structureTypePhysicalDeviceProperties2)}
	in.getProperties.Call(device, c.Ptr(properties))
	if d.Core = properties.Properties; Version(d.Core.APIVersion) < Version12 {
		return d, Success
	}
	var r1, r2 Result
	d.Extensions, r1 = extensionNames(in.enumerateExtensions, device, null)
	d.chain(&properties.header, d.links())
	in.getProperties.Call(device, c.Ptr(properties))

	features := &PhysicalDeviceFeatures2{header: tag(structureTypePhysicalDeviceFeatures2)}
	d.chain(&features.header, d.Features.links())
	in.getFeatures.Call(device, c.Ptr(features))
	d.Features.Core = features.Features

	in.getMemory.Call(device, c.Ptr(&d.Memory))
	d.Families, _ = enumerate(QueueFamilyProperties{}, func(count, items c.Arg) Result {
		in.getQueueFamilies.Call(device, count, items)
		return Success
	})
	if d.Features.Matrix.CooperativeMatrix.Is() && in.getMatrices != 0 {
		blank := CooperativeMatrixPropertiesKHR{header: tag(structureTypeCooperativeMatrixPropertiesKHR)}
		d.Matrices, r2 = enumerate(blank, func(count, items c.Arg) Result { return result(in.getMatrices, device, count, items) })
	}
	return d, cmp.Or(r1, r2)
}

// named returns the features that this package has names for. The rest lie
// under blanks, and some of them, such as robust buffer access, cost speed.
func (f *Features) named() *Features {
	only := new(Features)
	copyNamed(reflect.ValueOf(only).Elem(), reflect.ValueOf(f).Elem())
	return only
}

func copyNamed(dst, src reflect.Value) {
	for i := range dst.NumField() {
		switch field := dst.Field(i); {
		case !field.CanSet():
		case field.Kind() == reflect.Struct:
			copyNamed(field, src.Field(i))
		default:
			field.Set(src.Field(i))
		}
	}
}
