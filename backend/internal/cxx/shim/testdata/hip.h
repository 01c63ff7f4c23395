// What hiprtc defines for every program, as far as kernels use it. SHIM_GFX is the
// GPU's number read as hexadecimal, and each GPU has only its own matrix builtins.
#pragma once
#include "runtime.h"

#define __global__
#define __device__
#define __shared__ static thread_local
#define __launch_bounds__(...)
#define threadIdx (shim::self->in_block)
#define blockIdx (shim::self->block)
#define blockDim (shim::self->block_size)
#define gridDim (shim::self->grid_size)

SHIM_MATH(float, f)
SHIM_MATH(double, )
#define exp2f __builtin_exp2f
#define tanhf __builtin_tanhf
#define __log2f __builtin_log2f
#define __sinf __builtin_sinf
#define __cosf __builtin_cosf
inline float __builtin_amdgcn_rcpf(float x) { return 1 / x; }
inline float __builtin_amdgcn_rsqf(float x) { return 1 / __builtin_sqrt(x); }

#define __float_as_uint(x) __builtin_bit_cast(unsigned, float(x))
#define __uint_as_float(x) __builtin_bit_cast(float, unsigned(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, double(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
inline unsigned __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline unsigned __brev(unsigned x) { return shim::reverse_bits(x); }
inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }

inline void __syncthreads() { shim::block_barrier(); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __builtin_amdgcn_fence(int, const char *) { __threadfence(); }
inline void __builtin_amdgcn_wave_barrier() { shim::wave_barrier(); }
inline int __any(int x) { return shim::any_lane(x); }
inline int __all(int x) { return !shim::any_lane(!x); }
// The lane is given as the address of its word.
inline int __builtin_amdgcn_ds_bpermute(int address, int x) { return shim::read_lane(x, unsigned(address) / 4); }

#define __HIP_MEMORY_SCOPE_AGENT 4
#define SHIM_ATOMIC(name, result) \
  template <class T> T __hip_atomic_##name(T *p, T x, int, int) { return shim::update(p, [x](T old) { return result; }); }
SHIM_ATOMIC(fetch_add, old + x)
SHIM_ATOMIC(fetch_min, x < old ? x : old)
SHIM_ATOMIC(fetch_max, x > old ? x : old)
SHIM_ATOMIC(fetch_and, old & x)
SHIM_ATOMIC(fetch_or, old | x)
SHIM_ATOMIC(fetch_xor, old ^ x)
SHIM_ATOMIC(exchange, x)
template <class T> T __hip_atomic_load(T *p, int, int) { return shim::load(p); }
template <class T> void __hip_atomic_store(T *p, T x, int, int) { __atomic_store_n(p, x, __ATOMIC_SEQ_CST); }
template <class T> bool __hip_atomic_compare_exchange_strong(T *p, T *expected, T x, int, int, int) {
  return shim::compare_exchange(p, expected, x);
}

namespace shim {

template <class T, int N> struct Vector { typedef T type __attribute__((vector_size(N * sizeof(T)))); };

// A matrix builtin whose lanes each hold N factors of type T, and M sums.
template <Product P, class T, int N, int M> struct Builtin {
  using Factors = typename Vector<T, N>::type;
  using Sums = typename Vector<float, M>::type;
  static Sums wmma(Factors a, Factors b, Sums c) {
    Fragments f;
    for (int e = 0; e < N; e++) f.a[e] = widen(a[e]), f.b[e] = widen(b[e]);
    for (int e = 0; e < M; e++) f.c[e] = c[e];
    multiply(P, f);
    for (int e = 0; e < M; e++) c[e] = f.c[e];
    return c;
  }
  static Sums mfma(Factors a, Factors b, Sums c, int cbsz, int abid, int blgp) {
    if (cbsz || abid || blgp) fail("the modifiers of MFMA are not modelled");
    return wmma(a, b, c);
  }
};

template <class A> constexpr unsigned argument_size(void (*)(A)) { return sizeof(A); }
template <class A> void call(void (*kernel)(A)) { kernel(*(const A *)self->args); }

}  // namespace shim

#if SHIM_GFX == 0x90a || (SHIM_GFX >= 0x940 && SHIM_GFX <= 0x950)
#define __builtin_amdgcn_mfma_f32_16x16x16f16 shim::Builtin<shim::Product::mfma, _Float16, 4, 4>::mfma
#define __builtin_amdgcn_mfma_f32_16x16x16bf16_1k shim::Builtin<shim::Product::mfma, short, 4, 4>::mfma
#elif SHIM_GFX >> 8 == 0x11
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32 shim::Builtin<shim::Product::wmma_rdna3, _Float16, 16, 8>::wmma
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32 shim::Builtin<shim::Product::wmma_rdna3, short, 16, 8>::wmma
#elif SHIM_GFX >> 8 == 0x12
#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12 shim::Builtin<shim::Product::wmma_rdna4, _Float16, 8, 8>::wmma
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12 shim::Builtin<shim::Product::wmma_rdna4, short, 8, 8>::wmma
#endif
