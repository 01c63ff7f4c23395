// An NVIDIA GPU as a gfx1030, which has waves of 32 and no matrix unit. Calls go to
// libcuda, whose results have HIP's numbers, and NVRTC compiles the source. So the
// host's code and the printed kernels meet real concurrency and a real memory model.
#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>

#include "standin.h"

const char *const known_processors[] = {"gfx1030", NULL};

static void *cuda, *nvrtc;
static CUdevice card;
static CUcontext context;

static void *find(void *library, const char *name) {
  void *f = dlsym(library, name);
  REQUIRE(f);
  return f;
}

// cuda.h renames functions by macro, so the name is expanded before it is quoted.
#define QUOTE(name) #name
#define DRIVER(f, ...) ((hipError_t)((__typeof__(f) *)find(cuda, QUOTE(f)))(__VA_ARGS__))
#define CU(f, ...) (DRIVER(cuCtxSetCurrent, context) ?: DRIVER(f, __VA_ARGS__))
#define NVRTC(f, parameters, ...) ((int(*) parameters)find(nvrtc, #f))(__VA_ARGS__)
#define STREAM(s) ((CUstream)(s))
#define EVENT(e) ((CUevent)(e))
#define ADDRESS(p) ((CUdeviceptr)(p))

hipError_t hipInit(unsigned flags) {
  if (!(cuda = dlopen("libcuda.so.1", RTLD_NOW)) || !(nvrtc = dlopen("libnvrtc.so.13", RTLD_NOW))) {
    fprintf(stderr, "the HIP stand-in: %s\n", dlerror());
    return hipErrorNoDevice;
  }
  return DRIVER(cuInit, flags) ?: DRIVER(cuDeviceGet, &card, 0) ?: DRIVER(cuDevicePrimaryCtxRetain, &context, card);
}

static int attribute(CUdevice_attribute a) {
  int value;
  REQUIRE(DRIVER(cuDeviceGetAttribute, &value, a, card) == hipSuccess);
  return value;
}

gpu describe(int device) {
  gpu g = {"HIP stand-in on NVIDIA", "gfx1030", .shared = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
           .processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)};
  REQUIRE(device == 0 && DRIVER(cuDeviceTotalMem, &g.memory, card) == hipSuccess);
  return g;
}

char *translate(const char *processor, const char *source, size_t *size, char log[LOG_SIZE]) {
  (void)processor;
  char arch[48], *code = NULL;
  snprintf(arch, sizeof arch, "--gpu-architecture=sm_%d%d", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  const char *options[] = {arch, "--std=c++17", "--fmad=false", "--no-cache"};
  void *program;
  REQUIRE(NVRTC(nvrtcCreateProgram, (void **, const char *, const char *, int, void *, void *), &program, source, "kernel.cu", 0, NULL, NULL) == 0);
  if (NVRTC(nvrtcCompileProgram, (void *, int, const char **), program, sizeof options / sizeof *options, options) == 0) {
    NVRTC(nvrtcGetCUBINSize, (void *, size_t *), program, size);
    NVRTC(nvrtcGetCUBIN, (void *, char *), program, code = malloc(*size));
  } else {
    NVRTC(nvrtcGetProgramLogSize, (void *, size_t *), program, size);
    char *whole = malloc(*size);
    NVRTC(nvrtcGetProgramLog, (void *, char *), program, whole);
    snprintf(log, LOG_SIZE, "%s", whole);
    free(whole);
  }
  NVRTC(nvrtcDestroyProgram, (void **), &program);
  return code;
}

hipError_t hipGetDeviceCount(int *count) {
  *count = 1;
  return hipSuccess;
}

// With one GPU, there is no other to choose or to reach.
hipError_t hipSetDevice(int device) { return device ? hipErrorInvalidDevice : hipSuccess; }
hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) { return hipErrorInvalidDevice; }
hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) { return hipErrorInvalidDevice; }
hipError_t hipDeviceDisablePeerAccess(int peer) { return hipErrorInvalidDevice; }

