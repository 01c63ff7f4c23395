package host

import (
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	checkDriver  = "check that rocminfo or hipInfo sees the GPU; on Linux the user needs access to /dev/kfd and /dev/dri, usually through the group render"
	matchRelease = "check that HIP's runtime and hiprtc come from one release of ROCm, which supports the GPU"
	findTheBug   = "restart the program, and run the kernel on the emulator to find the cause"
)

// advices explains the results that users meet.
var advices = map[hip.Result]struct {
	kind          error
	meaning, cure string
}{
	hip.ErrorInvalidValue: {hal.ErrInvalid, "the runtime refused an argument", "set AMD_LOG_LEVEL=1 to have it say which"},
	hip.ErrorOutOfMemory:  {hal.ErrOutOfMemory, "out of memory", "close buffers, or stop other programs that use the GPU"},
	hip.ErrorNotSupported: {hal.ErrUnsupported, "this GPU or release lacks the operation", "update ROCm"},

	hip.ErrorNoDevice:           {hal.ErrNoDevice, "there is no usable AMD GPU", checkDriver},
	hip.ErrorInvalidDevice:      {hal.ErrNoDevice, "there is no such GPU", checkDriver},
	hip.ErrorNotInitialized:     {hal.ErrNoDevice, "the runtime could not start", checkDriver},
	hip.ErrorInsufficientDriver: {hal.ErrNoDevice, "the driver is older than the runtime", "update the amdgpu driver"},

	hip.ErrorInvalidImage:           {hal.ErrCompile, "the code object is invalid", matchRelease},
	hip.ErrorInvalidKernelFile:      {hal.ErrCompile, "the code object is invalid", matchRelease},
	hip.ErrorNoBinaryForGpu:         {hal.ErrCompile, "the code object is for another GPU", matchRelease},
	hip.ErrorSharedObjectInitFailed: {hal.ErrCompile, "the code object did not load", matchRelease},

	hip.ErrorInvalidConfiguration:        {hal.ErrLimit, "the GPU cannot run this grid or block", "launch a smaller one"},
	hip.ErrorLaunchOutOfResources:        {hal.ErrLimit, "the block needs more than a compute unit has", "launch fewer threads in a block"},
	hip.ErrorHostMemoryAlreadyRegistered: {hal.ErrInvalid, "the memory, or a page of it, is page-locked already", "use the buffer that has it"},

	hip.ErrorIllegalAddress:    {hal.ErrFault, "a kernel used an invalid address", findTheBug},
	hip.ErrorLaunchFailure:     {hal.ErrFault, "a kernel failed", findTheBug},
	hip.ErrorAssert:            {hal.ErrFault, "a kernel's assertion failed", findTheBug},
	hip.ErrorLaunchTimeOut:     {hal.ErrFault, "a kernel ran for too long", "restart the program, and split the work into shorter kernels"},
	hip.ErrorECCNotCorrectable: {hal.ErrFault, "the GPU's memory is corrupt", "reset the GPU"},
}

func (s *system) newError(op string, r hip.Result) *hal.Error {
	err := &hal.Error{Code: int(r), Cause: op + ": " + s.api.Describe(r), Cure: "set AMD_LOG_LEVEL=1 to have the runtime say more"}
	if a, ok := advices[r]; ok {
		err.Kind, err.Cause, err.Cure = a.kind, err.Cause+": "+a.meaning, a.cure
	}
	return err
}
