//go:build !js

package device

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/native"
	"github.com/oxicuda-go/oxicuda/internal/browsertest"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

var nativeAdapters = sync.OnceValues(native.Adapters)

func hostAdapter(t testing.TB) host.Adapter {
	testenv.WebGPU(t)
	found, err := nativeAdapters()
	require.NoError(t, err)
	return found[0]
}

// TestInBrowser runs this package's other tests on the other host.
func TestInBrowser(t *testing.T) {
	output := browsertest.RunTests(t, ".")
	t.Log(output)
	assert.Contains(t, output, "--- PASS: TestConformance/Launch")
}
