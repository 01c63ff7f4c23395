// GPUs that compute on the CPU: each stream is a thread, which runs kernels through libshim.
#define _GNU_SOURCE
#include <elf.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

#include "shim.h"
#include "standin.h"

// The back end reports a library that exports this as a software device.
void oxicudaComputesOnCPU(void) {}

enum { GPUS = 6, SHARED = 64 << 10, PAGE = 4096, POISONED = 1 << 20 };
static const size_t capacity = (size_t)4 << 30;

// The last GPU is newer than the compiler.
static const char *const targets[GPUS] = {"gfx942:sramecc+:xnack-", "gfx1100", "gfx1201", "gfx90a:sramecc+:xnack-", "gfx1030", "gfx1999"};
static const unsigned machines[GPUS] = {0x4c, 0x41, 0x4e, 0x3f, 0x36}; // EF_AMDGPU_MACH
const char *const known_processors[] = {"gfx942", "gfx1100", "gfx1201", "gfx90a", "gfx1030", NULL};

gpu describe(int device) {
  REQUIRE(device >= 0 && device < GPUS);
  return (gpu){"HIP stand-in", targets[device], capacity, SHARED, 2};
}

// Objects. A handle is never freed, so that one used after its end is caught.

typedef enum { DEAD, STREAM, EVENT, MODULE, FUNCTION } kind;

typedef struct {
  kind kind;
  int device;
} object;

// A marker is one recording of an event.
typedef struct {
  int references;
  bool done;
  double milliseconds;
} marker;

typedef struct work {
  struct work *next;
  hipError_t (*run)(struct work *); // without the lock, and not after a fault
  marker *awaits, *completes;
  hipStreamCallback_t callback;
  void *user;
  char *dst;
  const char *src;
  size_t dst_pitch, src_pitch, width, height;
  uint32_t pattern;
  const shim_kernel *kernel;
  shim_launch launch;
  _Alignas(16) char args[];
} work;

struct ihipStream_t {
  object is;
  hipStream_t next;
  pthread_t thread;
  pthread_cond_t wake;
  work *first, *last;
  uint64_t given, finished;
};

struct ihipEvent_t {
  object is;
  bool timed;
  marker *marker;
};

struct ihipModule_t {
  object is;
  const char *processor, *source; // in the caller's image, which HIP does not copy either
  const Elf64_Ehdr *elf;          // or else this is
};

struct ihipModuleSymbol_t {
  object is;
  hipModule_t module;
  const shim_kernel *kernel;
};

typedef enum { ON_DEVICE, PINNED, REGISTERED } place;

typedef struct allocation {
  struct allocation *next;
  char *start;
  size_t size;
  place place;
  int device;
} allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards all that follows, and every object
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static bool initialised, peers[GPUS][GPUS];
static hipStream_t streams;
static allocation *allocations;
static size_t used[GPUS];
static hipError_t faults[GPUS];
static int live;

static _Thread_local int current;
static _Thread_local bool in_stream;

static void unlock(int *unused) {
  (void)unused;
  pthread_mutex_unlock(&lock);
}

// LOCK holds the lock until the function returns. ENTER also returns the GPU's fault.
#define LOCK                          \
  REQUIRE(initialised && !in_stream); \
  __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)
#define ENTER \
  LOCK;       \
  if (faults[current]) return faults[current]
#define OURS(handle, k) REQUIRE(handle && handle->is.kind == k && handle->is.device == current)

static void *create(kind k, size_t size) {
  object *o = calloc(1, size);
  *o = (object){k, current};
  live += k != FUNCTION;
  return o;
}

static hipError_t destroy(object *o) {
  o->kind = DEAD;
  live--;
  return faults[current];
}

// standinLive counts the streams, events, modules and allocations, for tests.
int standinLive(void) {
  LOCK;
  return live;
}

// standinFault gives a GPU a fault as a kernel would, or takes it away, for tests.
void standinFault(int device, hipError_t fault) {
  LOCK;
  faults[device] = fault;
}

hipError_t hipInit(unsigned flags) {
  REQUIRE(flags == 0);
  initialised = true;
  return hipSuccess;
}

hipError_t hipGetDeviceCount(int *count) {
  *count = GPUS;
  return hipSuccess;
}

hipError_t hipSetDevice(int device) {
  REQUIRE(device >= 0 && device < GPUS);
  current = device;
  return hipSuccess;
}

