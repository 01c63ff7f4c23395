// Runs a block's threads as fibres. Each wave goes as far as it can before the next starts,
// and shared memory starts as NaNs, so a missing barrier tends to give a wrong result.
#undef _FORTIFY_SOURCE
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "internal.h"

namespace shim {

__thread const Thread *self;

namespace {

constexpr unsigned max_threads = 1024, max_shared = 64 << 10, margin = 4096, stack_bytes = 512 << 10;
constexpr unsigned char poison = 0xff;

// A switch saves no signal mask, which would take a system call.
typedef void *Context[5];
[[noreturn, gnu::noinline]] void jump(Context to) { __builtin_longjmp(to, 1); }
[[gnu::noipa]] void transfer(Context from, Context to) {
  if (!__builtin_setjmp(from)) jump(to);
}

// A fibre runs one thread after another, so a kernel that never waits needs only one.
struct Fibre {
  Context context;
  Fibre *next;
  char *stack;
};

enum class State { ready, at_barrier, meeting, done };

struct Task : Thread {
  State state;
  Fibre *fibre;
  Combine *combine;
  void *operands;
};

// A machine runs one launch at a time.
struct Machine {
  Machine *next;
  Context scheduler;
  Fibre *idle;
  const shim_kernel *kernel;
  Task tasks[max_threads], *running;
  char failure[256];
  alignas(16) unsigned char shared[margin + max_shared + margin];
};

__thread Machine *machine;
Machine *spare;
pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;

void suspend(State state) {
  Machine *m = machine;
  m->running->state = state;
  transfer(m->running->fibre->context, m->scheduler);
}

void serve() {
  for (Machine *m = machine;;) {
    m->kernel->entry.run();
    suspend(State::done);
  }
}

[[gnu::noipa]] void start(Machine &m, Fibre *f) {
  ucontext_t c;
  getcontext(&c);
  c.uc_stack.ss_sp = f->stack, c.uc_stack.ss_size = stack_bytes, c.uc_link = nullptr;
  makecontext(&c, serve, 0);
  if (!__builtin_setjmp(m.scheduler)) setcontext(&c);
}

void resume(Machine &m, Task &t) {
  self = m.running = &t;
  if (!t.fibre && m.idle) t.fibre = m.idle, m.idle = m.idle->next;
  if (t.fibre) {
    transfer(m.scheduler, t.fibre->context);
  } else {
    t.fibre = (Fibre *)calloc(1, sizeof(Fibre));
    t.fibre->stack = (char *)mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (t.fibre->stack == MAP_FAILED) perror("shim: a fibre's stack"), abort();
    mprotect(t.fibre->stack, margin, PROT_NONE);
    start(m, t.fibre);
  }
  if (t.state == State::done) t.fibre->next = m.idle, m.idle = t.fibre, t.fibre = nullptr;
}

// Does the operation that a wave's lanes wait at, if they all do.
bool complete_meeting(Machine &m, Task *wave, unsigned count) {
  void *operands[max_lanes] = {};
  Task *first = nullptr;
  for (Task *t = wave; t < wave + count; t++) {
    if (t->state == State::done) continue;
    if (!first) first = t;
    if (t->state != State::meeting || t->combine != first->combine) return false;
    operands[t->lane] = t->operands;
  }
  if (!first) return false;
  for (Task *t = wave; t < wave + count; t++)
    if (t->state == State::meeting) t->state = State::ready;
  // The first lane combines, on its own stack, so that it can fail.
  first->operands = operands;
  first->combine = nullptr;
  resume(m, *first);
  return true;
}

void run_wave(Machine &m, Task *wave, unsigned count) {
  do {
    for (Task *t = wave; t < wave + count && !*m.failure; t++)
      if (t->state == State::ready) resume(m, *t);
  } while (!*m.failure && complete_meeting(m, wave, count));
}

// Threads that have returned do not hold up a barrier, as on the hardware.
void run_block(Machine &m, unsigned threads) {
  for (const unsigned lanes = m.kernel->lanes; !*m.failure;) {
    for (unsigned i = 0; i < threads; i += lanes) run_wave(m, m.tasks + i, threads - i < lanes ? threads - i : lanes);
    unsigned in[4] = {};
    for (unsigned i = 0; i < threads; i++) in[int(m.tasks[i].state)]++;
    if (*m.failure || in[int(State::done)] == threads) return;
    if (in[int(State::ready)]) continue;
    if (in[int(State::meeting)]) {
      strcpy(m.failure, "deadlock: the lanes of a subgroup wait at different operations");
      return;
    }
    for (unsigned i = 0; i < threads; i++)
      if (m.tasks[i].state == State::at_barrier) m.tasks[i].state = State::ready;
  }
}

bool untouched(const unsigned char *p) { return *p == poison && !memcmp(p, p + 1, margin - 1); }

void run_grid(Machine &m, const shim_launch &l) {
  const Index grid = {l.grid[0], l.grid[1], l.grid[2]}, size = {l.block[0], l.block[1], l.block[2]};
  const unsigned threads = size.x * size.y * size.z, lanes = m.kernel->lanes;
  unsigned char *shared = m.shared + margin;
  memset(m.shared, poison, margin + l.shared_bytes + margin);
  for (unsigned i = 0; i < threads; i++)
    (Thread &)m.tasks[i] = {{i % size.x, i / size.x % size.y, i / size.x / size.y}, {}, size, grid, i % lanes, i / lanes, shared, l.args};
  for (Index b = {}; b.z < grid.z; b.z++)
    for (b.y = 0; b.y < grid.y; b.y++)
      for (b.x = 0; b.x < grid.x; b.x++) {
        memset(shared, poison, l.shared_bytes);
        for (unsigned i = 0; i < threads; i++) m.tasks[i].block = b, m.tasks[i].state = State::ready;
        run_block(m, threads);
        if (*m.failure) return;
      }
  if (!untouched(m.shared) || !untouched(shared + l.shared_bytes)) strcpy(m.failure, "the kernel wrote outside its shared memory");
}

const char *misfit(const shim_kernel &k, const shim_launch &l) {
  for (int i = 0; i < 3; i++)
    if (!l.grid[i] || !l.block[i] || l.block[i] > max_threads) return "the grid or the block has an impossible size";
  if (l.block[0] * l.block[1] * l.block[2] > k.max_threads) return "the block has more threads than the kernel allows";
  if (l.shared_bytes > k.max_shared) return "the launch asks for too much shared memory";
  if (k.metal && l.shared_bytes % 16) return "the length of threadgroup memory is not a multiple of 16";
  if (k.metal && k.takes_shared && !l.shared_bytes) return "threadgroup memory 0 has no length";
  if (!l.args || l.arg_bytes < k.entry.arg_bytes) return "the argument is smaller than the kernel's";
  return nullptr;
}

}  // namespace

void fail(const char *format, ...) {
  va_list args;
  va_start(args, format);
  vsnprintf(machine->failure, sizeof machine->failure, format, args);
  va_end(args);
  jump(machine->scheduler);
}

void yield() { suspend(State::ready); }
void block_barrier() { suspend(State::at_barrier); }

void meet(Combine *combine, void *operands) {
  Task &t = *machine->running;
  t.combine = combine, t.operands = operands;
  suspend(State::meeting);
  if (t.combine) return;
  combine((void **)t.operands, machine->kernel->lanes);
  yield();
}

}  // namespace shim

int shim_run(const shim_kernel *kernel, const shim_launch *launch, char *log, size_t log_size) {
  using namespace shim;
  if (const char *why = misfit(*kernel, *launch)) return snprintf(log, log_size, "%s", why), 1;
  pthread_mutex_lock(&spare_lock);
  Machine *m = spare ? spare : (Machine *)calloc(1, sizeof(Machine));
  spare = m->next;
  pthread_mutex_unlock(&spare_lock);

  machine = m, m->kernel = kernel, *m->failure = 0;
  run_grid(*m, *launch);
  const bool failed = *m->failure;
  if (failed) {
    snprintf(log, log_size, "%s", m->failure);
    for (Task &t : m->tasks)
      if (t.fibre) munmap(t.fibre->stack, stack_bytes), free(t.fibre), t.fibre = nullptr;
  }

  pthread_mutex_lock(&spare_lock);
  m->next = spare, spare = m;
  pthread_mutex_unlock(&spare_lock);
  return failed;
}
