// This test is under testdata because it imports the libraries, which the back ends' module may not.
package compiled_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/oxicuda-go/oxicuda/backend/metal"
	"github.com/oxicuda-go/oxicuda/backend/metal/internal/standin"
	_ "github.com/oxicuda-go/oxicuda/blas"
	_ "github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	_ "github.com/oxicuda-go/oxicuda/fft"
	"github.com/oxicuda-go/oxicuda/launch"
	_ "github.com/oxicuda-go/oxicuda/primitives"
	"github.com/oxicuda-go/oxicuda/ptx"
	_ "github.com/oxicuda-go/oxicuda/rand"
	_ "github.com/oxicuda-go/oxicuda/solver"
	_ "github.com/oxicuda-go/oxicuda/sparse"
)

// TestRegisteredKernelsCompile gives them all to Apple's compiler on a Mac, and elsewhere to the stand-in.
func TestRegisteredKernelsCompile(t *testing.T) {
	if runtime.GOOS != "darwin" {
		standin.Use(t)
	}
	gpu, err := driver.Open("metal")
	require.NoError(t, err)
	defer gpu.Close()
	kernels, compiled := ptx.Registered(), 0
	for _, k := range kernels {
		if err := launch.Compile(gpu, k); errors.Is(err, driver.ErrUnsupported) || errors.Is(err, driver.ErrLimit) {
			t.Log(err)
		} else if assert.NoError(t, err) {
			compiled++
		}
	}
	t.Logf("%d of %d kernels compiled", compiled, len(kernels))
	assert.Positive(t, compiled)
}
