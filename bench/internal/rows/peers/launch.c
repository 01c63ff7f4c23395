// Usage: launch LIBCUDA ORDINAL
// Reads counts, launches an empty kernel that many times, and prints the nanoseconds taken.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty()\n{\nret;\n}\n";
static void *cuda;

static void *symbol(const char *name) {
	void *f = dlsym(cuda, name);
	if (!f) fprintf(stderr, "%s\n", dlerror()), exit(1);
	return f;
}

static void check(const char *name, int result) {
	if (result) fprintf(stderr, "%s failed with %d\n", name, result), exit(1);
}

#define CALL(name, types, ...) check(#name, ((int (*)types)symbol(#name))(__VA_ARGS__))

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

int main(int argc, char **argv) {
	if (argc != 3) return 2;
	if (!(cuda = dlopen(argv[1], RTLD_LAZY))) return fprintf(stderr, "%s\n", dlerror()), 1;
	int device, count;
	void *context, *stream, *module, *function;
	CALL(cuInit, (unsigned), 0);
	CALL(cuDeviceGet, (int *, int), &device, atoi(argv[2]));
	CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, device);
	CALL(cuCtxSetCurrent, (void *), context);
	CALL(cuStreamCreate, (void **, unsigned), &stream, 1); // non-blocking
	CALL(cuModuleLoadData, (void **, const void *), &module, ptx);
	CALL(cuModuleGetFunction, (void **, void *, const char *), &function, module, "empty");
	int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **) =
		symbol("cuLaunchKernel");

	while (scanf("%d", &count) == 1) {
		long long start = now();
		for (int i = 0; i < count; i++) check("cuLaunchKernel", launch(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
		long long taken = now() - start;
		CALL(cuStreamSynchronize, (void *), stream);
		printf("%lld\n", taken);
		fflush(stdout);
	}
	return 0;
}
