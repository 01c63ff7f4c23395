#ifdef __CUDACC__
#define VENDOR(amd, nvidia) nvidia
#else
#define VENDOR(amd, nvidia) amd
#pragma clang fp contract(off)
#endif
#define INLINE static __device__ inline

typedef long long i64;
typedef unsigned long long u64;
typedef unsigned u32;
struct __attribute__((aligned(8), may_alias)) words2 { u32 x, y; };
struct __attribute__((aligned(16), may_alias)) words4 { u32 x, y, z, w; };

INLINE u32 bits_of(float x) { return __float_as_uint(x); }
INLINE u64 bits_of(double x) { return __double_as_longlong(x); }
INLINE float float_from(u32 x) { return __uint_as_float(x); }
INLINE double float_from(u64 x) { return __longlong_as_double(x); }

#ifdef __CUDACC__
INLINE float widen_half(u32 x) { float y; asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"((unsigned short)x)); return y; }
INLINE u32 round_to_half(float x) { unsigned short y; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x)); return y; }
#else
INLINE float widen_half(u32 x) { return __builtin_bit_cast(_Float16, (unsigned short)x); }
INLINE u32 round_to_half(float x) {
#ifdef __AMDGCN__
  asm("" : "+v"(x)); // or a product and its rounding become a fused sum with +0, which loses the sign of -0
#endif
  return __builtin_bit_cast(unsigned short, (_Float16)x);
}
#endif

// nvcc has no pragma against contraction, but never fuses these.
INLINE float times(float x, float y) { return VENDOR(x * y, __fmul_rn(x, y)); }
INLINE double times(double x, double y) { return VENDOR(x * y, __dmul_rn(x, y)); }

INLINE float fast_exp2(float x) { return exp2f(x); }
INLINE float fast_log2(float x) { return __log2f(x); }
INLINE float fast_sin(float x) { return __sinf(x); }
INLINE float fast_cos(float x) { return __cosf(x); }
INLINE float fast_tanh(float x) { return tanhf(x); }
INLINE float fast_recip(float x) { return VENDOR(__builtin_amdgcn_rcpf(x), __frcp_rn(x)); }
INLINE float fast_rsqrt(float x) { return VENDOR(__builtin_amdgcn_rsqf(x), rsqrtf(x)); }

INLINE u32 ones_count(u32 x) { return __popc(x); }
INLINE u32 leading_zeros(u32 x) { return __clz((int)x); }
INLINE u32 reversed(u32 x) { return __brev(x); }
INLINE u32 mul_high(u32 x, u32 y) { return __umulhi(x, y); }

INLINE void block_barrier() { __syncthreads(); }
INLINE void device_fence() { __threadfence(); }
INLINE void subgroup_barrier() {
#ifdef __CUDACC__
  __syncwarp();
#else
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#endif
}
INLINE u32 from_lane(u32 x, u32 lane) { return VENDOR(__builtin_amdgcn_ds_bpermute(lane * 4, x), __shfl_sync(~0u, x, lane)); }
INLINE bool any_lane(bool x) { return VENDOR(__any(x), __any_sync(~0u, x)); }
INLINE bool every_lane(bool x) { return VENDOR(__all(x), __all_sync(~0u, x)); }

template <class T> using cell = T;
#define RELAXED __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT
#define UPDATE(name, amd, nvidia) \
  template <class T> INLINE T name(T *p, T x) { return VENDOR(__hip_atomic_##amd(p, x, RELAXED), nvidia(p, x)); }
UPDATE(cell_add, fetch_add, atomicAdd)
UPDATE(cell_min, fetch_min, atomicMin)
UPDATE(cell_max, fetch_max, atomicMax)
UPDATE(cell_and, fetch_and, atomicAnd)
UPDATE(cell_or, fetch_or, atomicOr)
UPDATE(cell_xor, fetch_xor, atomicXor)
UPDATE(cell_swap, exchange, atomicExch)
template <class T> INLINE T cell_load(T *p) { return VENDOR(__hip_atomic_load(p, RELAXED), *(volatile T *)p); }
template <class T> INLINE void cell_store(T *p, T x) { VENDOR(__hip_atomic_store(p, x, RELAXED), *(volatile T *)p = x); }
template <class T> INLINE T cell_compare_swap(T *p, T seen, T x) {
  VENDOR(__hip_atomic_compare_exchange_strong(p, &seen, x, __ATOMIC_RELAXED, RELAXED), seen = atomicCAS(p, seen, x));
  return seen;
}
