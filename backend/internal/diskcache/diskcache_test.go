package diskcache

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyOurOwnWholeFileIsRead(t *testing.T) {
	dir, data := filepath.Join(t.TempDir(), "new"), []byte("pipelines")
	f := File{filepath.Join(dir, "file"), []byte("driver 1")}
	assert.Nil(t, f.Read())
	require.NoError(t, f.Write(data))
	assert.Equal(t, data, f.Read())
	assert.Nil(t, File{f.Path, []byte("driver 2")}.Read())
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

	require.NoError(t, f.Write(make([]byte, MaxBytes+1)))
	assert.NoFileExists(t, f.Path)
}

func FuzzCacheFile(f *testing.F) {
	file := File{Label: []byte("driver")}
	f.Add(file.encode([]byte("pipelines")))
	f.Add(file.Label)
	f.Fuzz(func(t *testing.T, content []byte) {
		if data := file.decode(content); data != nil {
			assert.Equal(t, content, file.encode(data))
		}
	})
}

func TestTrimKeepsTheNewestAndOthersFiles(t *testing.T) {
	dir := t.TempDir()
	for age, name := range []string{"a-new", "a-older", "a-oldest", "b"} {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, make([]byte, 10), 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)))
	}
	Trim(dir, "a-*", 25)
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(dir, "a-new"), filepath.Join(dir, "a-older"), filepath.Join(dir, "b")}, left)
}
