package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/diskcache"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
)

func TestPipelinesAreKeptBetweenDevices(t *testing.T) {
	a := testAdapter(t)
	file := newCacheFile(diskcache.Dir(), &a.desc.Core)
	use := func(t *testing.T) {
		r := haltest.Open(t, a, "")
		sum, increment := counter(r)
		r.Must(increment(r.Queue))
		assert.EqualValues(t, 1, r.Words(sum)[0])
	}
	require.NoError(t, os.WriteFile(file.Path, []byte("not a cache"), 0o600))
	t.Run("from a bad file", use)
	assert.NotEmpty(t, file.Read())
	t.Run("from a good file", use)
	newer := a.desc.Core
	newer.DriverVersion++
	assert.Nil(t, newCacheFile(diskcache.Dir(), &newer).Read())

	t.Setenv(diskcache.Variable, filepath.Join(file.Path, "under a file"))
	t.Run("with no folder", use)
	t.Setenv(diskcache.Variable, "off")
	assert.Empty(t, diskcache.Dir())
}
