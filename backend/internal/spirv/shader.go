package spirv

import (
	"github.com/oxicuda-go/oxicuda/backend/internal/spirv/spv"
	"github.com/oxicuda-go/oxicuda/internal/ir"
	"github.com/oxicuda-go/oxicuda/internal/ir/pass"
)

// Write lowers a variant of an analysed kernel for the target, and encodes it.
// If the target lacks something, the error names it and matches hal.ErrUnsupported.
func Write(k *ir.Kernel, v ir.Variant, t *Target) (*Program, error) {
	if err := admit(k, v, t.Features(), t.Matrices); err != nil {
		return nil, err
	}
	v.Inexact = true
	passes := []pass.Pass{
		pass.WidenArithmetic,
		pass.DivideByConstants,
		pass.KeepRoundTrips,
		pass.HideFloatChoices,
		pass.MultiplyByInfinity,
		pass.SoftConversions(softFloats(t.convertsHalves())...),
	}
	if t.Software {
		passes = append(passes, pass.RoundByFloors)
	}
	lowered, err := pass.Lower(k, v, passes...)
	if err != nil {
		return nil, err
	}
	return newShader(lowered, t).module()
}

// convertsHalves reports whether the device's conversions of F16 are the IR's.
func (t *Target) convertsHalves() bool {
	return t.Float16 && t.Controls16 == FloatControls{Specials: true, Subnormals: true, NearestEven: true}
}

// shader is the flavour that Vulkan takes.
type shader struct {
	*writer
	target  *Target
	program *Program

	arrays   map[*ir.Array]storage
	blocks   map[id]id // the struct around each type that is reached by address
	coherent bool      // see accessOperands
}

func newShader(k *ir.Kernel, t *Target) *shader {
	w := &shader{target: t, arrays: map[*ir.Array]storage{}, blocks: map[id]id{}}
	w.writer = newWriter(k, w, traits{
		subgroupSize: t.SubgroupSize, atomicAdd32: t.AtomicAdd32, atomicAdd64: t.AtomicAdd64, joinsByShifting: t.Int64,
	})
	w.program = &Program{Subgroups: w.usesSubgroups(), block: k.Block}
	return w
}

func (w *shader) module() (*Program, error) {
	header := spv.Header{
		Minor: 5, Entry: Entry, Execution: spv.ExecutionModelGLCompute,
		Addressing: spv.AddressingModelPhysicalStorageBuffer64, Memory: spv.MemoryModelGLSL450,
	}
	w.Require(spv.CapabilityShader)
	w.Require(spv.CapabilityPhysicalStorageBufferAddresses)
	if w.target.MemoryModel {
		header.Memory = spv.MemoryModelVulkan
		w.Require(spv.CapabilityVulkanMemoryModel)
		w.Require(spv.CapabilityVulkanMemoryModelDeviceScope)
	} else {
		w.coherent = ordersAccesses(w.kernel)
	}
	w.Name(w.Entry(), w.kernel.Name)
	w.declareFloatControls()
	w.declareWorkgroup()
	w.declareArrays()
	w.loadArguments()
	if err := w.block(w.kernel.Body); err != nil {
		return nil, err
	}
	w.end(spv.OpReturn)
	w.program.Code = w.Encode(header)
	return w.program, nil
}

func (w *shader) declareFloatControls() {
	for i, c := range []FloatControls{w.target.Controls16, w.target.Controls32, w.target.Controls64} {
		demand := func(allowed bool, capability, mode uint32) {
			if allowed {
				w.Require(capability)
				w.Mode(mode, 16<<i)
			}
		}
		demand(c.Specials, spv.CapabilitySignedZeroInfNanPreserve, spv.ExecutionModeSignedZeroInfNanPreserve)
		demand(c.Subnormals, spv.CapabilityDenormPreserve, spv.ExecutionModeDenormPreserve)
		demand(c.NearestEven, spv.CapabilityRoundingModeRTE, spv.ExecutionModeRoundingModeRTE)
	}
}
