//go:build linux

package hip

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hiptest"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// headerFlags finds AMD's headers, which may be of any release.
func headerFlags(t *testing.T) []string {
	t.Helper()
	root := os.Getenv("ROCM_PATH")
	if root == "" {
		t.Skip("ROCM_PATH names no folder with HIP's headers; `scripts/test-devices.sh rocm` gets some")
	}
	return []string{"-c", "-isystem", filepath.Join(root, "include"), "-D__HIP_PLATFORM_AMD__"}
}

// constants reads constants.go, so that none of it can be left out of a test.
func constants(t *testing.T) map[string]string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "constants.go", nil, 0)
	require.NoError(t, err)
	values := map[string]string{}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			name := spec.Names[0].Name
			values[cmp.Or(map[string]string{
				"launchParamBufferPointer": "HIP_LAUNCH_PARAM_BUFFER_POINTER",
				"launchParamBufferSize":    "HIP_LAUNCH_PARAM_BUFFER_SIZE",
				"launchParamEnd":           "HIP_LAUNCH_PARAM_END",
			}[name], "hip"+name)] = spec.Values[0].(*ast.BasicLit).Value
		}
	}
	return values
}

func TestDeclarationsMatchTheHeader(t *testing.T) {
	flags := headerFlags(t)
	var source strings.Builder
	fact := func(format string, args ...any) {
		fmt.Fprintf(&source, "_Static_assert(%s, %[1]q);\n", fmt.Sprintf(format, args...))
	}
	layout := func(properties reflect.Type) {
		fact("sizeof(hipDeviceProp_t) <= %d", properties.Size())
		for f := range properties.Fields() {
			if f.Name != "_" {
				fact("offsetof(hipDeviceProp_t, %s) == %d", f.Name, f.Offset)
				fact("sizeof(((hipDeviceProp_t*)0)->%s) == %d", f.Name, f.Type.Size())
			}
		}
	}
	source.WriteString("#include <stddef.h>\n#include <hip/hip_runtime_api.h>\n")
	for name, value := range constants(t) {
		fact("(size_t)%s == %s", name, value)
	}
	source.WriteString("#ifdef hipDeviceProp_t\n") // which ROCm 6 renames
	layout(reflect.TypeFor[properties6]())
	source.WriteString("#else\n")
	layout(reflect.TypeFor[properties5]())
	source.WriteString("#endif\n")
	for name := range new(Runtime).functions() {
		fact("sizeof(&%s)", name)
	}
	require.Contains(t, source.String(), "hipErrorNotReady == 600")

	file := filepath.Join(t.TempDir(), "facts.c")
	require.NoError(t, os.WriteFile(file, []byte(source.String()), 0o600))
	assert.FileExists(t, testenv.CompileC(t, file, flags...))
}

// The back end's calls are checked by running them on the stand-in, and its parameters here.
func TestTheStandInMatchesTheHeader(t *testing.T) {
	shim := filepath.Join(testenv.Root(t), "backend", "internal", "cxx", "shim", "testdata")
	for _, name := range []string{"common.c", "software.c"} {
		assert.FileExists(t, testenv.CompileC(t, hiptest.Source(t, name), append(headerFlags(t), "-DWITH_AMD_HEADERS", "-I", shim)...))
	}
}
