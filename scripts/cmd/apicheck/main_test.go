package main

import (
	"maps"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// release writes a module, with changes to its files. An empty file is left out.
func release(t *testing.T, changes map[string]string) string {
	t.Helper()
	files := map[string]string{
		"go.mod":          "module m\ngo 1.26.0",
		"m.go":            "package m; type V[T any] struct{}; func (V[T]) At(int) (x T) { return }",
		"full.go":         "//go:build full\n\npackage m; func Tagged() {}",
		"sub/s.go":        "package sub",
		"internal/i/i.go": "package i; func Hidden() {}",
	}
	maps.Copy(files, changes)
	tree, dir := fstest.MapFS{}, t.TempDir()
	for name, text := range files {
		if text != "" {
			tree[name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	require.NoError(t, os.CopyFS(dir, tree))
	return dir
}

func TestOnlyWhatBreaksUsersIsReported(t *testing.T) {
	testenv.Tool(t, "go")
	t.Setenv("GOWORK", "off")
	old := release(t, nil)
	for _, c := range []struct{ file, text, want string }{
		{"new.go", "package m; func Added() {}", ""},
		{"internal/i/i.go", "package i", ""},
		{"m.go", "package m; type V[T any] struct{}; func (V[T]) At(uint) (x T) { return }", "At: changed"},
		{"full.go", "", "Tagged: removed"},
		{"sub/s.go", "", "m/sub: removed"},
	} {
		broken, err := incompatible(old, release(t, map[string]string{c.file: c.text}), "./...")
		require.NoError(t, err)
		assert.Equal(t, c.want == "", len(broken) == 0, "%s: %q", c.file, broken)
		assert.Contains(t, strings.Join(broken, "\n"), c.want)
	}
}
