// Two drivers: an old one with an integrated GPU and an NPU, and a modern one with
// a GPU of two tiles and matrix engines. The GPUs say that they are CPUs, so that
// tests stay small.
#include "driver.h"

#include <signal.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static struct _ze_driver_handle_t drivers[] = {{ZE_MAKE_VERSION(1, 3), false}, {ZE_MAKE_VERSION(1, 9), true}};
static struct _ze_device_handle_t devices[] = {
	{&drivers[0], NULL, ZE_DEVICE_TYPE_VPU, "Test NPU"},
	{&drivers[0], NULL, ZE_DEVICE_TYPE_CPU, "Test integrated GPU on PoCL"},
	{&drivers[1], NULL, ZE_DEVICE_TYPE_CPU, "Test GPU on PoCL"},
	{&drivers[1], &devices[2], ZE_DEVICE_TYPE_CPU, "Test GPU on PoCL"},
	{&drivers[1], &devices[2], ZE_DEVICE_TYPE_CPU, "Test GPU on PoCL"},
};

bool reaches(ze_device_handle_t device, ze_device_handle_t owner) {
	return (device->root ?: device) == (owner->root ?: owner);
}

// offer answers a request for a count or for items, and returns how many items to write.
static uint32_t offer(uint32_t *count, const void *items, uint32_t available) {
	if (*count == 0 || *count > available) {
		bool asked = *count > 0;
		*count = available;
		if (!asked) return 0;
	}
	return items ? *count : 0;
}

static struct sigaction previous;
static void pass_on(int signal, siginfo_t *info, void *context) { previous.sa_sigaction(signal, info, context); }

static ze_result_t init(ze_init_flags_t flags) {
	// As Intel's driver does, and like it without SA_ONSTACK.
	struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO};
	if (!previous.sa_sigaction) sigaction(SIGSEGV, &action, &previous);
	return OK;
}

TABLE(Global, global) { t->pfnInit = init; }

static ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *handles) {
	for (uint32_t i = offer(count, handles, COUNT(drivers)); i-- > 0;) handles[i] = &drivers[i];
	return OK;
}

static ze_result_t get_version(ze_driver_handle_t driver, ze_api_version_t *version) {
	*version = driver->version;
	return OK;
}

