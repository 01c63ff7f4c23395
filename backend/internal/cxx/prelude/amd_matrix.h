
// A lane of a wave holds elements of one line: a row of A, or a column of B or of the sums.
// The line is its number modulo 16, and the rest of its number picks places along the line.
typedef u16 factors __attribute__((vector_size(2 * FACTORS)));
typedef u32 sums __attribute__((vector_size(4 * SUMS)));
typedef _Float16 as_halves __attribute__((vector_size(2 * FACTORS)));
typedef short as_bfloats __attribute__((vector_size(2 * FACTORS)));
typedef float as_floats __attribute__((vector_size(4 * SUMS)));

INLINE u32 place(const factors &, u32 group, u32 e) { return FACTOR_PLACE; }
INLINE u32 place(const sums &, u32 group, u32 e) { return SUM_PLACE; }

template <class M> INLINE void fill_matrix(M &m, u32 bits) {
  for (u32 e = 0; e < sizeof m / sizeof m[0]; e++) m[e] = bits;
}
// Lines are Across elements apart in memory, and places Along.
template <u32 Across, u32 Along, class M> INLINE void load_matrix(M &m, const void *at, u32 lane) {
  const void *p = __builtin_assume_aligned(at, 16);
#pragma unroll
  for (u32 e = 0; e < sizeof m / sizeof m[0]; e++) {
    const u32 i = lane % 16 * Across + place(m, lane / 16, e) * Along;
    m[e] = sizeof m[0] == 2 ? ((const mem16 *)p)[i] : ((const mem32 *)p)[i];
  }
}
template <u32 Across, u32 Along, class M> INLINE void store_matrix(const M &m, void *at, u32 lane) {
  void *p = __builtin_assume_aligned(at, 16);
#pragma unroll
  for (u32 e = 0; e < sizeof m / sizeof m[0]; e++) {
    const u32 i = lane % 16 * Across + place(m, lane / 16, e) * Along;
    if (sizeof m[0] == 2) ((mem16 *)p)[i] = m[e];
    else ((mem32 *)p)[i] = m[e];
  }
}
