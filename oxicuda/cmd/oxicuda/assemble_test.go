package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// TestRegisteredKernelsAssemble lives here because the command links every
// library. The assembler only mentions a spill or a serialised wgmma, either of
// which would cost a tuned kernel much of its speed, so each is a failure.
func TestRegisteredKernelsAssemble(t *testing.T) {
	ptxas := testenv.Tool(t, "ptxas")
	if !gputest.Stream(t).Context().Device().Software {
		t.Skip("it needs no GPU, so it runs with the emulator's tests")
	}
	require.NotEmpty(t, ptx.Registered())
	for _, kernel := range ptx.Registered() {
		t.Run(kernel.Name(), func(t *testing.T) {
			t.Parallel()
			file, assembled := filepath.Join(t.TempDir(), "kernel.ptx"), 0
			for _, arch := range []string{"sm_75", "sm_80", "sm_89", "sm_90a", "sm_120"} {
				text, err := kernel.PTX(arch)
				if errors.Is(err, driver.ErrUnsupported) || errors.Is(err, driver.ErrLimit) {
					continue
				}
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
				log, err := exec.CommandContext(t.Context(), ptxas, "-v", "-arch", arch, "-o", os.DevNull, file).CombinedOutput()
				require.NoError(t, err, "%s: %s", arch, log)
				assert.Contains(t, string(log), " 0 bytes spill stores, 0 bytes spill loads", arch)
				assert.NotRegexp(t, `(?i)C75\d\d|serializ|warning|performance loss`, string(log), arch)
				assembled++
			}
			assert.Positive(t, assembled, "it suits no architecture")
		})
	}
}