static ze_result_t get_driver_properties(ze_driver_handle_t driver, ze_driver_properties_t *p) {
	REQUIRE(p->stype == ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
	p->driverVersion = 1;
	return OK;
}

static ze_result_t get_extensions(ze_driver_handle_t driver, uint32_t *count, ze_driver_extension_properties_t *p) {
	static const ze_driver_extension_properties_t all[] = {
		{ZE_FLOAT_ATOMICS_EXT_NAME, ZE_MAKE_VERSION(1, 0)},
		{"ZE_intel_experimental_device_module_dp_properties", ZE_MAKE_VERSION(1, 0)},
	};
	for (uint32_t i = offer(count, p, driver->modern ? COUNT(all) : 0); i-- > 0;) p[i] = all[i];
	return OK;
}

TABLE(Driver, driver) {
	t->pfnGet = get_drivers;
	t->pfnGetApiVersion = get_version;
	t->pfnGetProperties = get_driver_properties;
	t->pfnGetExtensionProperties = get_extensions;
}

static ze_result_t list(ze_driver_handle_t driver, ze_device_handle_t root, uint32_t *count, ze_device_handle_t *handles) {
	ze_device_handle_t found[COUNT(devices)];
	uint32_t n = 0;
	for (size_t i = 0; i < COUNT(devices); i++)
		if (devices[i].driver == driver && devices[i].root == root) found[n++] = &devices[i];
	for (uint32_t i = offer(count, handles, n); i-- > 0;) handles[i] = found[i];
	return OK;
}

static ze_result_t get_devices(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *handles) {
	return list(driver, NULL, count, handles);
}

static ze_result_t get_tiles(ze_device_handle_t device, uint32_t *count, ze_device_handle_t *handles) {
	return list(device->driver, device, count, handles);
}

static ze_result_t get_properties(ze_device_handle_t device, ze_device_properties_t *p) {
	bool hertz = p->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
	REQUIRE(hertz || p->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
	*p = (ze_device_properties_t){
		p->stype, p->pNext, device->type,
		.flags = (device->root ? ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE : 0) | (device->driver->modern ? 0 : ZE_DEVICE_PROPERTY_FLAG_INTEGRATED),
		.maxMemAllocSize = MEMORY / 2,
		.numSubslicesPerSlice = 2,
		.numSlices = device->root ? 1 : 2,
		.timerResolution = hertz ? 1000000000 / CLOCK_NANOS : CLOCK_NANOS,
		.timestampValidBits = CLOCK_BITS,
	};
	strcpy(p->name, device->name);
	return OK;
}

static ze_result_t get_compute(ze_device_handle_t device, ze_device_compute_properties_t *p) {
	REQUIRE(p->stype == ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES && device->type != ZE_DEVICE_TYPE_VPU);
	*p = (ze_device_compute_properties_t){
		p->stype, p->pNext, MAX_THREADS, MAX_THREADS, MAX_THREADS, MAX_THREADS, UINT32_MAX, UINT32_MAX, UINT32_MAX, MAX_LOCAL, 2, {16, 32}};
	if (!device->driver->modern) p->numSubGroupSizes = 1, p->subGroupSizes[0] = 8;
	return OK;
}

static ze_result_t get_module_properties(ze_device_handle_t device, ze_device_module_properties_t *p) {
	REQUIRE(p->stype == ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
	bool modern = device->driver->modern;
	p->spirvVersionSupported = ZE_MAKE_VERSION(1, 2);
	p->flags = ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS | (modern ? ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_FP64 : 0);
	p->fp32flags = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_FMA | (modern ? ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT : 0);
	for (ze_base_properties_t *next = p->pNext; next; next = next->pNext) {
		REQUIRE(modern);
		if (next->stype == ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES) {
			((ze_float_atomic_ext_properties_t *)next)->fp32Flags = ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD | ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_ADD;
		} else {
			REQUIRE(next->stype == 0x30013); // Intel's dot products
			*(uint32_t *)(next + 1) = 3;    // DP4A and DPAS
		}
	}
	return OK;
}

// The first group only copies.
static ze_result_t get_groups(ze_device_handle_t device, uint32_t *count, ze_command_queue_group_properties_t *p) {
	for (uint32_t i = offer(count, p, 2); i-- > 0;) {
		REQUIRE(p[i].stype == ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
		p[i].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY | (i ? ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE : 0);
		p[i].maxMemoryFillPatternSize = 4;
		p[i].numQueues = 1;
	}
	return OK;
}

static ze_result_t get_memories(ze_device_handle_t device, uint32_t *count, ze_device_memory_properties_t *p) {
	for (uint32_t i = offer(count, p, device->root ? 1 : 2); i-- > 0;) {
		REQUIRE(p[i].stype == ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
		p[i].totalSize = MEMORY;
	}
	return OK;
}

static ze_result_t get_access(ze_device_handle_t device, ze_device_memory_access_properties_t *p) {
	REQUIRE(p->stype == ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES);
	p->sharedSingleDeviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW | (device->driver->modern ? ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT : 0);
	return OK;
}

static ze_result_t can_access(ze_device_handle_t device, ze_device_handle_t peer, ze_bool_t *can) {
	REQUIRE(device->driver == peer->driver);
	*can = reaches(device, peer);
	return OK;
}

// contexts is every one that there has been.
static struct link { ze_context_handle_t context; struct link *next; } *contexts;

// test_lose makes the devices of every context stop, and say nothing until they are asked.
void test_lose(void) {
	LOCKED;
	for (struct link *l = contexts; l; l = l->next) l->context->lost = true;
	pthread_cond_broadcast(&changed);
}

static ze_result_t get_status(ze_device_handle_t device) {
	LOCKED;
	for (struct link *l = contexts; l; l = l->next)
		if (l->context->object.kind == CONTEXT && l->context->driver == device->driver)
			return l->context->lost ? ZE_RESULT_ERROR_DEVICE_LOST : OK; // the newest
	return OK;
}

TABLE(Device, device) {
	t->pfnGet = get_devices;
	t->pfnGetSubDevices = get_tiles;
	t->pfnGetProperties = get_properties;
	t->pfnGetComputeProperties = get_compute;
	t->pfnGetModuleProperties = get_module_properties;
	t->pfnGetCommandQueueGroupProperties = get_groups;
	t->pfnGetMemoryProperties = get_memories;
	t->pfnGetMemoryAccessProperties = get_access;
	t->pfnCanAccessPeer = can_access;
	t->pfnGetStatus = get_status;
}

static ze_result_t create_context(ze_driver_handle_t driver, const ze_context_desc_t *desc, ze_context_handle_t *context) {
	LOCKED;
	REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_CONTEXT_DESC);
	*context = make(CONTEXT, sizeof **context, NULL);
	(*context)->driver = driver;
	struct link *l = malloc(sizeof *l);
	*l = (struct link){*context, contexts};
	contexts = l;
	return OK;
}

static ze_result_t destroy_context(ze_context_handle_t context) { return destroy(context, CONTEXT); }

static ze_result_t make_resident(ze_context_handle_t context, ze_device_handle_t device, void *address, size_t size) {
	LOCKED;
	REQUIRE(find(address, size)->object.parent == &context->object);
	size_t used = 0;
	for (struct allocation *a = allocations; a; a = a->next)
		if (a->device == device && a->type == ZE_MEMORY_TYPE_DEVICE) used += a->size;
	return used > (device->root ? 1 : 2) * MEMORY ? ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY : OK;
}

TABLE(Context, context) {
	t->pfnCreate = create_context;
	t->pfnDestroy = destroy_context;
	t->pfnMakeMemoryResident = make_resident;
}