hipError_t hipDeviceCanAccessPeer(int *can, int device, int peer) {
  *can = device != peer && device / 2 == peer / 2;
  return hipSuccess;
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  ENTER;
  REQUIRE(flags == 0 && peer == (current ^ 1));
  if (peers[current][peer]) return hipErrorPeerAccessAlreadyEnabled;
  peers[current][peer] = true;
  return hipSuccess;
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
  ENTER;
  REQUIRE(peer == (current ^ 1));
  if (!peers[current][peer]) return hipErrorPeerAccessNotEnabled;
  peers[current][peer] = false;
  return hipSuccess;
}

// Streams and events.

static marker *retain(marker *m) {
  if (m) m->references++;
  return m;
}

static void release(marker *m) {
  if (m && --m->references == 0) free(m);
}

static void *serve(void *argument) {
  hipStream_t s = argument;
  hipError_t *fault = &faults[s->is.device];
  in_stream = true;
  pthread_mutex_lock(&lock);
  while (s->is.kind == STREAM) {
    work *w = s->first;
    if (!w || (w->awaits && !w->awaits->done)) {
      pthread_cond_wait(w ? &progress : &s->wake, &lock);
      continue;
    }
    hipError_t status = *fault;
    pthread_mutex_unlock(&lock);
    if (w->callback) w->callback(s, status, w->user);
    hipError_t result = w->run && !status ? w->run(w) : hipSuccess;
    pthread_mutex_lock(&lock);
    if (result && !*fault) *fault = result;
    if (w->completes) {
      struct timespec now;
      clock_gettime(CLOCK_MONOTONIC, &now);
      w->completes->milliseconds = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
      w->completes->done = true;
    }
    release(w->awaits);
    release(w->completes);
    s->first = w->next;
    s->finished++;
    free(w);
    pthread_cond_broadcast(&progress);
  }
  pthread_mutex_unlock(&lock);
  return NULL;
}

static hipError_t enqueue(hipStream_t s, work w) {
  OURS(s, STREAM);
  work *copy = malloc(sizeof w + w.launch.arg_bytes);
  *copy = w;
  if (w.launch.args) copy->launch.args = memcpy(copy->args, w.launch.args, w.launch.arg_bytes);
  *(s->first ? &s->last->next : &s->first) = copy;
  s->last = copy;
  s->given++;
  pthread_cond_signal(&s->wake);
  return hipSuccess;
}

static void drain(hipStream_t s) {
  for (uint64_t given = s->given; s->finished < given;) pthread_cond_wait(&progress, &lock);
}

// synchronize waits for every stream of the GPU, as HIP does before it frees memory.
static void synchronize(void) {
  for (hipStream_t s = streams; s; s = s->next)
    if (s->is.device == current) drain(s);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  ENTER;
  REQUIRE(flags == hipStreamNonBlocking);
  hipStream_t s = *stream = create(STREAM, sizeof *s);
  s->next = streams;
  streams = s;
  pthread_cond_init(&s->wake, NULL);
  REQUIRE(pthread_create(&s->thread, NULL, serve, s) == 0 && pthread_detach(s->thread) == 0);
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t s) {
  LOCK;
  OURS(s, STREAM);
  drain(s);
  hipStream_t *link = &streams;
  while (*link != s) link = &(*link)->next;
  *link = s->next;
  pthread_cond_signal(&s->wake);
  return destroy(&s->is);
}

hipError_t hipStreamQuery(hipStream_t s) {
  ENTER;
  OURS(s, STREAM);
  return s->first ? hipErrorNotReady : hipSuccess;
}

hipError_t hipStreamWaitEvent(hipStream_t s, hipEvent_t e, unsigned flags) {
  ENTER;
  REQUIRE(e->is.kind == EVENT && flags == 0); // it may be another GPU's
  return enqueue(s, (work){.awaits = retain(e->marker)});
}

hipError_t hipStreamAddCallback(hipStream_t s, hipStreamCallback_t callback, void *user, unsigned flags) {
  ENTER;
  REQUIRE(callback && flags == 0);
  return enqueue(s, (work){.callback = callback, .user = user});
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  ENTER;
  REQUIRE(flags == 0 || flags == hipEventDisableTiming);
  *event = create(EVENT, sizeof **event);
  (*event)->timed = flags == 0;
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t e, hipStream_t s) {
  ENTER;
  OURS(e, EVENT);
  release(e->marker);
  e->marker = retain(calloc(1, sizeof(marker)));
  return enqueue(s, (work){.completes = retain(e->marker)});
}

hipError_t hipEventQuery(hipEvent_t e) {
  ENTER;
  OURS(e, EVENT);
  return !e->marker || e->marker->done ? hipSuccess : hipErrorNotReady;
}

hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop) {
  ENTER;
  OURS(start, EVENT);
  OURS(stop, EVENT);
  REQUIRE(start->timed && stop->timed && start->marker && stop->marker);
  if (!start->marker->done || !stop->marker->done) return hipErrorNotReady;
  *milliseconds = stop->marker->milliseconds - start->marker->milliseconds;
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t e) {
  LOCK;
  OURS(e, EVENT);
  release(e->marker);
  return destroy(&e->is);
}

// Memory. Each allocation is followed by a page that cannot be touched.

static size_t mapped(size_t size) { return (size + PAGE - 1) / PAGE * PAGE + PAGE; }

// holder returns the allocation that has all of a range. Any other memory may be Go's.
static allocation *holder(const void *start, size_t size) {
  const char *p = start;
  for (allocation *a = allocations; a; a = a->next)
    if (p >= a->start && p + size <= a->start + a->size) return a;
  return NULL;
}

static hipError_t add(void *start, size_t size, place where) {
  allocation *a = malloc(sizeof *a);
  *a = (allocation){allocations, start, size, where, current};
  allocations = a;
  live++;
  return hipSuccess;
}

static hipError_t allocate(void **out, size_t size, place where) {
  REQUIRE(size > 0);
  if (size > capacity - used[current]) return hipErrorOutOfMemory;
  char *start = *out = mmap(NULL, mapped(size), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return hipErrorOutOfMemory;
  mprotect(start + mapped(size) - PAGE, PAGE, PROT_NONE);
  memset(start, 0xcd, size < POISONED ? size : POISONED);
  used[current] += size;
  return add(start, size, where);
}

static hipError_t discard(void *start, place where) {
  LOCK;
  synchronize();
  allocation **link = &allocations;
  while (*link && (*link)->start != start) link = &(*link)->next;
  allocation *a = *link;
  REQUIRE(a && a->place == where && a->device == current);
  if (where != REGISTERED) {
    munmap(start, mapped(a->size));
    used[current] -= a->size;
  }
  *link = a->next;
  free(a);
  live--;
  return faults[current];
}

hipError_t hipMalloc(void **out, size_t size) {
  ENTER;
  return allocate(out, size, ON_DEVICE);
}

hipError_t hipHostMalloc(void **out, size_t size, unsigned flags) {
  ENTER;
  REQUIRE(flags <= 3);
  return allocate(out, size, PINNED);
}

hipError_t hipHostRegister(void *start, size_t size, unsigned flags) {
  ENTER;
  REQUIRE(start && size > 0 && flags <= 3);
  return holder(start, 1) ? hipErrorHostMemoryAlreadyRegistered : add(start, size, REGISTERED);
}

hipError_t hipFree(void *start) { return discard(start, ON_DEVICE); }
hipError_t hipHostFree(void *start) { return discard(start, PINNED); }
hipError_t hipHostUnregister(void *start) { return discard(start, REGISTERED); }

hipError_t hipHostGetDevicePointer(void **out, void *host, unsigned flags) {
  ENTER;
  REQUIRE(flags == 0 && holder(host, 1) && holder(host, 1)->place != ON_DEVICE);
  *out = host;
  return hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *size, hipDeviceptr_t address) {
  ENTER;
  allocation *a = holder(address, 1);
  if (!a) return hipErrorNotFound;
  *base = a->place == REGISTERED ? NULL : a->start; // as HIP does
  *size = a->size;
  return hipSuccess;
}

hipError_t hipMemGetInfo(size_t *available, size_t *total) {
  ENTER;
  *available = capacity - used[current];
  *total = capacity;
  return hipSuccess;
}

static hipError_t copy_rows(work *w) {
  for (size_t y = 0; y < w->height; y++) memcpy(w->dst + y * w->dst_pitch, w->src + y * w->src_pitch, w->width);
  return hipSuccess;
}

hipError_t hipMemcpy2DAsync(void *dst, size_t dst_pitch, const void *src, size_t src_pitch, size_t width, size_t height, hipMemcpyKind direction, hipStream_t s) {
  ENTER;
  REQUIRE(direction == hipMemcpyDefault && width > 0 && height > 0 && width <= dst_pitch && width <= src_pitch);
  REQUIRE(holder(dst, (height - 1) * dst_pitch + width) && holder(src, (height - 1) * src_pitch + width));
  return enqueue(s, (work){.run = copy_rows, .dst = dst, .src = src, .dst_pitch = dst_pitch, .src_pitch = src_pitch, .width = width, .height = height});
}

hipError_t hipMemcpyAsync(void *dst, const void *src, size_t size, hipMemcpyKind direction, hipStream_t s) {
  return hipMemcpy2DAsync(dst, size, src, size, size, 1, direction, s);
}

static hipError_t repeat_pattern(work *w) {
  if (w->width == 1) memset(w->dst, w->pattern, w->height);
  for (size_t i = 0; w->width > 1 && i < w->height; i++) memcpy(w->dst + i * w->width, &w->pattern, w->width);
  return hipSuccess;
}

static hipError_t set(void *dst, uint32_t pattern, size_t width, size_t count, hipStream_t s) {
  ENTER;
  REQUIRE(count > 0 && (uintptr_t)dst % width == 0 && holder(dst, width * count));
  return enqueue(s, (work){.run = repeat_pattern, .dst = dst, .pattern = pattern, .width = width, .height = count});
}

hipError_t hipMemsetD8Async(hipDeviceptr_t dst, unsigned char value, size_t count, hipStream_t s) { return set(dst, value, 1, count, s); }
hipError_t hipMemsetD16Async(hipDeviceptr_t dst, unsigned short value, size_t count, hipStream_t s) { return set(dst, value, 2, count, s); }
hipError_t hipMemsetD32Async(hipDeviceptr_t dst, int value, size_t count, hipStream_t s) { return set(dst, value, 4, count, s); }

// Modules. A code object is a mark, the processor and the source, each ending in NUL.
// One from the real hiprtc loads too, if it is for this GPU, but cannot be launched.

static const char mark[] = "stand-in code";

char *translate(const char *processor, const char *source, size_t *size, char log[LOG_SIZE]) {
  if (!shim_compile(processor, source, "oxicuda_kernel", log, LOG_SIZE)) return NULL;
  char *code;
  *size = asprintf(&code, "%s%c%s%c%s", mark, 0, processor, 0, source) + 1;
  return code;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  ENTER;
  if (memcmp(image, ELFMAG, SELFMAG) == 0) {
    const Elf64_Ehdr *header = image;
    if (header->e_machine != EM_AMDGPU || (header->e_flags & 0xff) != machines[current]) return hipErrorNoBinaryForGpu;
    *module = create(MODULE, sizeof **module);
    (*module)->elf = header;
    return hipSuccess;
  }
  if (strcmp(image, mark) != 0) return hipErrorInvalidImage;
  const char *processor = (const char *)image + sizeof mark;
  size_t length = strlen(processor);
  if (length != strcspn(targets[current], ":") || strncmp(processor, targets[current], length) != 0) return hipErrorNoBinaryForGpu;
  *module = create(MODULE, sizeof **module);
  (*module)->processor = processor;
  (*module)->source = processor + length + 1;
  return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name) {
  OURS(module, MODULE);
  char log[LOG_SIZE];
  const shim_kernel *kernel = module->elf ? NULL : shim_compile(module->processor, module->source, name, log, sizeof log);
  ENTER;
  if (module->elf ? !memmem(module->elf, module->elf->e_shoff, name, strlen(name) + 1) : !kernel) return hipErrorNotFound;
  *function = create(FUNCTION, sizeof **function);
  (*function)->module = module;
  (*function)->kernel = kernel;
  return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  LOCK;
  OURS(module, MODULE);
  return destroy(&module->is);
}

static hipError_t run_kernel(work *w) {
  char log[LOG_SIZE];
  if (shim_run(w->kernel, &w->launch, log, sizeof log) == 0) return hipSuccess;
  fprintf(stderr, "the HIP stand-in's kernel failed: %s\n", log);
  return hipErrorLaunchFailure;
}

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                                 unsigned shared, hipStream_t s, void **params, void **extra) {
  ENTER;
  OURS(f, FUNCTION);
  OURS(f->module, MODULE);
  REQUIRE(f->kernel && !params && extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END);
  if (!gx || !gy || !gz || !bx || !by || !bz || (uint64_t)gx * bx > UINT32_MAX) return hipErrorInvalidConfiguration;
  if (gx > INT32_MAX || gy > UINT16_MAX || gz > UINT16_MAX || (uint64_t)bx * by * bz > 1024 || shared > SHARED) return hipErrorInvalidValue;
  shim_launch launch = {.grid = {gx, gy, gz}, .block = {bx, by, bz}, .shared_bytes = shared, .arg_bytes = *(size_t *)extra[3], .args = extra[1]};
  return enqueue(s, (work){.run = run_kernel, .kernel = f->kernel, .launch = launch});
}
