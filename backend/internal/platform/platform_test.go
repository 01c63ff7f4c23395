package platform_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend"
	"github.com/oxicuda-go/oxicuda/backend/internal/platform"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

func TestAnotherSystemIsRefused(t *testing.T) {
	for _, system := range []string{"beos", runtime.GOOS + "/vax"} {
		err := platform.Check("Glide", system)
		require.ErrorIs(t, err, backend.ErrUnsupportedPlatform)
		require.ErrorIs(t, err, backend.ErrNoDevice)
		require.ErrorContains(t, err, "Glide does not run on "+runtime.GOOS)
		require.ErrorContains(t, err, "build for "+system)
	}
}

func TestThisSystemNeedsOnlyLibraries(t *testing.T) {
	for _, system := range []string{runtime.GOOS, runtime.GOOS + "/" + runtime.GOARCH} {
		err := platform.Check("Glide", "beos", system)
		if dynlib.Unavailable() == nil {
			require.NoError(t, err)
		} else {
			require.ErrorIs(t, err, backend.ErrUnsupportedPlatform)
		}
	}
}
