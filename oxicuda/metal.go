//go:build metal

package oxicuda

import _ "github.com/oxicuda-go/oxicuda/backend/metal" // registers "metal"
