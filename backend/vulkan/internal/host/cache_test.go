package host

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
	"github.com/oxicuda-go/oxicuda/internal/hal/haltest"
)

func TestOnlyOurOwnWholeFileIsRead(t *testing.T) {
	dir, data := filepath.Join(t.TempDir(), "new"), []byte("pipelines")
	f := newCacheFile(dir, &vk.PhysicalDeviceProperties{DriverVersion: 1})
	assert.Nil(t, f.read())
	require.NoError(t, f.write(data))
	assert.Equal(t, data, f.read())
	assert.Nil(t, newCacheFile(dir, &vk.PhysicalDeviceProperties{DriverVersion: 2}).read())
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, files, 1)

	whole := f.encode(data)
	for i := range whole {
		changed := bytes.Clone(whole)
		changed[i]++
		assert.Nil(t, f.decode(changed))
		assert.Nil(t, f.decode(whole[:i]))
	}

	require.NoError(t, f.write(make([]byte, maxCacheBytes+1)))
	assert.NoFileExists(t, f.path)
}

func FuzzCacheFile(f *testing.F) {
	file := newCacheFile("", new(vk.PhysicalDeviceProperties))
	f.Add(file.encode([]byte("pipelines")))
	f.Add(file.line)
	f.Fuzz(func(t *testing.T, content []byte) {
		if data := file.decode(content); data != nil {
			assert.Equal(t, content, file.encode(data))
		}
	})
}

func TestPipelinesAreKeptBetweenDevices(t *testing.T) {
	a := testAdapter(t)
	file := newCacheFile(cacheDir(), &a.desc.Core)
	use := func(t *testing.T) {
		r := haltest.Open(t, a, "")
		sum, increment := counter(r)
		r.Must(increment(r.Queue))
		assert.EqualValues(t, 1, r.Words(sum)[0])
	}
	require.NoError(t, os.WriteFile(file.path, []byte("not a cache"), 0o600))
	t.Run("from a bad file", use)
	assert.NotEmpty(t, file.read())
	t.Run("from a good file", use)

	t.Setenv(cacheVariable, filepath.Join(file.path, "under a file"))
	t.Run("with no folder", use)
	t.Setenv(cacheVariable, "off")
	assert.Empty(t, cacheDir())
}
