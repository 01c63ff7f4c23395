// Modules and kernels, on OpenCL's CPU device, which shares the process's memory.
#define _GNU_SOURCE
#include "driver.h"

#define MAGIC 0x07230203
#define HEADER_WORDS 5
enum { OpEntryPoint = 15, OpTypeInt = 21, OpTypeFloat = 22, OpTypePointer = 32, OpFunction = 54, OpFunctionParameter = 55 };
enum { Workgroup = 4, CrossWorkgroup = 5 };

static cl_device_id cpu;
static cl_context opencl;
static cl_command_queue queue;
static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;

static void start_opencl(void) {
	cl_platform_id platform;
	cl_int status;
	REQUIRE(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
	REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &cpu, NULL) == CL_SUCCESS);
	opencl = clCreateContext(NULL, 1, &cpu, NULL, NULL, &status);
	queue = clCreateCommandQueueWithProperties(opencl, cpu, NULL, &status);
	REQUIRE(status == CL_SUCCESS);
}

struct _ze_module_build_log_handle_t {
	struct object object;
	char text[4096];
};

// link_xmx builds a program with the matrix instruction's stand-in, whose path is XMX.
static cl_int link_xmx(cl_program *program) {
	static cl_program stand_in;
	if (!stand_in) {
		const char *source = "#include \"" XMX "\"\n";
		stand_in = clCreateProgramWithSource(opencl, 1, &source, NULL, NULL);
		REQUIRE(clCompileProgram(stand_in, 0, NULL, "-cl-std=CL3.0", 0, NULL, NULL, NULL, NULL) == CL_SUCCESS);
	}
	cl_int status = clCompileProgram(*program, 0, NULL, "-cl-std=CL3.0", 0, NULL, NULL, NULL, NULL);
	if (status == CL_SUCCESS) *program = clLinkProgram(opencl, 0, NULL, NULL, 2, (cl_program[]){*program, stand_in}, NULL, NULL, &status);
	return status;
}

// build compiles a module. OpenCL keeps each program, and a repeat gets the same one.
static cl_program build(const ze_module_desc_t *desc, char *log, size_t room) {
	static struct built { struct built *next; cl_program program; size_t size; char code[]; } *all;
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	if (desc->inputSize < 4 * HEADER_WORDS || *(uint32_t *)desc->pInputModule != MAGIC) {
		snprintf(log, room, "the module is not SPIR-V");
		return NULL;
	}
	pthread_once(&once, start_opencl);
	for (struct built *b = all; b; b = b->next)
		if (b->size == desc->inputSize && memcmp(b->code, desc->pInputModule, b->size) == 0) return b->program;
	cl_int status;
	cl_program program = clCreateProgramWithIL(opencl, desc->pInputModule, desc->inputSize, &status);
	bool matrices = memmem(desc->pInputModule, desc->inputSize, "matrix_mad", strlen("matrix_mad"));
	if (status == CL_SUCCESS) status = matrices ? link_xmx(&program) : clBuildProgram(program, 1, &cpu, "", NULL, NULL);
	if (status != CL_SUCCESS) {
		snprintf(log, room, "OpenCL's error %d", status);
		if (program) clGetProgramBuildInfo(program, cpu, CL_PROGRAM_BUILD_LOG, room, log, NULL);
		return NULL;
	}
	struct built *b = malloc(sizeof *b + desc->inputSize);
	*b = (struct built){all, program, desc->inputSize};
	memcpy(b->code, desc->pInputModule, b->size);
	all = b;
	return program;
}

static ze_result_t create_module(ze_context_handle_t context, ze_device_handle_t device, const ze_module_desc_t *desc,
	ze_module_handle_t *module, ze_module_build_log_handle_t *log) {
	REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_MODULE_DESC && desc->format == ZE_MODULE_FORMAT_IL_SPIRV && desc->inputSize % 4 == 0 && log);
	char text[sizeof (*log)->text] = "";
	pthread_mutex_lock(&running);
	cl_program program = build(desc, text, sizeof text);
	pthread_mutex_unlock(&running);
	LOCKED;
	IS(context, CONTEXT);
	*log = make(LOG, sizeof **log, NULL);
	strcpy((*log)->text, text);
	if (!program) return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
	ze_module_handle_t m = *module = make(MODULE, sizeof **module, context);
	m->device = device, m->program = program, m->length = desc->inputSize / 4;
	m->words = memcpy(malloc(desc->inputSize), desc->pInputModule, desc->inputSize);
	return OK;
}

static ze_result_t destroy_module(ze_module_handle_t module) { return destroy(module, MODULE); }

