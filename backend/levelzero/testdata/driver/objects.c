// Lifetimes, memory and events.
#include "driver.h"

#include <sys/mman.h>

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
struct allocation *allocations;
static int live;

void unlock(int *unused) { pthread_mutex_unlock(&lock); }

// test_live counts the objects and allocations that have not been released.
int test_live(void) {
	LOCKED;
	return live;
}

void *make(enum kind kind, size_t size, void *parent) {
	struct object *o = calloc(1, size);
	*o = (struct object){kind, parent};
	if (parent) {
		REQUIRE(o->parent->kind != DEAD);
		o->parent->children++;
	}
	live++;
	return o;
}

bool lost(struct object *o) {
	while (o->parent) o = o->parent;
	return o->kind == CONTEXT && ((ze_context_handle_t)o)->lost;
}

static void release(struct object *o) {
	while (o->pending > 0 && lost(o)) pthread_cond_wait(&changed, &lock); // its commands are being dropped
	REQUIRE(o->children == 0 && o->pending == 0);
	if (o->parent) o->parent->children--;
	o->kind = DEAD;
	live--;
}

ze_result_t destroy(void *handle, enum kind kind) {
	LOCKED;
	IS(handle, kind);
	release(handle);
	return OK;
}

static struct allocation *holding(const char *at) {
	struct allocation *a = allocations;
	while (a && !(a->start <= at && at < a->start + (a->reserved ?: a->size))) a = a->next;
	return a;
}

struct allocation *find(const void *address, size_t size) {
	struct allocation *within = holding(address);
	REQUIRE(within && (char *)address + size <= within->start + within->size);
	return within;
}

static void forget(ze_context_handle_t context, const void *address) {
	struct allocation *a = holding(address), **link = &allocations;
	REQUIRE(a && a->start == address && a->object.parent == &context->object);
	release(&a->object);
	while (*link != a) link = &(*link)->next;
	*link = a->next;
	free(a);
}

static ze_result_t allocate(ze_context_handle_t context, ze_memory_type_t type, ze_device_handle_t device, size_t size, size_t align, void **address) {
	LOCKED;
	IS(context, CONTEXT);
	REQUIRE(size > 0 && (!device || device->driver == context->driver));
	if (size > MEMORY / 2) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
	if (posix_memalign(address, align, size)) return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
	memset(*address, 0xCD, size < 1 << 16 ? size : 1 << 16);
	struct allocation *a = make(DEAD, sizeof *a, context);
	*a = (struct allocation){a->object, allocations, type, device, *address, size};
	allocations = a;
	return OK;
}

static ze_result_t alloc_device(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *desc, size_t size, size_t align, ze_device_handle_t device, void **address) {
	REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
	return allocate(context, ZE_MEMORY_TYPE_DEVICE, device, size, align, address);
}

static ze_result_t alloc_host(ze_context_handle_t context, const ze_host_mem_alloc_desc_t *desc, size_t size, size_t align, void **address) {
	REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
	return allocate(context, ZE_MEMORY_TYPE_HOST, NULL, size, align, address);
}

