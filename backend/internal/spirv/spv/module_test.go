package spv

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// definitions returns the numbers that Go or C files give names to.
func definitions(t *testing.T, paths ...string) map[string]uint64 {
	t.Helper()
	all, definition := map[string]uint64{}, regexp.MustCompile(`(?:Spv)?(\w+)(?: +Op)? += (\d\w*)`)
	for _, path := range paths {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, match := range definition.FindAllStringSubmatch(string(source), -1) {
			all[strings.Replace(match[1], "OpenCLstd_", "OpenCLstd", 1)], err = strconv.ParseUint(match[2], 0, 32)
			require.NoError(t, err)
		}
	}
	return all
}

func TestNamesMatchTheHeaders(t *testing.T) {
	theirs := definitions(t, testenv.Header(t, "spirv/unified1/spirv.h"), testenv.Header(t, "spirv/unified1/GLSL.std.450.h"),
		testenv.Header(t, "spirv/unified1/OpenCL.std.h"))
	ours := definitions(t, "names.go")
	require.EqualValues(t, OpIAdd, ours["OpIAdd"])
	for name, value := range ours {
		want, ok := theirs[name]
		assert.True(t, ok && want == value, "%s is %d, and %d in the header", name, value, want)
	}
}

func TestTypesAndConstantsAreDeclaredOnce(t *testing.T) {
	var m Module
	word, float := m.Type(OpTypeInt, 32, 0), m.Type(OpTypeFloat, 32)
	assert.Equal(t, word, m.Type(OpTypeInt, 32, 0))
	assert.NotEqual(t, word, m.Type(OpTypeInt, 32, 1))
	one := m.Constant(OpConstant, word, 1)
	assert.Equal(t, one, m.Constant(OpConstant, word, 1))
	assert.NotEqual(t, one, m.Constant(OpConstant, float, 1))
	assert.NotEqual(t, one, m.Distinct(OpConstant, word, 1))
}

func TestTextEndsInZero(t *testing.T) {
	assert.Equal(t, []uint32{0x636261}, text("abc"))
	assert.Equal(t, []uint32{0x64636261, 0}, text("ab\x00c\xffd"))
}
