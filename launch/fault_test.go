package launch_test

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// inChild reports whether this is a process of the test's own. If not, it runs
// the test in one.
func inChild(t *testing.T) bool {
	const marker = "OXICUDA_TEST_CHILD"
	if os.Getenv(marker) == t.Name() {
		return true
	}
	if runtime.GOARCH == "wasm" {
		t.Skip("needs a child process")
	}
	child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.v", "-test.timeout=2m", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), marker+"="+t.Name())
	out, err := child.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	return false
}

func TestAfterAFaultEveryCallReportsIt(t *testing.T) {
	if os.Getenv("OXICUDA_SMALL") != "" {
		t.Skip("a checking tool would report the fault")
	}
	// PTX devices check addresses. WebGPU clamps them, and Vulkan leaves them undefined: a
	// software device would write into this process.
	if d := gputest.Stream(t).Context().Device(); !strings.HasPrefix(d.Arch, "sm_") {
		t.Skipf("%s promises no fault for a wild address", d.Name)
	}
	if !inChild(t) { // on CUDA, a fault takes the device from the whole process
		return
	}
	c := gputest.Open(t)
	s, idle := c.Stream(), must(c.NewStream())
	x := must(memory.Alloc[float32](s, 4))
	wild := ptx.Define("wild", func(k *ptx.Builder, i ptx.Int, out ptx.Out[float32]) { out.Set(i, ptx.Const[float32](k, 1)) })
	require.NoError(t, launch.Run(s, wild, warp, 1<<42, x))

	first := s.Wait(t.Context())
	require.ErrorIs(t, first, driver.ErrFault)
	_, allocErr := memory.Scratch[float32](idle, 4)
	_, readErr := x.ToHost(idle)
	for _, err := range []error{
		launch.Run(idle, saxpy, one, 1, x, x), launch.Compile(c, empty), allocErr, readErr, idle.Wait(t.Context()), c.Close(),
	} {
		assert.ErrorIs(t, err, errors.Unwrap(first))
	}
	assert.NoError(t, x.Close())
}
