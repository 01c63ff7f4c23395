// The interface of libshim.so, which runs HIP and Metal source on the CPU.
// `sh build.sh DIR` puts the library and this header in DIR. Any thread may call anything.
#pragma once
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct shim_kernel shim_kernel;

// shim_compile compiles source with g++, and finds the kernel called entry. On failure
// it returns NULL, and the compiler's words in log. Kernels last as long as the process,
// and are kept beside the library, so to compile the same source again is cheap.
//
// The target is an AMD GPU such as "gfx90a", "gfx942", "gfx1030", "gfx1100" or "gfx1201",
// which has only its own builtins and wave size (64 for gfx9, else 32), or a version of
// Metal such as "metal3.0" or "metal3.2", whose simdgroups have 32 lanes.
shim_kernel *shim_compile(const char *target, const char *source, const char *entry, char *log, size_t log_size);

typedef struct {
  uint32_t grid[3], block[3];
  uint32_t shared_bytes; // HIP's dynamic shared memory, or Metal's threadgroup memory 0
  uint32_t arg_bytes;
  const void *args;      // HIP's one argument, or Metal's buffer 0; addresses in it are the host's
} shim_launch;

// shim_run runs a launch to its end on the calling thread, and returns zero. If the launch
// does not fit the kernel, or the kernel traps, deadlocks, reads a lane that is not there or
// writes past its shared memory, it returns one and says so in log.
int shim_run(const shim_kernel *kernel, const shim_launch *launch, char *log, size_t log_size);

#ifdef __cplusplus
}
#endif
