// A Level Zero driver for tests, which Intel's loader takes through
// ZE_ENABLE_ALT_DRIVERS. It runs SPIR-V on OpenCL, with a thread for each device.
//
// It aborts on any misuse, and also on what is legal but would be a bug in
// OxiCUDA: commands that nothing orders, and waits that could block an engine.
#include <CL/cl.h>
#include <level_zero/ze_ddi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK ZE_RESULT_SUCCESS
#define MAX_ARGS 256
#define MAX_THREADS 512
#define MAX_LOCAL (64 << 10)
#define MEMORY ((size_t)1 << 30)
#define CLOCK_BITS 36
#define CLOCK_NANOS 80

#define REQUIRE(condition) \
	((condition) ? (void)0 : (fprintf(stderr, "test driver: %s requires %s\n", __func__, #condition), abort()))

// LOCKED holds the driver's one lock until the end of the scope.
extern pthread_mutex_t lock;
void unlock(int *unused);
#define LOCKED __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)

// Every handle is an object. None is ever freed, so that a stale one is caught.
enum kind { DEAD, CONTEXT, LIST, POOL, EVENT, MODULE, LOG, KERNEL, PHYSICAL };
struct object {
	enum kind kind;
	struct object *parent;
	int children, pending; // live objects, and unfinished commands, that depend on it
};
void *make(enum kind kind, size_t size, void *parent);
ze_result_t destroy(void *handle, enum kind kind);
#define IS(handle, what) REQUIRE((handle) && ((struct object *)(handle))->kind == (what))

struct _ze_driver_handle_t {
	ze_api_version_t version;
	bool modern; // it has in-order lists, and the system migrates its shared memory
};

struct _ze_device_handle_t {
	ze_driver_handle_t driver;
	ze_device_handle_t root; // of a tile
	ze_device_type_t type;
	const char *name;
	bool started;
	struct command *first, *last;
};

struct _ze_context_handle_t {
	struct object object;
	ze_driver_handle_t driver;
	bool lost;
};

struct allocation {
	struct object object;
	struct allocation *next;
	ze_memory_type_t type;
	ze_device_handle_t device;
	char *start;
	size_t size, reserved; // of a reserved range, size is what has been mapped
};

struct _ze_physical_mem_handle_t {
	struct object object;
	ze_device_handle_t device;
	size_t size;
};

struct _ze_command_list_handle_t {
	struct object object;
	ze_device_handle_t device;
	bool in_order, open; // open: a command has come since the last barrier
	int patterns;
};

struct _ze_event_pool_handle_t {
	struct object object;
	ze_device_handle_t device;
	uint32_t count;
	bool taken[];
};

struct _ze_event_handle_t {
	struct object object;
	enum { RESET, PROMISED, SIGNALLED } state;
};

struct argument {
	enum { VALUE, GLOBAL, LOCAL } kind;
	size_t size;
	uint64_t value;
	bool set;
};

struct _ze_kernel_handle_t {
	struct object object;
	cl_kernel code;
	size_t group[3];
	int count;
	struct argument args[MAX_ARGS];
};

struct _ze_module_handle_t {
	struct object object;
	ze_device_handle_t device;
	cl_program program;
	uint32_t *words;
	size_t length;
};

// command is work for a device's thread, which calls run without the lock.
struct command {
	struct command *next;
	void (*run)(struct command *);
	ze_command_list_handle_t list;
	ze_event_handle_t signal, wait;
	int count;
	struct object *uses[MAX_ARGS + 2];

	char *dst;
	const char *src;
	size_t size[3], dst_pitch[2], src_pitch[2], period;
	uint64_t pattern;
	struct _ze_kernel_handle_t *kernel; // a copy
};

extern pthread_cond_t changed;
extern struct allocation *allocations;

bool reaches(ze_device_handle_t device, ze_device_handle_t owner);
struct allocation *find(const void *address, size_t size);
bool lost(struct object *object);
void run_kernel(struct command *c);

// TABLE defines the function through which the loader gets a group of entry points.
#define TABLE(Name, name) \
	static void fill_##name(ze_##name##_dditable_t *t); \
	ze_result_t zeGet##Name##ProcAddrTable(ze_api_version_t version, ze_##name##_dditable_t *t) { \
		fill_##name(t); \
		return OK; \
	} \
	static void fill_##name(ze_##name##_dditable_t *t)
