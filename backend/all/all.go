// Package all adds every back end's devices to a program. Importing it loads
// nothing until a device is asked for.
//
//	import _ "github.com/oxicuda-go/oxicuda/backend/all"
//
// CUDA and the emulator need no import: they are built into package driver.
package all

import (
	_ "github.com/oxicuda-go/oxicuda/backend/levelzero" // registers "levelzero"
	_ "github.com/oxicuda-go/oxicuda/backend/metal"     // registers "metal"
	_ "github.com/oxicuda-go/oxicuda/backend/rocm"      // registers "rocm"
	_ "github.com/oxicuda-go/oxicuda/backend/vulkan"    // registers "vulkan"
	_ "github.com/oxicuda-go/oxicuda/backend/webgpu"    // registers "webgpu"
)
