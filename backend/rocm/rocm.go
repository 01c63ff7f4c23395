// Package rocm runs kernels on AMD's GPUs through HIP, on Linux and Windows. Import
// it for its effect:
//
//	import _ "github.com/oxicuda-go/oxicuda/backend/rocm"
//
// Then driver.Open takes "rocm:0", "rocm:1" and so on, in HIP's order. The back end
// has never run on an AMD GPU, so without a name it is chosen only when no other
// finds one. Nothing is loaded until a device is asked for.
//
// These variables affect it:
//
//	OXICUDA_LIBHIP        the path of HIP's runtime, libamdhip64, in place of a search
//	OXICUDA_LIBHIPRTC     the path of its compiler, if that is not beside the runtime
//	OXICUDA_PIPELINE_DIR  the folder for compiled kernels, or "off"
//	ROCM_PATH, HIP_PATH   where ROCm is installed
package rocm

import (
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func init() { hal.Register(host.New(), hal.Untried) }
