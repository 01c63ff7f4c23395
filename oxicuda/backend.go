//go:build backend || full

package oxicuda

import _ "github.com/oxicuda-go/oxicuda/backend/all" // registers every back end
