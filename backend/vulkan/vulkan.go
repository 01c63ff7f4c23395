// Package vulkan runs kernels on any GPU that has a Vulkan 1.2 driver. Import it
// for its effect:
//
//	import _ "github.com/oxicuda-go/oxicuda/backend/vulkan"
//
// Then driver.Open takes "vulkan:0", "vulkan:1" and so on, with discrete GPUs
// first and software devices last. Without a name it chooses a Vulkan GPU when
// there is no CUDA one. Nothing is loaded until a device is asked for.
//
// These variables affect it:
//
//	OXICUDA_LIBVULKAN        the path of Vulkan's loader, in place of a search
//	OXICUDA_PIPELINE_DIR     the folder for compiled pipelines, or "off"
//	OXICUDA_VULKAN_VALIDATE  1 turns on the validation layer, and makes each of its messages a fault
//	OXICUDA_VULKAN_DUMP      a folder to write each compiled SPIR-V module into
package vulkan

import (
	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func init() { hal.Register(host.New(), hal.Generic) }
