//go:build !js

package wgsl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/oxicuda-go/oxicuda/internal/browsertest"
)

// TestInBrowser gives the other tests' shaders to Tint, which refuses more than naga does.
func TestInBrowser(t *testing.T) {
	assert.Contains(t, browsertest.RunTests(t, "."), "--- PASS: TestRandomBarriers")
}
