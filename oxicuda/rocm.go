//go:build rocm

package oxicuda

import _ "github.com/oxicuda-go/oxicuda/backend/rocm" // registers "rocm"