hipError_t hipMalloc(void **out, size_t size) { return CU(cuMemAlloc, (CUdeviceptr *)out, size); }
hipError_t hipFree(void *p) { return CU(cuMemFree, ADDRESS(p)); }
hipError_t hipMemGetInfo(size_t *available, size_t *total) { return CU(cuMemGetInfo, available, total); }
hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *size, hipDeviceptr_t p) {
  hipError_t result = CU(cuMemGetAddressRange, (CUdeviceptr *)base, size, ADDRESS(p));
  return result == hipErrorInvalidValue ? hipErrorNotFound : result;
}
hipError_t hipHostMalloc(void **out, size_t size, unsigned flags) { return CU(cuMemHostAlloc, out, size, flags); }
hipError_t hipHostFree(void *p) { return CU(cuMemFreeHost, p); }
hipError_t hipHostRegister(void *p, size_t size, unsigned flags) { return CU(cuMemHostRegister, p, size, flags); }
hipError_t hipHostUnregister(void *p) { return CU(cuMemHostUnregister, p); }
hipError_t hipHostGetDevicePointer(void **out, void *p, unsigned flags) { return CU(cuMemHostGetDevicePointer, (CUdeviceptr *)out, p, flags); }

hipError_t hipMemcpyAsync(void *dst, const void *src, size_t size, hipMemcpyKind direction, hipStream_t s) {
  REQUIRE(direction == hipMemcpyDefault);
  return CU(cuMemcpyAsync, ADDRESS(dst), ADDRESS(src), size, STREAM(s));
}

hipError_t hipMemcpy2DAsync(void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width, size_t height, hipMemcpyKind direction, hipStream_t s) {
  CUDA_MEMCPY2D box = {.dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = ADDRESS(dst), .dstPitch = dst_pitch,
                       .srcMemoryType = CU_MEMORYTYPE_UNIFIED, .srcDevice = ADDRESS(src), .srcPitch = src_pitch,
                       .WidthInBytes = width, .Height = height};
  hipError_t result = CU(cuMemcpy2DAsync, &box, STREAM(s));
  if (result != hipErrorInvalidValue) return result;
  result = hipSuccess; // CUDA may refuse pitches that it did not choose
  for (size_t y = 0; y < height && !result; y++)
    result = hipMemcpyAsync((char *)dst + y * dst_pitch, (const char *)src + y * src_pitch, width, direction, s);
  return result;
}

hipError_t hipMemsetD8Async(hipDeviceptr_t p, unsigned char value, size_t n, hipStream_t s) { return CU(cuMemsetD8Async, ADDRESS(p), value, n, STREAM(s)); }
hipError_t hipMemsetD16Async(hipDeviceptr_t p, unsigned short value, size_t n, hipStream_t s) { return CU(cuMemsetD16Async, ADDRESS(p), value, n, STREAM(s)); }
hipError_t hipMemsetD32Async(hipDeviceptr_t p, int value, size_t n, hipStream_t s) { return CU(cuMemsetD32Async, ADDRESS(p), value, n, STREAM(s)); }

hipError_t hipStreamCreateWithFlags(hipStream_t *s, unsigned flags) { return CU(cuStreamCreate, (CUstream *)s, flags); }
hipError_t hipStreamDestroy(hipStream_t s) { return CU(cuStreamDestroy, STREAM(s)); }
hipError_t hipStreamQuery(hipStream_t s) { return CU(cuStreamQuery, STREAM(s)); }
hipError_t hipStreamWaitEvent(hipStream_t s, hipEvent_t e, unsigned flags) { return CU(cuStreamWaitEvent, STREAM(s), EVENT(e), flags); }
hipError_t hipStreamAddCallback(hipStream_t s, hipStreamCallback_t f, void *user, unsigned flags) {
  return CU(cuStreamAddCallback, STREAM(s), (CUstreamCallback)f, user, flags);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *e, unsigned flags) { return CU(cuEventCreate, (CUevent *)e, flags); }
hipError_t hipEventDestroy(hipEvent_t e) { return CU(cuEventDestroy, EVENT(e)); }
hipError_t hipEventRecord(hipEvent_t e, hipStream_t s) { return CU(cuEventRecord, EVENT(e), STREAM(s)); }
hipError_t hipEventQuery(hipEvent_t e) { return CU(cuEventQuery, EVENT(e)); }
hipError_t hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t stop) { return CU(cuEventElapsedTime, ms, EVENT(start), EVENT(stop)); }

hipError_t hipModuleLoadData(hipModule_t *m, const void *image) { return CU(cuModuleLoadData, (CUmodule *)m, image); }
hipError_t hipModuleUnload(hipModule_t m) { return CU(cuModuleUnload, (CUmodule)m); }
hipError_t hipModuleGetFunction(hipFunction_t *f, hipModule_t m, const char *name) { return CU(cuModuleGetFunction, (CUfunction *)f, (CUmodule)m, name); }

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                 unsigned shared, hipStream_t s, void **params, void **extra) {
  REQUIRE(!params && extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END);
  return CU(cuLaunchKernel, (CUfunction)f, gx, gy, gz, bx, by, bz, shared, STREAM(s), &extra[1], NULL); // a kernel has one parameter
}
