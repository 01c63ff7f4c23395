// The objects of the stand-in, and Objective-C's rules for their lifetimes.
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "shim.h"

#define REQUIRE(condition, ...) \
  ((condition) ? (void)0 : (fprintf(stderr, "Metal stand-in: " __VA_ARGS__), fputc('\n', stderr), abort()))

typedef uintptr_t word;
typedef struct object object;

// Bits, so that a method can belong to several.
enum kind {
  CLASS = 1 << 0, STRING = 1 << 1, ARRAY = 1 << 2, ERROR = 1 << 3, PROCESS = 1 << 4, DEVICE = 1 << 5,
  BUFFER = 1 << 6, OPTIONS = 1 << 7, LIBRARY = 1 << 8, FUNCTION = 1 << 9, DESCRIPTOR = 1 << 10, PIPELINE = 1 << 11,
  QUEUE = 1 << 12, FENCE = 1 << 13, COMMANDS = 1 << 14, COMPUTE = 1 << 15, BLIT = 1 << 16, ANY = (1 << 17) - 1,
};

// use is a reference to an object, in a list.
typedef struct use { struct use *next; object *object; word usage; } use;

// step is a dispatch, a copy, or without a source a fill.
typedef struct step {
  struct step *next;
  const shim_kernel *kernel;
  shim_launch launch;
  use *uses;
  char *dst, *src;
  word size, value;
} step;

enum status { UNCOMMITTED = 0, COMMITTED = 2, COMPLETED = 4, FAILED = 5 };

struct object {
  enum kind kind;
  atomic_int references; // an object is never freed, so that any later use is caught
  use *holds;            // what it keeps alive
  object *owner;         // a command buffer's queue, an encoder's command buffer, or a descriptor's function
  object *next;          // among the live buffers, or the queue's committed command buffers
  char *data;            // from malloc
  union {
    enum kind instances;
    struct { word code; object *text; } error;
    struct { const char *name; bool apple, metal3, unified; } device;
    struct { char *start; word size; bool shared; } buffer;
    struct { word language; bool fast_mode, fast_functions; } options;
    struct { const shim_kernel *kernel; word threads; } code; // a library, function, descriptor or pipeline
    struct { pthread_t thread; pthread_cond_t *wake; object *fence; int unfinished; bool ending; } queue;
    struct { step *first, *last; object *encoder, *error; enum status status; double end; } commands;
    struct { object *pipeline, *waited, *updated; word arg_bytes, shared; bool worked; } encoder;
  };
};

static atomic_long alive; // objects that can be released, and have not been

static object *make(enum kind kind) {
  object *o = calloc(1, sizeof *o);
  o->kind = kind;
  o->references = 1;
  alive++;
  return o;
}

static object *expect(word id, enum kind kinds, const char *where) {
  object *o = (object *)id;
  REQUIRE(o, "%s: nil", where);
  REQUIRE(o->references > 0, "%s: the object has been released", where);
  REQUIRE(o->kind & kinds, "%s: an object of kind %#x", where, o->kind);
  return o;
}

static void destroy(object *o);

static void release(object *o) {
  if (--o->references > 0) return;
  destroy(o);
  for (use *u = o->holds, *next; u; u = next) next = u->next, release(u->object), free(u);
  free(o->data), alive--;
}

static use *prepend(use *list, object *o) {
  use *u = calloc(1, sizeof *u);
  u->next = list, u->object = o;
  return u;
}

static object *hold(object *holder, object *o) {
  o->references++;
  holder->holds = prepend(holder->holds, o);
  return o;
}

// The thread's autoreleased objects. An entry without an object starts a pool.
static _Thread_local use *pool;

static object *autorelease(object *o) {
  pool = prepend(pool, o);
  return o;
}

void *objc_autoreleasePoolPush(void) { return pool = prepend(pool, NULL); }

void objc_autoreleasePoolPop(void *token) {
  for (bool done = false; !done;) {
    use *u = pool;
    REQUIRE(u && (u->object || u == token), "that is not this thread's innermost pool");
    pool = u->next, done = u == token;
    if (!done) release(expect((word)u->object, ANY, "draining a pool"));
    free(u);
  }
}

static object *new_string(const char *text) {
  object *s = make(STRING);
  s->data = strdup(text);
  return s;
}

static object *new_error(word code, const char *text) {
  object *e = make(ERROR);
  e->error.code = code, e->error.text = hold(e, new_string(text));
  release(e->error.text);
  return e;
}
