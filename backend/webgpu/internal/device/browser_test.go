//go:build js

package device

import (
	"syscall/js"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/browser"
	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
)

func hostAdapter(t testing.TB) host.Adapter {
	found, err := browser.Adapters()
	require.NoError(t, err)
	return found[0]
}

func TestLostDevice(t *testing.T) {
	r := open(t)
	words := r.From(haltest.Count(0, 4))
	r.Finish()
	r.Device.(*device).host.Release()
	assert.ErrorIs(t, r.Queue.Download(make([]byte, 16), words), hal.ErrFault)
}

func TestBrowserWithoutWebGPU(t *testing.T) {
	navigator := js.Global().Get("navigator")
	js.Global().Get("Object").Call("defineProperty", navigator, "gpu", map[string]any{"configurable": true})
	defer navigator.Delete("gpu")
	_, err := browser.Adapters()
	assert.ErrorIs(t, err, hal.ErrNoDevice)
	assert.ErrorContains(t, err, "navigator.gpu")
}
