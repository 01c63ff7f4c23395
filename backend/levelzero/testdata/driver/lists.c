// Immediate command lists. All of a device's share one engine, as they do on a GPU.
#include "driver.h"

#include <time.h>

static bool paused;

// test_pause stops every engine between commands, or starts them again.
void test_pause(int on) {
	LOCKED;
	paused = on;
	pthread_cond_broadcast(&changed);
}

static void *engine(void *handle) {
	ze_device_handle_t device = handle;
	for (LOCKED;;) {
		struct command *c = device->first;
		bool dropped = c && lost(&c->list->object);
		if (!c || (paused && !dropped)) {
			pthread_cond_wait(&changed, &lock);
			continue;
		}
		device->first = c->next;
		if (!dropped) {
			REQUIRE(!c->wait || c->wait->state == SIGNALLED);
			pthread_mutex_unlock(&lock);
			if (c->run) c->run(c);
			pthread_mutex_lock(&lock);
			if (c->signal) c->signal->state = SIGNALLED;
		}
		for (int i = 0; i < c->count; i++) c->uses[i]->pending--;
		if (lost(&c->list->object)) pthread_cond_broadcast(&changed);
		free(c->kernel);
		free(c);
	}
	return NULL;
}

static ze_result_t create_list(ze_context_handle_t context, ze_device_handle_t device, const ze_command_queue_desc_t *desc, ze_command_list_handle_t *list) {
	const ze_command_queue_flags_t in_order = 2;
	LOCKED;
	IS(context, CONTEXT);
	REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC && desc->mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS);
	REQUIRE(device->driver == context->driver && desc->ordinal == 1 && desc->index == 0);
	REQUIRE(desc->flags == 0 || (desc->flags == in_order && device->driver->modern));
	*list = make(LIST, sizeof **list, context);
	(*list)->device = device;
	(*list)->in_order = desc->flags == in_order;
	if (!device->started) {
		pthread_t thread;
		device->started = pthread_create(&thread, NULL, engine, device) == 0;
	}
	return OK;
}

static int patterns;

// test_patterns counts the patterns of fills that lists hold. Like Intel's, they keep
// each until they are synchronised or destroyed.
int test_patterns(void) {
	LOCKED;
	return patterns;
}

static ze_result_t synchronize(ze_command_list_handle_t list, uint64_t timeout) {
	LOCKED;
	IS(list, LIST);
	REQUIRE(timeout == 0 && list->device->driver->modern);
	if (list->object.pending > 0) return ZE_RESULT_NOT_READY;
	patterns -= list->patterns, list->patterns = 0;
	return OK;
}

static ze_result_t destroy_list(ze_command_list_handle_t list) {
	pthread_mutex_lock(&lock);
	patterns -= list->patterns;
	pthread_mutex_unlock(&lock);
	return destroy(list, LIST);
}

static void use(struct command *c, void *object) {
	c->uses[c->count] = object;
	c->uses[c->count++]->pending++;
}

static struct allocation *use_memory(struct command *c, const void *address, size_t size) {
	struct allocation *a = find(address, size);
	REQUIRE(size > 0 && a->object.parent == c->list->object.parent && (!a->device || reaches(c->list->device, a->device)));
	use(c, a);
	return a;
}

static void use_event(struct command *c, ze_event_handle_t event) {
	IS(event, EVENT);
	REQUIRE(((ze_event_pool_handle_t)event->object.parent)->device == c->list->device);
	use(c, event);
}

// append starts a command, which its caller finishes before letting go of the lock.
// One without a function is a barrier.
static struct command *append(ze_command_list_handle_t list, void (*run)(struct command *), ze_event_handle_t signal, uint32_t waits) {
	IS(list, LIST);
	REQUIRE(waits == 0 && (list->in_order || !list->open || !run));
	list->open = run;
	struct command *c = calloc(1, sizeof *c);
	c->run = run, c->list = list, c->signal = signal;
	use(c, list);
	if (signal) {
		use_event(c, signal);
		REQUIRE(signal->state == RESET);
		signal->state = PROMISED;
	}
	ze_device_handle_t device = list->device;
	*(device->first ? &device->last->next : &device->first) = c;
	device->last = c;
	pthread_cond_broadcast(&changed);
	return c;
}

// EVENTS ends the parameters of most commands.
#define EVENTS ze_event_handle_t signal, uint32_t waits, ze_event_handle_t *unused

static ze_result_t barrier(ze_command_list_handle_t list, EVENTS) {
	LOCKED;
	append(list, NULL, signal, waits);
	return OK;
}

static void nothing(struct command *c) {}

static ze_result_t wait_on(ze_command_list_handle_t list, uint32_t count, ze_event_handle_t *events) {
	LOCKED;
	struct command *c = append(list, nothing, NULL, 0);
	use_event(c, c->wait = events[0]);
	REQUIRE(count == 1 && c->wait->state != RESET);
	return OK;
}

static void run_copy(struct command *c) {
	for (size_t z = 0; z < c->size[2]; z++)
		for (size_t y = 0; y < c->size[1]; y++) {
			char *dst = c->dst + y * c->dst_pitch[0] + z * c->dst_pitch[1];
			const char *src = c->src + y * c->src_pitch[0] + z * c->src_pitch[1];
			REQUIRE(dst + c->size[0] <= src || src + c->size[0] <= dst);
			memcpy(dst, src, c->size[0]);
		}
}

