//go:build linux

package cuapi

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

// facts maps expressions over cuda.h to the values that this package assumes.
var facts = map[string]any{
	"CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK":             DeviceMaxThreadsPerBlock,
	"CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X":                   DeviceMaxBlockDimX,
	"CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y":                   DeviceMaxBlockDimY,
	"CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z":                   DeviceMaxBlockDimZ,
	"CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X":                    DeviceMaxGridDimX,
	"CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y":                    DeviceMaxGridDimY,
	"CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z":                    DeviceMaxGridDimZ,
	"CU_DEVICE_ATTRIBUTE_WARP_SIZE":                         DeviceWarpSize,
	"CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT":              DeviceMultiprocessorCount,
	"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR":          DeviceComputeCapabilityMajor,
	"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR":          DeviceComputeCapabilityMinor,
	"CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": DeviceMaxSharedMemoryPerBlockOptin,

	"CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES":             FuncSharedSizeBytes,
	"CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES": FuncMaxDynamicSharedSizeBytes,
	"CU_JIT_ERROR_LOG_BUFFER":                         JITErrorLogBuffer,
	"CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES":              JITErrorLogBufferSizeBytes,
	"CU_STREAM_NON_BLOCKING":                          StreamNonBlocking,
	"CU_EVENT_DEFAULT":                                EventDefault,
	"CU_EVENT_DISABLE_TIMING":                         EventDisableTiming,

	"CU_TENSOR_MAP_DATA_TYPE_UINT8":      TensorUint8,
	"CU_TENSOR_MAP_DATA_TYPE_UINT16":     TensorUint16,
	"CU_TENSOR_MAP_DATA_TYPE_UINT32":     TensorUint32,
	"CU_TENSOR_MAP_DATA_TYPE_INT32":      TensorInt32,
	"CU_TENSOR_MAP_DATA_TYPE_UINT64":     TensorUint64,
	"CU_TENSOR_MAP_DATA_TYPE_INT64":      TensorInt64,
	"CU_TENSOR_MAP_DATA_TYPE_FLOAT16":    TensorFloat16,
	"CU_TENSOR_MAP_DATA_TYPE_FLOAT32":    TensorFloat32,
	"CU_TENSOR_MAP_DATA_TYPE_FLOAT64":    TensorFloat64,
	"CU_TENSOR_MAP_DATA_TYPE_BFLOAT16":   TensorBFloat16,
	"CU_TENSOR_MAP_SWIZZLE_NONE":         SwizzleNone,
	"CU_TENSOR_MAP_SWIZZLE_32B":          Swizzle32B,
	"CU_TENSOR_MAP_SWIZZLE_64B":          Swizzle64B,
	"CU_TENSOR_MAP_SWIZZLE_128B":         Swizzle128B,
	"CU_TENSOR_MAP_L2_PROMOTION_NONE":    L2PromotionNone,
	"CU_TENSOR_MAP_L2_PROMOTION_L2_64B":  L2Promotion64B,
	"CU_TENSOR_MAP_L2_PROMOTION_L2_128B": L2Promotion128B,
	"CU_TENSOR_MAP_L2_PROMOTION_L2_256B": L2Promotion256B,
	"CU_TENSOR_MAP_INTERLEAVE_NONE":      InterleaveNone,
	"CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE":  OOBFillNone,

	"CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION": LaunchProgrammaticStreamSerialization,

	"sizeof(CUlaunchAttribute)":                          unsafe.Sizeof(LaunchAttribute{}),
	"__builtin_offsetof(CUlaunchAttribute, value)":       unsafe.Offsetof(LaunchAttribute{}.Value),
	"sizeof(CUlaunchConfig)":                             unsafe.Sizeof(LaunchConfig{}),
	"__builtin_offsetof(CUlaunchConfig, sharedMemBytes)": unsafe.Offsetof(LaunchConfig{}.Shared),
	"__builtin_offsetof(CUlaunchConfig, hStream)":        unsafe.Offsetof(LaunchConfig{}.Stream),
	"__builtin_offsetof(CUlaunchConfig, numAttrs)":       unsafe.Offsetof(LaunchConfig{}.Count),

	"sizeof(CUtensorMap)":   unsafe.Sizeof(TensorMap{}),
	"_Alignof(CUtensorMap)": TensorMapAlign,
	"sizeof(CUresult)":      unsafe.Sizeof(Success),
	"sizeof(CUdevice)":      unsafe.Sizeof(Device(0)),
	"sizeof(CUdeviceptr)":   unsafe.Sizeof(DevicePtr(0)),
	"sizeof(CUjit_option)":  unsafe.Sizeof(JITOption(0)),
}

func header(t *testing.T) (path, text string) {
	t.Helper()
	path = testenv.Header(t, "cuda.h")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return path, string(content)
}

func TestConstantsMatchTheHeader(t *testing.T) {
	path, _ := header(t)
	var source strings.Builder
	source.WriteString("#include <cuda.h>\n")
	for expression, value := range facts {
		fmt.Fprintf(&source, "_Static_assert(%s == %d, %[1]q);\n", expression, value)
	}
	file := filepath.Join(t.TempDir(), "facts.c")
	require.NoError(t, os.WriteFile(file, []byte(source.String()), 0o600))
	assert.FileExists(t, testenv.CompileC(t, file, "-c", "-I", filepath.Dir(path)))
}

func TestResultsMatchTheHeader(t *testing.T) {
	_, text := header(t)
	results := regexp.MustCompile(`(?m)^ +(CUDA_SUCCESS|CUDA_ERROR_\w+) += (\d+)`).FindAllStringSubmatch(text, -1)
	assert.Len(t, resultNames, len(results))
	for _, m := range results {
		var r Result
		_, err := fmt.Sscan(m[2], &r)
		require.NoError(t, err)
		assert.Equal(t, m[1], r.String())
	}
	assert.Equal(t, "CUDA error 12345", Result(12345).String())
}

// The wrappers follow the header's declarations, which belong to the symbols
// that its macros select.
func TestSymbolsAreTheVersionsThatTheHeaderDeclares(t *testing.T) {
	_, text := header(t)
	preferred := map[*entry]string{}
	for _, s := range new(Driver).symbols() {
		preferred[s.entry] = s.name
	}
	for _, name := range preferred {
		base, _, _ := strings.Cut(name, "_v")
		assert.Positive(t, strings.Count(text, "CUresult CUDAAPI "+base+"("), base)
		want := base
		if m := regexp.MustCompile(`#define ` + base + ` .*?(` + base + `_v\d)`).FindStringSubmatch(text); m != nil {
			want = m[1]
		}
		assert.Equal(t, want, name)
	}
}
