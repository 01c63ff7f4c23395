// What libshim.so offers to the kernels that it compiles. It includes nothing, so that they compile quickly.
#pragma once

namespace shim {

struct Index { unsigned x, y, z; };

// Thread is what a running thread knows of itself.
struct Thread {
  Index in_block, block, block_size, grid_size;
  unsigned lane, wave;
  void *shared;
  const void *args;
};
extern __thread const Thread *self;

// Entry is what a compiled kernel exports, as shim_entry.
struct Entry {
  void (*run)();
  unsigned arg_bytes;
};

[[noreturn]] void fail(const char *format, ...);
// Lets other threads run, for one that may be spinning.
void yield();
void block_barrier();
void wave_barrier();
unsigned read_lane(unsigned x, unsigned lane);
bool any_lane(bool x);

// A lane's share of a product: its registers, in order, with each element widened.
struct Fragments { float a[16], b[16], c[8]; };
enum class Product { mfma, wmma_rdna3, wmma_rdna4, simdgroup };
// Replaces each lane's c by its share of a·b + c.
void multiply(Product, Fragments &);
// Where a lane's element e of a simdgroup matrix lies.
void simdgroup_place(unsigned lane, unsigned e, unsigned &row, unsigned &column);

inline float widen(float x) { return x; }
inline float widen(_Float16 x) { return x; }
inline float widen(short bfloat) { return __builtin_bit_cast(float, unsigned(bfloat) << 16); }

// Applies f to a cell indivisibly, and returns what it held.
template <class T, class F> T update(T *p, F f) {
  T old, now;
  __atomic_load(p, &old, __ATOMIC_SEQ_CST);
  do now = f(old);
  while (!__atomic_compare_exchange(p, &old, &now, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
  return old;
}
template <class T> T load(T *p) {
  yield();
  return __atomic_load_n(p, __ATOMIC_SEQ_CST);
}
template <class T> bool compare_exchange(T *p, T *expected, T x) {
  if (__atomic_compare_exchange_n(p, expected, x, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) return true;
  yield();
  return false;
}

inline unsigned reverse_bits(unsigned x) {
  unsigned y = 0;
  for (int i = 0; i < 32; i++) y |= (x >> i & 1) << (31 - i);
  return y;
}

}  // namespace shim

#define __builtin_trap() shim::fail("the kernel trapped")

// The functions of floats that both dialects have.
#define SHIM_MATH(T, f) \
  inline T fabs(T x) { return __builtin_fabs##f(x); } \
  inline T floor(T x) { return __builtin_floor##f(x); } \
  inline T ceil(T x) { return __builtin_ceil##f(x); } \
  inline T trunc(T x) { return __builtin_trunc##f(x); } \
  inline T rint(T x) { return __builtin_rint##f(x); } \
  inline T sqrt(T x) { return __builtin_sqrt##f(x); } \
  inline T fma(T x, T y, T z) { return __builtin_fma##f(x, y, z); } \
  inline T fmin(T x, T y) { return x < y || y != y || (x == y && __builtin_signbit(x)) ? x : y; } \
  inline T fmax(T x, T y) { return x > y || y != y || (x == y && __builtin_signbit(y)) ? x : y; }
