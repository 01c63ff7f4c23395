// A stand-in for libamdhip64, hiprtc and comgr, in one library. It is common.c with
// either software.c, which computes on the CPU, or nvidia.c. Misuse aborts.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_AMD_HEADERS // so that the compiler checks each definition against AMD's declaration
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#endif

#define ERRORS(X)                                                                                           \
  X(hipSuccess, 0) X(hipErrorInvalidValue, 1) X(hipErrorOutOfMemory, 2) X(hipErrorInvalidConfiguration, 9)  \
  X(hipErrorNoDevice, 100) X(hipErrorInvalidDevice, 101) X(hipErrorInvalidImage, 200)                       \
  X(hipErrorNoBinaryForGpu, 209) X(hipErrorNotFound, 500) X(hipErrorNotReady, 600)                          \
  X(hipErrorIllegalAddress, 700) X(hipErrorLaunchOutOfResources, 701)                                       \
  X(hipErrorPeerAccessAlreadyEnabled, 704) X(hipErrorPeerAccessNotEnabled, 705)                             \
  X(hipErrorHostMemoryAlreadyRegistered, 712) X(hipErrorLaunchFailure, 719)

#ifndef WITH_AMD_HEADERS
#define ENUMERATOR(name, value) name = value,
typedef enum { ERRORS(ENUMERATOR) } hipError_t;
typedef enum { HIPRTC_SUCCESS = 0, HIPRTC_ERROR_COMPILATION = 6 } hiprtcResult;
typedef enum { hipMemcpyDefault = 4 } hipMemcpyKind;
enum { hipStreamNonBlocking = 1, hipEventDisableTiming = 2 };
#define HIP_LAUNCH_PARAM_BUFFER_POINTER ((void *)1)
#define HIP_LAUNCH_PARAM_BUFFER_SIZE ((void *)2)
#define HIP_LAUNCH_PARAM_END ((void *)3)

typedef void *hipDeviceptr_t;
typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;
typedef struct ihipModule_t *hipModule_t;
typedef struct ihipModuleSymbol_t *hipFunction_t;
typedef struct _hiprtcProgram *hiprtcProgram;
typedef void (*hipStreamCallback_t)(hipStream_t, hipError_t, void *);
#endif

#define REQUIRE(condition)                                                                   \
  do {                                                                                       \
    if (!(condition)) {                                                                      \
      fprintf(stderr, "the HIP stand-in was misused: %s needs %s\n", __func__, #condition); \
      abort();                                                                               \
    }                                                                                        \
  } while (0)

#define PRIVATE __attribute__((visibility("hidden")))

enum { LOG_SIZE = 8192 };

typedef struct {
  const char *name, *target;
  size_t memory, shared;
  int processors;
} gpu;

// Each kind of stand-in defines these.
PRIVATE extern const char *const known_processors[]; // ends with NULL
PRIVATE gpu describe(int device);
// translate returns a code object from malloc, or NULL and a log.
PRIVATE char *translate(const char *processor, const char *source, size_t *size, char log[LOG_SIZE]);
