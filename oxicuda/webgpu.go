//go:build webgpu || wasm_backend

package oxicuda

import _ "github.com/oxicuda-go/oxicuda/backend/webgpu" // registers "webgpu"
