//go:build linux

package vk

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

func readHeader(t *testing.T) (path, text string) {
	t.Helper()
	path = testenv.Header(t, "vulkan/vulkan_core.h")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return path, string(content)
}

type onlyUnsafe struct{}

func (onlyUnsafe) Import(path string) (*types.Package, error) {
	if path != "unsafe" {
		return nil, os.ErrNotExist
	}
	return types.Unsafe, nil
}

// declarations type-checks the files that mirror the header, so that none of
// their declarations can be left out of the test. Errors about other imports do not touch them.
func declarations(t *testing.T) (mirrored []types.Object) {
	t.Helper()
	set := token.NewFileSet()
	var files []*ast.File
	for _, name := range []string{"vk.go", "constants.go", "descriptions.go", "parameters.go"} {
		f, err := parser.ParseFile(set, name, nil, 0)
		require.NoError(t, err)
		files = append(files, f)
	}
	config := types.Config{Importer: onlyUnsafe{}, IgnoreFuncBodies: true, Error: func(error) {}}
	pkg, _ := config.Check("vk", set, files, nil)
	for _, name := range pkg.Scope().Names() {
		if o := pkg.Scope().Lookup(name); set.File(o.Pos()).Name() != "vk.go" {
			mirrored = append(mirrored, o)
		}
	}
	return mirrored
}

func TestDeclarationsMatchTheHeader(t *testing.T) {
	path, text := readHeader(t)
	// Go's names differ from the header's in case and underscores alone.
	plain := func(name string) string {
		return strings.ToLower(strings.NewReplacer("VK_", "", "_BIT", "", "_", "").Replace(name))
	}
	constants := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^ +(VK_\w+) =`).FindAllStringSubmatch(text, -1) {
		constants[plain(m[1])] = m[1]
	}
	facts := map[string]string{
		"VK_API_VERSION_1_2": fmt.Sprint(uint32(Version12)),
		"VK_API_VERSION_1_3": fmt.Sprint(uint32(Version13)),
	}
	for r, name := range resultNames {
		facts["+"+name] = fmt.Sprint(int32(r))
	}
	for _, o := range declarations(t) {
		if c, ok := o.(*types.Const); ok {
			require.NotEmpty(t, constants[plain(c.Name())], c.Name())
			facts[constants[plain(c.Name())]] = c.Val().String()
		} else {
			layoutFacts(facts, text, o.Name(), o.Type().Underlying().(*types.Struct))
		}
	}
	require.Contains(t, facts, "offsetof(VkSubmitInfo, pSignalSemaphores)")

	var source strings.Builder
	source.WriteString("#include <stddef.h>\n#include <vulkan/vulkan_core.h>\n")
	for expression, value := range facts {
		fmt.Fprintf(&source, "_Static_assert(%s == %s, %[1]q);\n", expression, value)
	}
	file := filepath.Join(t.TempDir(), "facts.c")
	require.NoError(t, os.WriteFile(file, []byte(source.String()), 0o600))
	assert.FileExists(t, testenv.CompileC(t, file, "-c", "-I", filepath.Dir(filepath.Dir(path))))
}

// layoutFacts adds the size of a structure, and the place and size of each field.
func layoutFacts(facts map[string]string, header, name string, s *types.Struct) {
	sizes := types.SizesFor("gc", "amd64")
	name = "Vk" + strings.ToUpper(name[:1]) + name[1:]
	_, body, _ := strings.Cut(header, "typedef struct "+name+" {")
	body, _, _ = strings.Cut(body, "}")
	facts["sizeof("+name+")"] = fmt.Sprint(sizes.Sizeof(s))
	var fields []*types.Var
	for f := range s.Fields() {
		if inner, ok := f.Type().Underlying().(*types.Struct); ok && f.Embedded() {
			fields = append(fields, inner.Field(0), inner.Field(1))
		} else {
			fields = append(fields, f)
		}
	}
	for i, offset := range sizes.Offsetsof(fields) {
		if fields[i].Name() != "_" {
			field := regexp.MustCompile(`(?i)\b` + fields[i].Name() + `\b`).FindString(body)
			facts[fmt.Sprintf("offsetof(%s, %s)", name, field)] = fmt.Sprint(offset)
			facts[fmt.Sprintf("sizeof(((%s*)0)->%s)", name, field)] = fmt.Sprint(sizes.Sizeof(fields[i].Type()))
		}
	}
}

func TestNamesAreInTheHeader(t *testing.T) {
	_, text := readHeader(t)
	for _, s := range []symbols{new(Instance).symbols(), new(Device).symbols()} {
		for name := range s {
			assert.Positive(t, strings.Count(text, "VKAPI_CALL "+name+"("), name)
		}
	}
	for _, l := range append(new(Features).links(), new(Description).links()...) {
		if l.extension != "" {
			assert.Positive(t, strings.Count(text, `"`+l.extension+`"`), l.extension)
		}
	}
}
