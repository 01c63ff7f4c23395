// A stand-in for the matrix engines, for OpenCL devices that have subgroups and no
// XMX. It follows the text of cl_intel_subgroup_matrix_multiply_accumulate:
//
//   - Component m of a, of acc and of the result belongs to row m.
//   - A row of a is the lanes' components, in the lanes' order.
//   - Each lane has one column of b, packed, and one of acc and of the result.
//
// Lanes pass a through memory, so a program runs one launch at a time. PoCL takes
// minutes over a kernel that has shuffles in a loop for each product.

#define MAX_THREADS (1 << 16)

global ushort16 passed[MAX_THREADS];

static float widen(ushort bits, bool brain) { return brain ? as_float((uint)bits << 16) : vload_half(0, (const half *)&bits); }

// Each lane has passed 16 / lanes elements of each row of a.
__attribute__((noinline)) static float8 mad_k16(global const ushort16 *a, uint lanes, int8 b, float8 acc, bool brain) {
	const ushort *column = (const ushort *)&b;
	float *sums = (float *)&acc;
	uint each = 16 / lanes;
#pragma nounroll
	for (uint i = 0; i < 8 * 16; i++) {
		uint m = i / 16, k = i % 16;
		global const ushort *lane = (global const ushort *)&a[k / each];
		sums[m] += widen(lane[m * each + k % each], brain) * widen(column[k], brain);
	}
	return acc;
}

// The result is NaN if the launch is too large, or if the subgroup's size is one
// for which the extension leaves it undefined.
#define DEFINE(name, A, lanes, brain) \
	__attribute__((overloadable)) float8 name(A a, int8 b, float8 acc) { \
		global ushort16 *own = &passed[get_global_linear_id() % MAX_THREADS]; \
		sub_group_barrier(CLK_GLOBAL_MEM_FENCE); \
		*(global A *)own = a; \
		sub_group_barrier(CLK_GLOBAL_MEM_FENCE); \
		bool sound = get_max_sub_group_size() == lanes && get_global_linear_id() < MAX_THREADS; \
		return mad_k16(own - get_sub_group_local_id(), lanes, b, sound ? acc : (float8)NAN, brain); \
	}

DEFINE(intel_sub_group_f16_f16_matrix_mad_k16, int8, 8, false)
DEFINE(intel_sub_group_f16_f16_matrix_mad_k16, short8, 16, false)
DEFINE(intel_sub_group_bf16_bf16_matrix_mad_k16, int8, 8, true)
DEFINE(intel_sub_group_bf16_bf16_matrix_mad_k16, short8, 16, true)
