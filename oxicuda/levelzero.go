//go:build level_zero

package oxicuda

import _ "github.com/oxicuda-go/oxicuda/backend/levelzero" // registers "levelzero"
