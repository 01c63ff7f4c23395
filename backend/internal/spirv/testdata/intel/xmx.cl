// A stand-in for the matrix engines, for OpenCL devices that have subgroups and no
// XMX. It follows the text of cl_intel_subgroup_matrix_multiply_accumulate:
//
//   - Component m of a, of acc and of the result belongs to row m.
//   - A row of a is the lanes' components, in the lanes' order.
//   - Each lane has one column of b, packed, and one of acc and of the result.

static float from_f16(ushort bits) { return vload_half(0, (const half *)&bits); }
static float from_bf16(ushort bits) { return as_float((uint)bits << 16); }

// A lane passes its 16-bit elements of each row, of which there are 16 / lanes.
static float8 mad_k16(const ushort *a, uint lanes, int8 b, float8 acc, bool brain) {
	if (get_max_sub_group_size() != lanes) {
		return NAN; // the extension leaves this undefined
	}
	const ushort *column = (const ushort *)&b;
	float *sums = (float *)&acc;
	uint each = 16 / lanes;
	for (uint i = 0; i < 8 * 16; i++) {
		uint m = i / 16, k = i % 16;
		ushort x = sub_group_broadcast((uint)a[m * each + k % each], k / each);
		sums[m] += brain ? from_bf16(x) * from_bf16(column[k]) : from_f16(x) * from_f16(column[k]);
	}
	return acc;
}

#define DEFINE(name, A, lanes, brain) \
	__attribute__((overloadable)) float8 name(A a, int8 b, float8 acc) { \
		return mad_k16((const ushort *)&a, lanes, b, acc, brain); \
	}

DEFINE(intel_sub_group_f16_f16_matrix_mad_k16, int8, 8, false)
DEFINE(intel_sub_group_f16_f16_matrix_mad_k16, short8, 16, false)
DEFINE(intel_sub_group_bf16_bf16_matrix_mad_k16, int8, 8, true)
DEFINE(intel_sub_group_bf16_bf16_matrix_mad_k16, short8, 16, true)
