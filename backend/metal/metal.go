// Package metal runs kernels on a Mac's GPU, with macOS 13 or later. Import it for
// its effect:
//
//	import _ "github.com/oxicuda-go/oxicuda/backend/metal"
//
// Then driver.Open takes "metal", or "metal:1" and so on where there are several
// GPUs. Metal is not loaded until a device is asked for. On any other system the
// error matches backend.ErrUnsupportedPlatform.
//
// This package has run only against a stand-in for Metal, and never on a Mac. So
// without a name, driver.Open chooses it only if no other back end has a GPU.
//
// The variable OXICUDA_LIBMETAL names a library to load in place of Apple's framework.
package metal

import (
	"github.com/oxicuda-go/oxicuda/backend/metal/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

func init() { hal.Register(host.New(), hal.Untried) }