static ze_result_t alloc_shared(ze_context_handle_t context, const ze_device_mem_alloc_desc_t *on_device, const ze_host_mem_alloc_desc_t *on_host,
	size_t size, size_t align, ze_device_handle_t device, void **address) {
	REQUIRE(on_device->stype == ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC && on_host->stype == ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
	REQUIRE(device->driver->modern); // the other would migrate it in a signal handler
	return allocate(context, ZE_MEMORY_TYPE_SHARED, device, size, align, address);
}

static ze_result_t free_memory(ze_context_handle_t context, void *address) {
	LOCKED;
	forget(context, address);
	free(address);
	return OK;
}

static ze_result_t get_allocation(ze_context_handle_t context, const void *address, ze_memory_allocation_properties_t *p, ze_device_handle_t *device) {
	LOCKED;
	REQUIRE(p->stype == ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES);
	struct allocation *a = holding(address);
	p->type = a && a->object.parent == &context->object ? a->type : ZE_MEMORY_TYPE_UNKNOWN;
	*device = a ? a->device : NULL;
	return OK;
}

static ze_result_t get_range(ze_context_handle_t context, const void *address, void **start, size_t *size) {
	LOCKED;
	struct allocation *a = holding(address);
	*start = a->start, *size = a->size;
	return OK;
}

TABLE(Mem, mem) {
	t->pfnAllocDevice = alloc_device;
	t->pfnAllocHost = alloc_host;
	t->pfnAllocShared = alloc_shared;
	t->pfnFree = free_memory;
	t->pfnGetAllocProperties = get_allocation;
	t->pfnGetAddressRange = get_range;
}

// page_for chooses as Intel's driver does on Windows: large pages where they waste under a tenth.
static size_t page_for(size_t size) {
	const size_t large = 2 << 20, padded = (size + large - 1) / large * large;
	return size >= large && 10 * (padded - size) < padded ? large : 64 << 10;
}

static ze_result_t page_size(ze_context_handle_t context, ze_device_handle_t device, size_t size, size_t *unit) {
	*unit = page_for(size);
	return OK;
}

static ze_result_t reserve(ze_context_handle_t context, const void *hint, size_t size, void **address) {
	LOCKED;
	REQUIRE(size > 0 && size % page_for(size) == 0);
	*address = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct allocation *a = make(DEAD, sizeof *a, context);
	*a = (struct allocation){a->object, allocations, ZE_MEMORY_TYPE_DEVICE, NULL, *address, 0, size};
	allocations = a;
	return OK;
}

static ze_result_t unreserve(ze_context_handle_t context, const void *address, size_t size) {
	LOCKED;
	REQUIRE(holding(address)->size == 0 && holding(address)->reserved == size);
	forget(context, address);
	munmap((void *)address, size);
	return OK;
}

// Mappings lie end to end, and the last goes first.
static ze_result_t map(ze_context_handle_t context, const void *address, size_t size, ze_physical_mem_handle_t memory, size_t offset, ze_memory_access_attribute_t access) {
	LOCKED;
	IS(memory, PHYSICAL);
	struct allocation *a = holding(address);
	REQUIRE(address == a->start + a->size && a->size + size <= a->reserved && size == memory->size && offset == 0);
	REQUIRE(a->size % page_for(size) == 0);
	REQUIRE(access == ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE && mprotect((void *)address, size, PROT_READ | PROT_WRITE) == 0);
	a->size += size, a->device = memory->device;
	return OK;
}

static ze_result_t unmap(ze_context_handle_t context, const void *address, size_t size) {
	LOCKED;
	struct allocation *a = find(address, size);
	REQUIRE(a->object.pending == 0 && (char *)address + size == a->start + a->size);
	a->size -= size;
	return OK;
}

TABLE(VirtualMem, virtual_mem) {
	t->pfnQueryPageSize = page_size;
	t->pfnReserve = reserve;
	t->pfnFree = unreserve;
	t->pfnMap = map;
	t->pfnUnmap = unmap;
}

static ze_result_t create_physical(ze_context_handle_t context, ze_device_handle_t device, ze_physical_mem_desc_t *desc, ze_physical_mem_handle_t *memory) {
	LOCKED;
	REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC && desc->size % page_for(desc->size) == 0);
	*memory = make(PHYSICAL, sizeof **memory, context);
	(*memory)->device = device, (*memory)->size = desc->size;
	return OK;
}

static ze_result_t destroy_physical(ze_context_handle_t context, ze_physical_mem_handle_t memory) { return destroy(memory, PHYSICAL); }

TABLE(PhysicalMem, physical_mem) {
	t->pfnCreate = create_physical;
	t->pfnDestroy = destroy_physical;
}

static ze_result_t create_pool(ze_context_handle_t context, const ze_event_pool_desc_t *desc, uint32_t count, ze_device_handle_t *devices, ze_event_pool_handle_t *pool) {
	LOCKED;
	IS(context, CONTEXT);
	REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_EVENT_POOL_DESC && desc->flags == ZE_EVENT_POOL_FLAG_HOST_VISIBLE && count == 1);
	*pool = make(POOL, sizeof **pool + desc->count, context);
	(*pool)->device = devices[0];
	(*pool)->count = desc->count;
	return OK;
}

static ze_result_t destroy_pool(ze_event_pool_handle_t pool) { return destroy(pool, POOL); }

TABLE(EventPool, event_pool) {
	t->pfnCreate = create_pool;
	t->pfnDestroy = destroy_pool;
}

static ze_result_t create_event(ze_event_pool_handle_t pool, const ze_event_desc_t *desc, ze_event_handle_t *event) {
	LOCKED;
	IS(pool, POOL);
	REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_EVENT_DESC && desc->signal & ZE_EVENT_SCOPE_FLAG_HOST);
	REQUIRE(desc->index < pool->count && !pool->taken[desc->index]);
	pool->taken[desc->index] = true;
	*event = make(EVENT, sizeof **event, pool);
	return OK;
}

static ze_result_t destroy_event(ze_event_handle_t event) { return destroy(event, EVENT); }

static ze_result_t query_event(ze_event_handle_t event) {
	LOCKED;
	IS(event, EVENT);
	return event->state == SIGNALLED ? OK : ZE_RESULT_NOT_READY;
}

static ze_result_t reset_event(ze_event_handle_t event) {
	LOCKED;
	IS(event, EVENT);
	REQUIRE(event->object.pending == 0);
	event->state = RESET;
	return OK;
}

TABLE(Event, event) {
	t->pfnCreate = create_event;
	t->pfnDestroy = destroy_event;
	t->pfnQueryStatus = query_event;
	t->pfnHostReset = reset_event;
}
