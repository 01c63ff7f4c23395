// The operations that a wave or simdgroup does together.
#include <string.h>

#include "internal.h"

namespace shim {
namespace {

struct Exchange { unsigned x, lane, result; };

void exchange(void *const *operands, unsigned lanes) {
  for (unsigned i = 0; i < lanes; i++) {
    Exchange *e = (Exchange *)operands[i];
    if (!e) continue;
    if (e->lane >= lanes || !operands[e->lane]) fail("lane %u reads lane %u, which is not there", i, e->lane);
    e->result = ((Exchange *)operands[e->lane])->x;
  }
}

void vote(void *const *operands, unsigned lanes) {
  bool any = false;
  for (unsigned i = 0; i < lanes; i++) any |= operands[i] && *(bool *)operands[i];
  for (unsigned i = 0; i < lanes; i++)
    if (operands[i]) *(bool *)operands[i] = any;
}

void nothing(void *const *, unsigned) {}

// Slot is where an element of a matrix is held: a lane, and a position among its elements.
struct Slot { unsigned lane, e; };
// A register holds two 16-bit factors, the even k in its low half.
constexpr unsigned half_of(unsigned gpr, unsigned k) { return 2 * gpr + k % 2; }

// These are the "matrix element to register" formulas that AMD's Matrix Instruction
// Calculator prints. A[i][k] and B[k][j] have the same ones, with n for i or j.

// V_MFMA_F32_16X16X16_F16 and _BF16, on CDNA 2 and 3.
struct CDNA {
  static constexpr unsigned side = 16, lanes = 64, copies = 1;
  static Slot a(unsigned n, unsigned k) { return {16 * (k / 4) + n, half_of(k / 2 % 2, k)}; }
  static Slot b(unsigned k, unsigned n) { return a(n, k); }
  static Slot c(unsigned i, unsigned j) { return {16 * (i / 4) + j, i % 4}; }
};

// V_WMMA_F32_16X16X16_F16 and _BF16, on RDNA 3. Lanes n and n+16 must hold the same factors.
struct RDNA3 {
  static constexpr unsigned side = 16, lanes = 32, copies = 2;
  static Slot a(unsigned n, unsigned k) { return {n, half_of(k / 2, k)}; }
  static Slot b(unsigned k, unsigned n) { return a(n, k); }
  static Slot c(unsigned i, unsigned j) { return {16 * i % 32 + j, i / 2}; }
};

// The same on RDNA 4.
struct RDNA4 {
  static constexpr unsigned side = 16, lanes = 32, copies = 1;
  static Slot a(unsigned n, unsigned k) { return {16 * (k / 4 % 2) + n, half_of(2 * (k / 8) + k / 2 % 2, k)}; }
  static Slot b(unsigned k, unsigned n) { return a(n, k); }
  static Slot c(unsigned i, unsigned j) { return {16 * (i / 8) + j, i % 8}; }
};

// The inverse of simdgroup_place, for all three matrices.
struct Apple {
  static constexpr unsigned side = 8, lanes = 32, copies = 1;
  static Slot c(unsigned i, unsigned j) { return {16 * (i / 4) + 8 * (j / 4) + 2 * (i % 4) + j / 2 % 2, j % 2}; }
  static Slot a(unsigned i, unsigned k) { return c(i, k); }
  static Slot b(unsigned k, unsigned j) { return c(k, j); }
};

template <class L> void product(void *const *operands, unsigned lanes) {
  Fragments *const *held = (Fragments *const *)operands;
  for (unsigned i = 0; i < L::lanes; i++)
    if (lanes != L::lanes || !held[i]) fail("a matrix instruction needs all of %u lanes", L::lanes);
  for (unsigned i = 0; L::copies == 2 && i < 16; i++)
    if (memcmp(held[i]->a, held[i + 16]->a, sizeof held[i]->a) || memcmp(held[i]->b, held[i + 16]->b, sizeof held[i]->b))
      fail("lanes %u and %u hold different factors", i, i + 16);
  float a[L::side][L::side], b[L::side][L::side];
  for (unsigned i = 0; i < L::side; i++)
    for (unsigned j = 0; j < L::side; j++) {
      a[i][j] = held[L::a(i, j).lane]->a[L::a(i, j).e];
      b[i][j] = held[L::b(i, j).lane]->b[L::b(i, j).e];
    }
  for (unsigned i = 0; i < L::side; i++)
    for (unsigned j = 0; j < L::side; j++) {
      float &c = held[L::c(i, j).lane]->c[L::c(i, j).e];
      for (unsigned k = 0; k < L::side; k++) c += a[i][k] * b[k][j];
    }
}

}  // namespace

// Metal leaves the layout unspecified. This is the one that Apple's MLX relies on.
void simdgroup_place(unsigned lane, unsigned e, unsigned &row, unsigned &column) {
  const unsigned quad = lane / 4;
  row = (quad & 4) + lane / 2 % 4;
  column = (quad & 2) * 2 + lane % 2 * 2 + e;
}

void multiply(Product p, Fragments &f) {
  static Combine *const models[] = {product<CDNA>, product<RDNA3>, product<RDNA4>, product<Apple>};
  meet(models[int(p)], &f);
}

void wave_barrier() { meet(nothing, nullptr); }

unsigned read_lane(unsigned x, unsigned lane) {
  Exchange e = {x, lane, 0};
  meet(exchange, &e);
  return e.result;
}

bool any_lane(bool x) {
  meet(vote, &x);
  return x;
}

}  // namespace shim
