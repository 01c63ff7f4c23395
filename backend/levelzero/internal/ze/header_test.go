//go:build linux && amd64

package ze

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

var structures = map[string]any{
	"driverProperties": driverProperties{}, "driverExtensionProperties": driverExtensionProperties{},
	"DeviceProperties": DeviceProperties{}, "DeviceComputeProperties": DeviceComputeProperties{},
	"DeviceModuleProperties": DeviceModuleProperties{}, "FloatAtomicExtProperties": FloatAtomicExtProperties{},
	"CommandQueueGroupProperties": CommandQueueGroupProperties{}, "deviceMemoryProperties": deviceMemoryProperties{},
	"DeviceMemoryAccessProperties": DeviceMemoryAccessProperties{}, "contextDesc": contextDesc{},
	"commandQueueDesc": commandQueueDesc{}, "eventPoolDesc": eventPoolDesc{}, "eventDesc": eventDesc{},
	"deviceMemAllocDesc": deviceMemAllocDesc{}, "hostMemAllocDesc": hostMemAllocDesc{}, "moduleDesc": moduleDesc{},
	"kernelDesc": kernelDesc{}, "groupCount": groupCount{}, "copyRegion": copyRegion{},
	"memoryAllocationProperties": memoryAllocationProperties{}, "physicalMemDesc": physicalMemDesc{},
}

func TestDeclarationsMatchTheHeader(t *testing.T) {
	path := "/usr/include/level_zero/ze_api.h" // Debian's libze-dev
	if _, err := os.Stat(path); err != nil {
		path = testenv.Header(t, "level_zero/ze_api.h")
	}
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	text := regexp.MustCompile(`//.*`).ReplaceAllString(string(content), "")
	spellings := map[string]string{}
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(text, -1) {
		spellings[strings.ToLower(strings.ReplaceAll(word, "_", ""))] = word
	}

	var source strings.Builder
	fmt.Fprintf(&source, "#include <stddef.h>\n#include %q\n", path)
	state := func(value any, format string, names ...string) {
		var spelt []any
		for _, name := range names {
			require.Contains(t, spellings, strings.ToLower(name))
			spelt = append(spelt, spellings[strings.ToLower(name)])
		}
		fmt.Fprintf(&source, "_Static_assert(%s == %v, %[1]q);\n", fmt.Sprintf(format, spelt...), value)
	}
	file, err := parser.ParseFile(token.NewFileSet(), "header.go", nil, 0)
	require.NoError(t, err)
	for node := range ast.Preorder(file) {
		switch spec := node.(type) {
		case *ast.ValueSpec:
			state("("+types.ExprString(spec.Values[0])+")", "%s", "ze"+spec.Names[0].Name)
		case *ast.TypeSpec:
			require.Contains(t, structures, spec.Name.Name)
			s, name := reflect.TypeOf(structures[spec.Name.Name]), "ze"+spec.Name.Name+"t"
			state(s.Size(), "sizeof(%s)", name)
			_, body, _ := strings.Cut(text, "struct _"+spellings[strings.ToLower(name)]+"\n")
			for _, f := range reflect.VisibleFields(s) {
				if f.Name != "_" && !f.Anonymous {
					member := regexp.MustCompile(`(?i)\b` + f.Name + `\b`).FindString(body)
					state(f.Offset, "offsetof(%s, "+member+")", name)
					state(f.Type.Size(), "sizeof(((%s*)0)->"+member+")", name)
				}
			}
		}
	}
	for r, name := range resultNames {
		fmt.Fprintf(&source, "_Static_assert(%s == %d, %[1]q);\n", name, r)
	}
	require.Contains(t, source.String(), "offsetof(ze_module_desc_t, pBuildFlags)")
	facts := filepath.Join(t.TempDir(), "facts.c")
	require.NoError(t, os.WriteFile(facts, []byte(source.String()), 0o600))
	assert.FileExists(t, testenv.CompileC(t, facts, "-c"))

	for name := range new(API).procs() {
		assert.Positive(t, strings.Count(text, "\n"+name+"("), name)
	}
	assert.Positive(t, strings.Count(text, `"`+floatAtomicsExtension+`"`))
}
