//go:build vulkan

package oxicuda

import _ "github.com/oxicuda-go/oxicuda/backend/vulkan" // registers "vulkan"
