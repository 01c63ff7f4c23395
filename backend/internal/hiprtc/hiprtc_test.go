package hiprtc_test

import (
	"bytes"
	"debug/elf"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/hiprtc/hiprtctest"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const source = `extern "C" __attribute__((global)) void one(int *p) { *p = 1; }`

func TestCompiles(t *testing.T) {
	code, err := hiprtctest.Compiler(t).Compile("one", source, "gfx90a:sramecc+:xnack-")
	require.NoError(t, err)
	file, err := elf.NewFile(bytes.NewReader(code))
	require.NoError(t, err)
	assert.Equal(t, elf.EM_AMDGPU, file.Machine)

	var nowhere *int
	assert.Panics(t, func() { *nowhere = 1 }, "LLVM has given Go's signal handlers back")
}

func TestAFailureHasTheLog(t *testing.T) {
	_, err := hiprtctest.Compiler(t).Compile("two", source+"\n#error in the source", "gfx1100")
	require.ErrorIs(t, err, hal.ErrCompile)
	assert.Regexp(t, `(?s)HIPRTC_ERROR_COMPILATION \(6\).*"two".*error: in the source`, err)
}

func TestUnknownTargetsAreRefused(t *testing.T) {
	for _, target := range []string{"gfx950", "gfx9", "sm_90a", ""} {
		_, err := hiprtctest.Compiler(t).Compile("one", source, target)
		assert.ErrorIs(t, err, hal.ErrUnsupported, target)
	}
}
