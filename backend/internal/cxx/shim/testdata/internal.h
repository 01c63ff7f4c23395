// What the parts of libshim.so share.
#pragma once
#include "runtime.h"
#include "shim.h"

struct shim_kernel {
  shim::Entry entry;
  unsigned lanes, max_threads, max_shared;
  bool metal, takes_shared;
};

namespace shim {

constexpr unsigned max_lanes = 64;

// A Combine does an operation for a whole wave, given each lane's operands, or null for a lane that is not there.
typedef void Combine(void *const *operands, unsigned lanes);
// Returns when every running lane of the wave has called it, and combine has run once.
void meet(Combine *combine, void *operands);

}  // namespace shim