TABLE(Module, module) {
	t->pfnCreate = create_module;
	t->pfnDestroy = destroy_module;
}

static ze_result_t get_log(ze_module_build_log_handle_t log, size_t *size, char *text) {
	IS(log, LOG);
	if (text) snprintf(text, *size, "%s", log->text);
	*size = strlen(log->text) + 1;
	return OK;
}

static ze_result_t destroy_log(ze_module_build_log_handle_t log) { return destroy(log, LOG); }

TABLE(ModuleBuildLog, module_build_log) {
	t->pfnGetString = get_log;
	t->pfnDestroy = destroy_log;
}

// read_parameters finds the kind and size of each parameter of an entry point.
static void read_parameters(ze_kernel_handle_t k, ze_module_handle_t m, const char *name) {
	struct argument *types = calloc(m->words[3], sizeof *types);
	uint32_t entry = 0, function = 0;
	for (uint32_t *w = m->words + HEADER_WORDS; w < m->words + m->length; w += *w >> 16) {
		switch (*w & 0xffff) {
		case OpEntryPoint:
			if (strcmp((char *)&w[3], name) == 0) entry = w[2];
			break;
		case OpTypeInt:
		case OpTypeFloat:
			types[w[1]] = (struct argument){VALUE, w[2] / 8};
			break;
		case OpTypePointer:
			if (w[2] == Workgroup || w[2] == CrossWorkgroup) types[w[1]] = (struct argument){w[2] == Workgroup ? LOCAL : GLOBAL, sizeof(void *)};
			break;
		case OpFunction:
			function = w[2];
			break;
		case OpFunctionParameter:
			if (function != entry) break;
			REQUIRE(k->count < MAX_ARGS && types[w[1]].size > 0);
			k->args[k->count++] = types[w[1]];
		}
	}
	free(types);
}

static ze_result_t create_kernel(ze_module_handle_t module, const ze_kernel_desc_t *desc, ze_kernel_handle_t *kernel) {
	IS(module, MODULE);
	REQUIRE(desc->stype == ZE_STRUCTURE_TYPE_KERNEL_DESC);
	cl_kernel code = clCreateKernel(module->program, desc->pKernelName, NULL);
	if (!code) return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
	LOCKED;
	*kernel = make(KERNEL, sizeof **kernel, module);
	(*kernel)->code = code;
	read_parameters(*kernel, module, desc->pKernelName);
	return OK;
}

static ze_result_t destroy_kernel(ze_kernel_handle_t kernel) {
	destroy(kernel, KERNEL);
	clReleaseKernel(kernel->code);
	return OK;
}

static ze_result_t set_group(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
	IS(kernel, KERNEL);
	if ((uint64_t)x * y * z - 1 >= MAX_THREADS) return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
	kernel->group[0] = x, kernel->group[1] = y, kernel->group[2] = z;
	return OK;
}

static ze_result_t set_argument(ze_kernel_handle_t kernel, uint32_t index, size_t size, const void *value) {
	IS(kernel, KERNEL);
	REQUIRE(index < (uint32_t)kernel->count);
	struct argument *a = &kernel->args[index];
	if (a->kind == LOCAL) {
		REQUIRE(!value && size > 0 && size <= MAX_LOCAL);
		a->size = size;
	} else {
		REQUIRE(value && size == a->size);
		memcpy(&a->value, value, size);
	}
	a->set = true;
	return OK;
}

TABLE(Kernel, kernel) {
	t->pfnCreate = create_kernel;
	t->pfnDestroy = destroy_kernel;
	t->pfnSetGroupSize = set_group;
	t->pfnSetArgumentValue = set_argument;
}

void run_kernel(struct command *c) {
	ze_kernel_handle_t k = c->kernel;
	pthread_mutex_lock(&running);
	for (int i = 0; i < k->count; i++) {
		struct argument *a = &k->args[i];
		if (a->kind == GLOBAL) REQUIRE(clSetKernelArgSVMPointer(k->code, i, (void *)a->value) == CL_SUCCESS);
		else REQUIRE(clSetKernelArg(k->code, i, a->size, a->kind == LOCAL ? NULL : &a->value) == CL_SUCCESS);
	}
	size_t threads[3] = {c->size[0] * k->group[0], c->size[1] * k->group[1], c->size[2] * k->group[2]};
	REQUIRE(clEnqueueNDRangeKernel(queue, k->code, 3, NULL, threads, k->group, 0, NULL, NULL) == CL_SUCCESS);
	REQUIRE(clFinish(queue) == CL_SUCCESS);
	pthread_mutex_unlock(&running);
}