static ze_result_t copy(ze_command_list_handle_t list, void *dst, const void *src, size_t size, EVENTS) {
	LOCKED;
	struct command *c = append(list, run_copy, signal, waits);
	use_memory(c, c->dst = dst, size);
	use_memory(c, c->src = src, size);
	c->size[0] = size, c->size[1] = c->size[2] = 1;
	return OK;
}

static void use_box(struct command *c, const char *corner, const ze_copy_region_t *r, size_t pitch[2], size_t row, size_t plane) {
	REQUIRE(r->originX + r->originY + r->originZ == 0 && r->width && r->height && r->depth);
	REQUIRE(row >= r->width && plane >= (r->height - 1) * row + r->width);
	use_memory(c, corner, (r->depth - 1) * plane + (r->height - 1) * row + r->width);
	pitch[0] = row, pitch[1] = plane;
}

static ze_result_t copy_region(ze_command_list_handle_t list, void *dst, const ze_copy_region_t *to, uint32_t dst_row, uint32_t dst_plane,
	const void *src, const ze_copy_region_t *from, uint32_t src_row, uint32_t src_plane, EVENTS) {
	LOCKED;
	REQUIRE(memcmp(to, from, sizeof *to) == 0);
	struct command *c = append(list, run_copy, signal, waits);
	use_box(c, c->dst = dst, to, c->dst_pitch, dst_row, dst_plane);
	use_box(c, c->src = src, from, c->src_pitch, src_row, src_plane);
	c->size[0] = to->width, c->size[1] = to->height, c->size[2] = to->depth;
	return OK;
}

static void run_fill(struct command *c) {
	if (c->period == 1) memset(c->dst, c->pattern, c->size[0]);
	else for (size_t i = 0; i < c->size[0]; i += c->period) memcpy(c->dst + i, &c->pattern, c->period);
}

static ze_result_t fill(ze_command_list_handle_t list, void *dst, const void *pattern, size_t period, size_t size, EVENTS) {
	LOCKED;
	REQUIRE((period == 1 || period == 2 || period == 4) && (size | (uintptr_t)dst) % period == 0);
	struct command *c = append(list, run_fill, signal, waits);
	use_memory(c, c->dst = dst, c->size[0] = size);
	memcpy(&c->pattern, pattern, c->period = period);
	if (period > 1) list->patterns++, patterns++;
	return OK;
}

static void run_timestamp(struct command *c) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	*(uint64_t *)c->dst = (now.tv_sec * 1000000000ull + now.tv_nsec) / CLOCK_NANOS % (1ull << CLOCK_BITS);
}

static ze_result_t timestamp(ze_command_list_handle_t list, uint64_t *dst, EVENTS) {
	LOCKED;
	struct command *c = append(list, run_timestamp, signal, waits);
	use_memory(c, c->dst = (char *)dst, sizeof *dst);
	return OK;
}

static int hints;

// test_hints counts prefetches and pieces of advice.
int test_hints(void) {
	LOCKED;
	return hints;
}

static ze_result_t prefetch(ze_command_list_handle_t list, const void *address, size_t size) {
	LOCKED;
	REQUIRE(use_memory(append(list, nothing, NULL, 0), address, size)->type == ZE_MEMORY_TYPE_SHARED);
	hints++;
	return OK;
}

static ze_result_t advise(ze_command_list_handle_t list, ze_device_handle_t device, const void *address, size_t size, ze_memory_advice_t advice) {
	REQUIRE(device == list->device);
	return prefetch(list, address, size);
}

static ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, const ze_group_count_t *groups, EVENTS) {
	LOCKED;
	IS(kernel, KERNEL);
	REQUIRE(((ze_module_handle_t)kernel->object.parent)->device == list->device);
	REQUIRE(kernel->group[0] && groups->groupCountX && groups->groupCountY && groups->groupCountZ);
	struct command *c = append(list, run_kernel, signal, waits);
	use(c, kernel);
	for (struct argument *a = kernel->args; a < kernel->args + kernel->count; a++) {
		REQUIRE(a->set);
		if (a->kind == GLOBAL && a->value) use_memory(c, (void *)a->value, 1);
	}
	c->kernel = memcpy(malloc(sizeof *kernel), kernel, sizeof *kernel);
	c->size[0] = groups->groupCountX, c->size[1] = groups->groupCountY, c->size[2] = groups->groupCountZ;
	return OK;
}

TABLE(CommandList, command_list) {
	t->pfnCreateImmediate = create_list;
	t->pfnDestroy = destroy_list;
	t->pfnAppendBarrier = barrier;
	t->pfnAppendWaitOnEvents = wait_on;
	t->pfnAppendMemoryCopy = copy;
	t->pfnAppendMemoryCopyRegion = copy_region;
	t->pfnAppendMemoryFill = fill;
	t->pfnAppendWriteGlobalTimestamp = timestamp;
	t->pfnAppendMemoryPrefetch = prefetch;
	t->pfnAppendMemAdvise = advise;
	t->pfnAppendLaunchKernel = launch;
	((void **)t)[28] = synchronize; // pfnHostSynchronize, which older headers lack
}
