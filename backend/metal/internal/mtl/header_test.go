package mtl

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// headers returns the text of Apple's metal-cpp, for macOS 15 or later. No package
// that `make tools` can install holds it, so it is optional even in CI.
func headers(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("OXICUDA_METAL_CPP")
	if dir == "" {
		t.Skip("OXICUDA_METAL_CPP does not name the folder of metal-cpp")
	}
	var all strings.Builder
	for _, framework := range []string{"Foundation", "Metal"} {
		paths, err := filepath.Glob(filepath.Join(dir, framework, "*.hpp"))
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			all.Write(text)
		}
	}
	return all.String()
}

func TestSelectorsAreInTheHeaders(t *testing.T) {
	text := headers(t)
	spellings := map[string]string{}
	for _, m := range regexp.MustCompile(`PRIVATE_DEF_SEL\((\w+),\s*"([^"]+)"\)`).FindAllStringSubmatch(text, -1) {
		spellings[m[1]] = m[2]
	}
	sent := map[[2]string]bool{}
	definition := regexp.MustCompile(`(?m)^_(?:NS|MTL)_INLINE [^(\n]*\b(\w+::\w+)(?:<[^>]*>)?::\w+\(.*\n\{[^}]*?PRIVATE_SEL\((\w+)\)`)
	for _, m := range definition.FindAllStringSubmatch(text, -1) {
		sent[[2]string{m[1], spellings[m[2]]}] = true
	}
	for _, m := range methods {
		assert.True(t, sent[[2]string{m.class, m.name}], "%s has no %s", m.class, m.name)
	}
}

func TestConstantsAreInTheHeaders(t *testing.T) {
	text := headers(t)
	for name, value := range map[string]int{
		"GPUFamilyApple7": int(GPUFamilyApple7), "GPUFamilyMetal3": int(GPUFamilyMetal3),
		"ResourceStorageModeShared": int(ResourceStorageModeShared), "ResourceStorageModePrivate": int(ResourceStorageModePrivate),
		"ResourceUsageRead": int(ResourceUsageRead), "ResourceUsageWrite": int(ResourceUsageWrite),
		"LanguageVersion3_0": int(LanguageVersion3_0), "LanguageVersion3_1": int(LanguageVersion3_1), "LanguageVersion3_2": int(LanguageVersion3_2),
		"CommandBufferErrorTimeout": CommandBufferErrorTimeout, "CommandBufferErrorPageFault": CommandBufferErrorPageFault,
		"CommandBufferErrorOutOfMemory": CommandBufferErrorOutOfMemory, "CommandBufferErrorDeviceRemoved": CommandBufferErrorDeviceRemoved,
		"CommandBufferStatusCompleted": commandBufferStatusCompleted, "PipelineOptionNone": pipelineOptionNone,
		"MathModeSafe": mathModeSafe, "MathFloatingPointFunctionsPrecise": mathFloatingPointFunctionsPrecise,
		"UTF8StringEncoding": utf8StringEncoding,
	} {
		m := regexp.MustCompile(fmt.Sprintf(`\b%s = (\d\w*)(?: << (\d+))?,`, name)).FindStringSubmatch(text)
		require.NotNil(t, m, name)
		number, err := strconv.ParseInt(m[1], 0, 0)
		require.NoError(t, err, name)
		shift, _ := strconv.Atoi(m[2]) // zero if there is none
		assert.Equal(t, int(number)<<shift, value, name)
	}
}
