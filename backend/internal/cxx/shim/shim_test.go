package shim_test

import (
	"encoding/binary"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx/shim"
)

// cases is HIP that does one of several things, most of them wrong.
const cases = `
typedef _Float16 halves __attribute__((vector_size(32)));
typedef float floats __attribute__((vector_size(32)));
struct Args { int *out; long which; };
extern "C" __global__ void __launch_bounds__(64) cases(Args args) {
  extern __shared__ int shared[];
  const int i = threadIdx.x;
  switch (args.which) {
  case 0: // the first wave waits for the second, without a barrier
    if (i == 63) __hip_atomic_store(shared, 7, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    while (__hip_atomic_load(shared, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT) != 7) {}
    args.out[i] = __builtin_amdgcn_ds_bpermute(4 * (31 - i % 32), i);
    break;
  case 1: __builtin_trap();
  case 2: if (i % 2) __syncthreads(); else __builtin_amdgcn_wave_barrier(); break;
  case 3: if (i != 9) __builtin_amdgcn_ds_bpermute(4 * 9, i); break;
  case 4: shared[4] = 0; break;
  case 5: __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(halves{_Float16(i)}, halves{}, floats{}); break;
  case 6: if (i) __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(halves{}, halves{}, floats{});
  }
}`

func TestMistakesAreReported(t *testing.T) {
	k, err := shim.Compile(t, "gfx1100", cases, "cases")
	require.NoError(t, err)
	var pin runtime.Pinner
	out := new([64]int32)
	pin.Pin(out)
	defer pin.Unpin()
	launch := func(which uint64) shim.Launch {
		args := binary.LittleEndian.AppendUint64(nil, uint64(uintptr(unsafe.Pointer(out))))
		return shim.Launch{Grid: [3]int{2, 1, 1}, Block: [3]int{64, 1, 1}, Shared: 16, Args: binary.LittleEndian.AppendUint64(args, which)}
	}
	large, short := launch(0), launch(0)
	large.Block[1], short.Args = 2, short.Args[:8]
	for want, l := range map[string]shim.Launch{
		"trapped": launch(1), "deadlock": launch(2), "reads lane 9": launch(3), "outside its shared memory": launch(4),
		"hold different factors": launch(5), "needs all of 32 lanes": launch(6), "more threads": large, "argument is smaller": short,
	} {
		require.ErrorContains(t, k.Run(l), want)
		clear(out[:])
		require.NoError(t, k.Run(launch(0)), "after %q", want)
		for i, got := range out {
			assert.EqualValues(t, i^31, got)
		}
	}
}

func TestATargetHasOnlyItsOwnLanguage(t *testing.T) {
	metal := func(statement string) string {
		return "#include <metal_stdlib>\nkernel void cases(constant int &x [[buffer(0)]]) {" + statement + "}"
	}
	for _, test := range []struct{ target, source, want string }{
		{"gfx90a", cases, "__builtin_amdgcn_wmma_f32_16x16x16_f16_w32"},
		{"metal3.2", metal("double y;"), "poisoned"},
		{"metal3.0", metal("bfloat y;"), "bfloat"},
		{"metal3.2", "kernel void cases(int x [[stage_in]]) {}", "[[stage_in]] is not modelled"},
		{"sm_90a", cases, "no target called sm_90a"},
	} {
		_, err := shim.Compile(t, test.target, test.source, "cases")
		assert.ErrorContains(t, err, test.want)
	}
}
