package spirv

import "github.com/oxicuda-go/oxicuda/internal/ir"

// Target says what a device was opened with. The zero value of each field is
// the least that a device can have. Every target is Vulkan 1.2 or later with
// bufferDeviceAddress; each comment names the feature or property to look at.
type Target struct {
	// PushBytes is maxPushConstantsSize. Zero stands for 128, the least allowed.
	PushBytes int
	// MemoryModel is vulkanMemoryModel and vulkanMemoryModelDeviceScope.
	MemoryModel bool
	// Software says that the device is a CPU.
	Software bool

	// SubgroupSize is the size that the host's pipelines run with, or zero if compute
	// shaders lack the basic, vote or shuffle operations.
	SubgroupSize int
	// SubgroupArithmetic is VK_SUBGROUP_FEATURE_ARITHMETIC_BIT.
	SubgroupArithmetic bool

	Int8, Int16, Int64 bool // shaderInt8, shaderInt16, shaderInt64
	Float16, Float64   bool // shaderFloat16, shaderFloat64
	// Storage8 and Storage16 are storageBuffer8BitAccess and storageBuffer16BitAccess.
	Storage8, Storage16 bool

	// Atomics64 is shaderBufferInt64Atomics and shaderSharedInt64Atomics.
	Atomics64 bool
	// AtomicAdd32 and AtomicAdd64 are shaderBufferFloat32AtomicAdd with
	// shaderSharedFloat32AtomicAdd, and their like, from VK_EXT_shader_atomic_float.
	AtomicAdd32, AtomicAdd64 bool

	// The properties of VkPhysicalDeviceFloatControlsProperties, by width.
	Controls16, Controls32, Controls64 FloatControls
	// FMA32 and FMA64 are shaderFmaFloat32 and shaderFmaFloat64, from VK_KHR_shader_fma.
	FMA32, FMA64 bool

	// Matrices lists the products of VK_KHR_cooperative_matrix that have subgroup
	// scope, one type for C and the result, and no saturation. They need MemoryModel,
	// and the features of their types, such as shaderBFloat16CooperativeMatrix.
	Matrices []ir.MatrixShape
}

// FloatControls says what a shader may demand of floats of one width. Where the
// device cannot set widths independently, set a field for all of them or for none.
type FloatControls struct {
	Specials    bool // shaderSignedZeroInfNanPreserve
	Subnormals  bool // shaderDenormPreserve
	NearestEven bool // shaderRoundingModeRTE
}

// Features returns all that kernels may use on the target. It never includes
// ir.FeatIEEE: Vulkan lets division and square roots be off by a few units.
func (t *Target) Features() ir.Feature {
	return ir.FeatOrdering | those(map[ir.Feature]bool{
		ir.FeatFloat64:     t.Float64,
		ir.FeatInt64:       t.Int64,
		ir.FeatAtomics64:   t.Int64 && t.Atomics64,
		ir.FeatSubgroups:   t.SubgroupSize > 0,
		ir.FeatCooperative: t.SubgroupSize > 0 && t.MemoryModel && len(t.Matrices) > 0,
		ir.FeatNonFinite:   t.Controls32.Specials && (t.Controls64.Specials || !t.Float64),
	})
}
