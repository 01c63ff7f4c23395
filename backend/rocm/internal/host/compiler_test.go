package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/diskcache"
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hiptest"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
)

func TestCodeIsKeptOnDisk(t *testing.T) {
	s, dir := useStandIn(t), t.TempDir()
	t.Setenv(diskcache.Variable, dir)
	compilations := func(gpu int) int {
		before := s.count("standinCompilations")
		r := haltest.Open(t, s.gpus[gpu], "")
		words := r.From(haltest.Count(0, 32))
		add(r, r.Compile(haltest.Add()), words)
		assert.Equal(t, haltest.Count(5, 32), r.Words(words))
		return s.count("standinCompilations") - before
	}
	assert.Equal(t, 1, compilations(hiptest.GFX942))
	assert.Equal(t, 0, compilations(hiptest.GFX942))
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	assert.Equal(t, 1, compilations(hiptest.GFX1100), "another GPU")

	content, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(paths[0], content[:len(content)-1], 0o600))
	assert.Equal(t, 1, compilations(hiptest.GFX942), "a short file")
	require.NoError(t, diskcache.File{Path: paths[0], Label: content[:32]}.Write([]byte("refused\x00")))
	assert.Equal(t, 1, compilations(hiptest.GFX942), "code that the runtime refuses")
	assert.Equal(t, 0, compilations(hiptest.GFX942))

	t.Setenv(diskcache.Variable, filepath.Join(paths[0], "under a file"))
	assert.Equal(t, 1, compilations(hiptest.GFX942), "no folder")
}
