// A stand-in for Metal and the Objective-C runtime, on amd64, whose calling convention is
// an Intel Mac's. It runs kernels through the shim, on a thread for each queue, and aborts
// on whatever Apple's documents forbid or leave unordered.
#include "objects.h"

// What tests may change, through standin_set.
static atomic_long system_version = 15;
static atomic_long fail_commands;      // the code with which the next command buffer fails
static atomic_long refuse_commands;    // if set, there is no room for a command buffer
static atomic_long refuse_source;      // if set, nothing compiles
static atomic_long most_threads = 1024; // that a pipeline can be made to take
static atomic_long paused;             // if set, no command buffer starts
static atomic_long commits, pipelines; // counts

enum { WORKING_SET = 2047 << 20, MAX_BUFFER = 1 << 30, MAX_SHARED = 32 << 10, LOG = 4096, READ = 1, WRITE = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the buffers, the queues and each status
static pthread_cond_t completed = PTHREAD_COND_INITIALIZER;
static object *buffers;
static atomic_long allocated, queues, queues_ever;

static atomic_long *setting(const char *name) {
#define NAMED(variable) if (!strcmp(name, #variable)) return &variable;
  NAMED(system_version) NAMED(fail_commands) NAMED(refuse_commands) NAMED(refuse_source)
  NAMED(most_threads) NAMED(paused) NAMED(commits) NAMED(pipelines) NAMED(alive)
  REQUIRE(false, "nothing is called %s", name);
  return NULL;
}

long standin_get(const char *name) { return *setting(name); }
void standin_set(const char *name, long value) { *setting(name) = value; }

// A method gets the four argument registers after the selector's, and then six words of the stack.
#define METHOD(name) static word name(object *self __attribute__((unused)), const word *a __attribute__((unused)))
#define ARG(i, kinds) expect(a[i], kinds, __func__)
#define FOREVER(k) .kind = k, .references = 1 << 30

// Only the lowest byte of a BOOL's register means anything.
static word boolean(bool b) { return 0xBAD00 | b; }

// Foundation.

static object process = {FOREVER(PROCESS)};
static object devices[] = {
  {FOREVER(DEVICE), .device = {"Stand-in for a GPU without Metal 3", false, false, true}},
  {FOREVER(DEVICE), .device = {"Stand-in for a Radeon", false, true, false}},
  {FOREVER(DEVICE), .device = {"Stand-in for an Apple M2 Pro", true, true, true}},
};
enum { DEVICES = sizeof devices / sizeof *devices };

void *MTLCopyAllDevices(void) { return make(ARRAY); }

void *objc_getClass(const char *name) {
  static object classes[] = {
    {FOREVER(CLASS), .data = "NSString", .instances = STRING},
    {FOREVER(CLASS), .data = "NSProcessInfo", .instances = PROCESS},
    {FOREVER(CLASS), .data = "MTLCompileOptions", .instances = OPTIONS},
    {FOREVER(CLASS), .data = "MTLComputePipelineDescriptor", .instances = DESCRIPTOR},
  };
  for (size_t i = 0; i < sizeof classes / sizeof *classes; i++)
    if (!strcmp(classes[i].data, name)) return &classes[i];
  REQUIRE(false, "there is no class %s", name);
  return NULL;
}

METHOD(alloc) { return (word)make(self->instances); }
METHOD(init) {
  if (self->kind == OPTIONS) self->options.fast_mode = self->options.fast_functions = true;
  return (word)self;
}
METHOD(retain) {
  self->references++;
  return (word)self;
}
METHOD(release_method) { return release(self), 0; }
METHOD(string_from_c) {
  REQUIRE(self->instances == STRING && a[1] == 4, "a string must be UTF-8");
  return (word)autorelease(new_string((char *)a[0]));
}
METHOD(string_to_c) { return (word)self->data; }
METHOD(count) { return DEVICES; }
METHOD(object_at) { return REQUIRE(a[0] < DEVICES, "index out of range"), (word)&devices[a[0]]; }
METHOD(error_code) { return self->error.code; }
METHOD(error_text) { return (word)self->error.text; }
METHOD(process_info) { return REQUIRE(self->instances == PROCESS, "the wrong class"), (word)&process; }
METHOD(system_text) {
  char text[40];
  snprintf(text, sizeof text, "Version %ld.0 (stand-in)", (long)system_version);
  return (word)autorelease(new_string(text));
}
METHOD(system_at_least) { return boolean((word)system_version > a[4] || ((word)system_version == a[4] && !a[5] && !a[6])); }

// Devices and buffers.

METHOD(name) { return (word)autorelease(new_string(self->device.name)); }
METHOD(supports) {
  REQUIRE(a[0] == 1007 || a[0] == 5001, "family %zu is not modelled", a[0]);
  return boolean(a[0] == 1007 ? self->device.apple : self->device.metal3);
}
METHOD(unified) { return boolean(self->device.unified); }
METHOD(working_set) { return WORKING_SET; }
METHOD(allocated_size) { return allocated; }
METHOD(max_buffer) { return MAX_BUFFER; }
METHOD(max_shared) { return MAX_SHARED; }

METHOD(new_buffer) {
  static atomic_uint made;
  REQUIRE(a[0] > 0 && a[0] <= MAX_BUFFER, "a buffer of %zu bytes", a[0]);
  REQUIRE(a[1] == 0 || a[1] == 32, "a buffer with options %#zx", a[1]);
  object *b = make(BUFFER);
  b->data = malloc(a[0] + 512);
  // Nothing promises a small buffer much alignment.
  b->buffer.start = b->data + -(word)b->data % 256 + (a[0] < 4096 ? made++ % 3 * 16 : 0);
  b->buffer.size = a[0], b->buffer.shared = a[1] == 0, allocated += a[0];
  pthread_mutex_lock(&lock);
  b->next = buffers, buffers = b;
  pthread_mutex_unlock(&lock);
  return (word)b;
}
METHOD(gpu_address) { return (word)self->buffer.start; }
METHOD(contents) { return REQUIRE(self->buffer.shared, "the contents of a private buffer"), (word)self->buffer.start; }

// Compiling.

METHOD(set_language) {
  REQUIRE(a[0] >> 16 == 3 && (a[0] & 0xFFFF) + 13 <= (word)system_version, "language %#zx is too new", a[0]);
  return self->options.language = a[0];
}
METHOD(set_fast_math) { return self->options.fast_mode = self->options.fast_functions = (uint8_t)a[0]; }
METHOD(set_math_mode) { return REQUIRE(system_version >= 15, "no such selector yet"), self->options.fast_mode = a[0] != 0; }
METHOD(set_math_functions) { return REQUIRE(system_version >= 15, "no such selector yet"), self->options.fast_functions = a[0] != 1; }

METHOD(new_library) {
  object *options = ARG(1, OPTIONS);
  REQUIRE(options->options.language && !options->options.fast_mode && !options->options.fast_functions, "the default language, or fast maths");
  char target[16], log[LOG] = "program_source:1:1: error: refused";
  snprintf(target, sizeof target, "metal3.%d", (int)(options->options.language & 0xFF));
  const shim_kernel *kernel = refuse_source ? NULL : shim_compile(target, ARG(0, STRING)->data, "oxicuda_kernel", log, LOG);
  // A success may come with an error too, which holds warnings.
  *(object **)a[2] = autorelease(kernel ? new_error(4, "warning: unused variable") : new_error(3, log));
  if (!kernel) return 0;
  object *library = make(LIBRARY);
  library->code.kernel = kernel;
  const char *bound = strstr(ARG(0, STRING)->data, "[[max_total_threads_per_threadgroup(");
  if (bound) library->code.threads = atoi(strchr(bound, '(') + 1);
  return (word)library;
}
METHOD(new_function) {
  if (strcmp(ARG(0, STRING)->data, "oxicuda_kernel")) return 0;
  object *f = make(FUNCTION);
  f->code = self->code;
  return (word)f;
}
METHOD(set_function) { return (word)(self->owner = hold(self, ARG(0, FUNCTION))); }
METHOD(set_threads) { return REQUIRE(a[0] <= 1024, "%zu threads", a[0]), self->code.threads = a[0]; }
METHOD(new_pipeline) {
  object *descriptor = ARG(0, DESCRIPTOR), *p = make(PIPELINE);
  REQUIRE(descriptor->owner && !a[1] && !a[2] && a[3], "a pipeline without a function, or with reflection");
  word asked = descriptor->code.threads;
  p->code = descriptor->owner->code;
  pipelines++;
  REQUIRE(!asked || !p->code.threads || asked == p->code.threads, "the descriptor and the source disagree about the block");
  if (!p->code.threads) p->code.threads = asked ? asked : 384; // as if it took many registers
  if (p->code.threads > (word)most_threads) p->code.threads = most_threads;
  return (word)p;
}
METHOD(pipeline_threads) { return self->code.threads; }
METHOD(pipeline_lanes) { return 32; }

// Queues and command buffers.

// unwritable sums the small buffers that a dispatch was given only to read.
static word unwritable(const step *s) {
  word sum = 0;
  for (use *u = s->uses; u; u = u->next)
    if (u->object->kind == BUFFER && !(u->usage & WRITE) && !u->object->buffer.shared && u->object->buffer.size <= 4096)
      for (word i = 0; i < u->object->buffer.size; i++) sum = sum * 31 + u->object->buffer.start[i];
  return sum;
}

static object *execute(object *commands) {
  while (paused) nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
  long code = atomic_exchange(&fail_commands, 0);
  if (code) return new_error(code, "the test asked for this");
  for (step *s = commands->commands.first; s; s = s->next) {
    if (!s->kernel) {
      s->src ? memcpy(s->dst, s->src, s->size) : memset(s->dst, s->value, s->size);
      continue;
    }
    char log[LOG];
    long ever = queues_ever;
    bool alone = queues == 1; // so nothing else writes
    word before = alone ? unwritable(s) : 0;
    if (shim_run(s->kernel, &s->launch, log, LOG)) return new_error(3, log);
    REQUIRE(!alone || before == unwritable(s) || ever != queues_ever, "a kernel wrote a buffer that was not used for writing");
  }
  return NULL;
}

static void *serve(void *arg) {
  object *q = arg;
  pthread_mutex_lock(&lock);
  while (!q->queue.ending) {
    object *c = q->next;
    if (!c) {
      pthread_cond_wait(q->queue.wake, &lock);
      continue;
    }
    q->next = c->next;
    pthread_mutex_unlock(&lock);
    object *error = execute(c);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    pthread_mutex_lock(&lock);
    c->commands.end = c->commands.first ? now.tv_sec + now.tv_nsec / 1e9 : 0;
    c->commands.error = error, c->commands.status = error ? FAILED : COMPLETED, q->queue.unfinished--;
    pthread_cond_broadcast(&completed);
  }
  pthread_mutex_unlock(&lock);
  return NULL;
}

METHOD(new_queue) {
  object *q = make(QUEUE);
  queues_ever++;
  queues++;
  q->queue.wake = (pthread_cond_t *)(q->data = malloc(sizeof(pthread_cond_t)));
  pthread_cond_init(q->queue.wake, NULL);
  pthread_create(&q->queue.thread, NULL, serve, q);
  return (word)q;
}
METHOD(new_fence) { return (word)make(FENCE); }

METHOD(command_buffer) {
  if (refuse_commands) return 0;
  object *c = make(COMMANDS);
  c->owner = hold(c, self);
  pthread_mutex_lock(&lock);
  REQUIRE(++self->queue.unfinished <= 64, "this would block, for a queue has 64 command buffers");
  pthread_mutex_unlock(&lock);
  return (word)autorelease(c);
}
METHOD(commit) {
  pthread_mutex_lock(&lock);
  REQUIRE(self->commands.status == UNCOMMITTED && !self->commands.encoder, "committed twice, or with an open encoder");
  object *last = self->owner;
  while (last->next) last = last->next;
  last->next = self, self->commands.status = COMMITTED, commits++;
  pthread_cond_signal(self->owner->queue.wake);
  return pthread_mutex_unlock(&lock);
}
METHOD(wait_until_completed) {
  pthread_mutex_lock(&lock);
  REQUIRE(self->commands.status != UNCOMMITTED, "waiting for what was not committed");
  while (self->commands.status == COMMITTED) pthread_cond_wait(&completed, &lock);
  return pthread_mutex_unlock(&lock);
}
METHOD(status) { return self->commands.status; }
METHOD(commands_error) { return (word)self->commands.error; }
METHOD(end_time) { return REQUIRE(self->commands.status == COMPLETED, "the time of what has not completed"), 0; }

// Encoders.

static word begin(object *commands, enum kind kind) {
  REQUIRE(commands->commands.status == UNCOMMITTED && !commands->commands.encoder, "a second encoder, or one after the commit");
  object *e = commands->commands.encoder = hold(commands, make(kind));
  e->owner = commands;
  return (word)autorelease(e);
}
METHOD(compute_encoder) { return begin(self, COMPUTE); }
METHOD(blit_encoder) { return begin(self, BLIT); }

METHOD(wait_for_fence) {
  REQUIRE(!self->encoder.worked && !self->encoder.updated, "a wait after work, or after an update");
  return (word)(self->encoder.waited = hold(self, ARG(0, FENCE)));
}
METHOD(update_fence) { return (word)(self->encoder.updated = hold(self, ARG(0, FENCE))); }
METHOD(end_encoding) {
  object *q = self->owner->owner;
  REQUIRE(self->encoder.waited == q->queue.fence && self->encoder.updated, "no fence orders this encoder among its neighbours");
  q->queue.fence = self->encoder.updated, self->owner->commands.encoder = NULL;
  return 0;
}

static word add(object *encoder, step value) {
  REQUIRE(!encoder->encoder.updated, "work after the update of the fence");
  object *c = encoder->owner;
  step *s = malloc(sizeof *s);
  *s = value, encoder->encoder.worked = true;
  *(c->commands.last ? &c->commands.last->next : &c->commands.first) = s, c->commands.last = s;
  return 0;
}

METHOD(set_pipeline) { return (word)(self->encoder.pipeline = hold(self->owner, ARG(0, PIPELINE))); }
METHOD(set_bytes) {
  REQUIRE(a[1] > 0 && a[1] <= 4096 && a[2] == 0, "%zu bytes at index %zu", a[1], a[2]);
  self->data = memcpy(realloc(self->data, a[1]), (void *)a[0], a[1]);
  return self->encoder.arg_bytes = a[1];
}
METHOD(set_shared) {
  REQUIRE(a[0] % 16 == 0 && a[0] <= MAX_SHARED && a[1] == 0, "%zu bytes of threadgroup memory at index %zu", a[0], a[1]);
  return self->encoder.shared = a[0];
}

static use *used(object *encoder, object *buffer) {
  use *u = encoder->holds;
  while (u && u->object != buffer) u = u->next;
  return u;
}
METHOD(use_resource) {
  REQUIRE(a[1] >= READ && a[1] <= (READ | WRITE), "usage %zu", a[1]);
  object *b = ARG(0, BUFFER);
  if (!used(self, b)) hold(self, b);
  return used(self, b)->usage |= a[1];
}

METHOD(dispatch) {
  const word *grid = a + 4, *block = a + 7;
  object *p = self->encoder.pipeline;
  REQUIRE(p && self->data, "a dispatch without a pipeline or arguments");
  REQUIRE(block[0] * block[1] * block[2] <= p->code.threads, "the block is too large for the pipeline");
  word n = self->encoder.arg_bytes, *args = memcpy(malloc(n), self->data, n);
  step s = {.kernel = p->code.kernel, .uses = self->holds, .launch = {.shared_bytes = self->encoder.shared, .arg_bytes = n, .args = args}};
  for (int i = 0; i < 3; i++) {
    REQUIRE(grid[i] && block[i] && grid[i] * block[i] <= UINT32_MAX, "%zu blocks of %zu threads", grid[i], block[i]);
    s.launch.grid[i] = grid[i], s.launch.block[i] = block[i];
  }
  pthread_mutex_lock(&lock);
  for (object *b = buffers; b; b = b->next)
    for (word i = 0; i < n / sizeof *args; i++)
      REQUIRE(args[i] - (word)b->buffer.start >= b->buffer.size || used(self, b), "an argument points into a buffer that is not resident");
  pthread_mutex_unlock(&lock);
  return add(self, s);
}

static char *range(object *encoder, word buffer, word offset, word size) {
  object *b = hold(encoder, expect(buffer, BUFFER, "a blit"));
  REQUIRE(size > 0 && (offset | size) % 4 == 0 && offset + size <= b->buffer.size, "a blit of %zu bytes at %zu", size, offset);
  return b->buffer.start + offset;
}
METHOD(copy) {
  step s = {.src = range(self, a[0], a[1], a[4]), .dst = range(self, a[2], a[3], a[4]), .size = a[4]};
  REQUIRE(s.src + s.size <= s.dst || s.dst + s.size <= s.src, "a copy onto itself");
  return add(self, s);
}
METHOD(fill) { return add(self, (step){.dst = range(self, a[0], a[1], a[2]), .size = a[2], .value = (uint8_t)a[3]}); }

static void destroy(object *o) {
  pthread_mutex_lock(&lock);
  if (o->kind == BUFFER) {
    object **link = &buffers;
    while (*link != o) link = &(*link)->next;
    *link = o->next, allocated -= o->buffer.size;
  } else if (o->kind == QUEUE) {
    o->queue.ending = true, pthread_cond_signal(o->queue.wake);
  }
  pthread_mutex_unlock(&lock);
  if (o->kind == QUEUE) pthread_join(o->queue.thread, NULL), queues--;
  if (o->kind != COMMANDS) return;
  REQUIRE(o->commands.status != COMMITTED && !o->commands.encoder, "nobody saw this command buffer finish");
  if (o->commands.error) release(o->commands.error);
  for (step *s = o->commands.first, *next; s; s = next) next = s->next, free((void *)s->launch.args), free(s);
}

// Messages.

static const struct method { enum kind receivers; const char *selector; word (*run)(object *, const word *); } methods[] = {
  {CLASS, "alloc", alloc},
  {OPTIONS | DESCRIPTOR, "init", init},
  {ANY, "retain", retain},
  {ANY, "release", release_method},
  {CLASS, "stringWithCString:encoding:", string_from_c},
  {STRING, "UTF8String", string_to_c},
  {ARRAY, "count", count},
  {ARRAY, "objectAtIndex:", object_at},
  {ERROR, "code", error_code},
  {ERROR, "localizedDescription", error_text},
  {CLASS, "processInfo", process_info},
  {PROCESS, "operatingSystemVersionString", system_text},
  {PROCESS, "isOperatingSystemAtLeastVersion:", system_at_least},
  {DEVICE, "name", name},
  {DEVICE, "supportsFamily:", supports},
  {DEVICE, "hasUnifiedMemory", unified},
  {DEVICE, "recommendedMaxWorkingSetSize", working_set},
  {DEVICE, "currentAllocatedSize", allocated_size},
  {DEVICE, "maxBufferLength", max_buffer},
  {DEVICE, "maxThreadgroupMemoryLength", max_shared},
  {DEVICE, "newBufferWithLength:options:", new_buffer},
  {DEVICE, "newLibraryWithSource:options:error:", new_library},
  {DEVICE, "newComputePipelineStateWithDescriptor:options:reflection:error:", new_pipeline},
  {DEVICE, "newCommandQueue", new_queue},
  {DEVICE, "newFence", new_fence},
  {BUFFER, "gpuAddress", gpu_address},
  {BUFFER, "contents", contents},
  {OPTIONS, "setLanguageVersion:", set_language},
  {OPTIONS, "setFastMathEnabled:", set_fast_math},
  {OPTIONS, "setMathMode:", set_math_mode},
  {OPTIONS, "setMathFloatingPointFunctions:", set_math_functions},
  {LIBRARY, "newFunctionWithName:", new_function},
  {DESCRIPTOR, "setComputeFunction:", set_function},
  {DESCRIPTOR, "setMaxTotalThreadsPerThreadgroup:", set_threads},
  {PIPELINE, "maxTotalThreadsPerThreadgroup", pipeline_threads},
  {PIPELINE, "threadExecutionWidth", pipeline_lanes},
  {QUEUE, "commandBuffer", command_buffer},
  {COMMANDS, "computeCommandEncoder", compute_encoder},
  {COMMANDS, "blitCommandEncoder", blit_encoder},
  {COMMANDS, "commit", commit},
  {COMMANDS, "waitUntilCompleted", wait_until_completed},
  {COMMANDS, "status", status},
  {COMMANDS, "error", commands_error},
  {COMMANDS, "GPUEndTime", end_time},
  {COMPUTE | BLIT, "waitForFence:", wait_for_fence},
  {COMPUTE | BLIT, "updateFence:", update_fence},
  {COMPUTE | BLIT, "endEncoding", end_encoding},
  {COMPUTE, "setComputePipelineState:", set_pipeline},
  {COMPUTE, "setBytes:length:atIndex:", set_bytes},
  {COMPUTE, "setThreadgroupMemoryLength:atIndex:", set_shared},
  {COMPUTE, "useResource:usage:", use_resource},
  {COMPUTE, "dispatchThreadgroups:threadsPerThreadgroup:", dispatch},
  {BLIT, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", copy},
  {BLIT, "fillBuffer:range:value:", fill},
};

const void *sel_registerName(const char *selector) {
  for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
    if (!strcmp(methods[i].selector, selector)) return &methods[i];
  REQUIRE(false, "there is no selector %s", selector);
  return NULL;
}

// This comes back in the registers of both an integer result and a floating one.
typedef struct { word integer; double real; } result;

result objc_msgSend(word id, const struct method *m, word r0, word r1, word r2, word r3, word s0, word s1, word s2, word s3, word s4, word s5) {
  if (!id) return (result){0};
  REQUIRE(pool, "%s: this thread has no autorelease pool", m->selector);
  object *self = expect(id, m->receivers, m->selector);
  REQUIRE(!(self->kind & (COMPUTE | BLIT)) || self->owner->commands.encoder == self, "%s: the encoder has ended", m->selector);
  word integer = m->run(self, (word[]){r0, r1, r2, r3, s0, s1, s2, s3, s4, s5});
  return (result){integer, m->run == end_time ? self->commands.end : 0};
}
