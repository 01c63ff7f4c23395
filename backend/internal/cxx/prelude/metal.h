#include <metal_stdlib>
#pragma METAL fp contract(off)
#pragma clang fp contract(off)
#define INLINE static inline

typedef long i64;
typedef ulong u64;
typedef uint u32;
typedef uint2 words2;
typedef uint4 words4;

INLINE u32 bits_of(float x) { return as_type<uint>(x); }
INLINE float float_from(u32 x) { return as_type<float>(x); }
INLINE float widen_half(u32 x) { return float(as_type<half>(ushort(x))); }
INLINE u32 round_to_half(float x) { return as_type<ushort>(half(x)); }
INLINE float times(float x, float y) { return x * y; }

using metal::ceil;
using metal::fabs;
using metal::floor;
using metal::fma;
using metal::fmax;
using metal::fmin;
using metal::rint;
using metal::trunc;
using metal::precise::sqrt;

// The fast sine and cosine have only 13 bits, and the fast tanh overflows.
INLINE float fast_exp2(float x) { return metal::fast::exp2(x); }
INLINE float fast_log2(float x) { return metal::fast::log2(x); }
INLINE float fast_sin(float x) { return metal::precise::sin(x); }
INLINE float fast_cos(float x) { return metal::precise::cos(x); }
INLINE float fast_tanh(float x) { return metal::precise::tanh(x); }
INLINE float fast_recip(float x) { return 1.0f / x; }
INLINE float fast_rsqrt(float x) { return metal::fast::rsqrt(x); }

INLINE u32 ones_count(u32 x) { return metal::popcount(x); }
INLINE u32 leading_zeros(u32 x) { return metal::clz(x); }
INLINE u32 reversed(u32 x) { return metal::reverse_bits(x); }
INLINE u32 mul_high(u32 x, u32 y) { return metal::mulhi(x, y); }

#define ALL_MEMORY (metal::mem_flags::mem_device | metal::mem_flags::mem_threadgroup)
INLINE void block_barrier() { metal::threadgroup_barrier(ALL_MEMORY); }
INLINE void subgroup_barrier() { metal::simdgroup_barrier(ALL_MEMORY); }
#if __METAL_VERSION__ >= 320
INLINE void device_fence() { metal::atomic_thread_fence(ALL_MEMORY, metal::memory_order_seq_cst, metal::thread_scope_device); }
#endif
INLINE u32 from_lane(u32 x, u32 lane) { return metal::simd_shuffle(x, ushort(lane)); }
INLINE bool any_lane(bool x) { return metal::simd_any(x); }
INLINE bool every_lane(bool x) { return metal::simd_all(x); }

// P is a pointer to a cell, in either address space.
template <class T> using cell = metal::atomic<T>;
#define RELAXED metal::memory_order_relaxed
#define UPDATE(name, op) \
  template <class P, class T> INLINE T name(P p, T x) { return metal::atomic_##op##_explicit(p, x, RELAXED); }
UPDATE(cell_add, fetch_add)
UPDATE(cell_min, fetch_min)
UPDATE(cell_max, fetch_max)
UPDATE(cell_and, fetch_and)
UPDATE(cell_or, fetch_or)
UPDATE(cell_xor, fetch_xor)
UPDATE(cell_swap, exchange)
template <class P> INLINE u32 cell_load(P p) { return metal::atomic_load_explicit(p, RELAXED); }
template <class P> INLINE void cell_store(P p, u32 x) { metal::atomic_store_explicit(p, x, RELAXED); }
// Metal has only the exchange that may fail for no reason.
template <class P> INLINE u32 cell_compare_swap(P p, u32 expected, u32 x) {
  u32 seen = expected;
  while (!metal::atomic_compare_exchange_weak_explicit(p, &seen, x, RELAXED, RELAXED) && seen == expected) {}
  return seen;
}
// Threadgroup memory has no atomic floats.
template <class P> INLINE float cell_add_float(P p, float x) {
  u32 seen = cell_load(p);
  while (!metal::atomic_compare_exchange_weak_explicit(p, &seen, bits_of(float_from(seen) + x), RELAXED, RELAXED)) {}
  return float_from(seen);
}
