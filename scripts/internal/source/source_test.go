package source

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

func TestEachMistakeIsFoundInItsOwnBuild(t *testing.T) {
	testenv.Tool(t, "go")
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"go.mod":           {Data: []byte("module m\ngo 1.26.0")},
		"m.go":             {Data: []byte("package m; import \"cmp\"; var N = cmp.Or(1, 2)")},
		"body_darwin.go":   {Data: []byte("package m; func f() { unused := N }")},
		"size_386.go":      {Data: []byte("package m; var big int = 1 << 40")},
		"import_plan9.go":  {Data: []byte("package m; import _ \"m/absent\"")},
		"syntax_netbsd.go": {Data: []byte("package m; func f() { ) }")},
		"tagged.go":        {Data: []byte("//go:build tag\n\npackage m; var s string = N")},
	}))
	for _, c := range []struct{ os, arch, tags, mistake string }{
		{"linux", "arm64", "", ""},
		{"darwin", "arm64", "", "body_darwin.go:1"},
		{"linux", "386", "", "size_386.go:1"},
		{"plan9", "amd64", "", "m/absent"},
		{"netbsd", "amd64", "", "syntax_netbsd.go:1"},
		{"linux", "arm64", "tag", "tagged.go:3"},
	} {
		env := append(os.Environ(), "GOWORK=off", "GOOS="+c.os, "GOARCH="+c.arch)
		_, err := Load(packages.Config{Dir: dir, Env: env, BuildFlags: []string{"-tags=" + c.tags}}, "./...")
		if c.mistake == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.mistake)
		}
	}
}
