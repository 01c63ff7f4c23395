// What does not depend on where kernels run: versions, properties, and the compiler's interface.
#include "standin.h"

hipError_t hipRuntimeGetVersion(int *version) {
  *version = 60342134;
  return hipSuccess;
}

const char *hipGetErrorName(hipError_t error) {
#define NAME(name, value) \
  _Static_assert(name == value, #name); \
  if (error == name) return #name;
  ERRORS(NAME)
  return "hipErrorUnknown";
}

#ifndef WITH_AMD_HEADERS // each of which has only one layout
typedef struct {
  size_t size, memory, threads, processors, target;
} layout;

static hipError_t fill(char *out, int device, layout at) {
  gpu g = describe(device);
  memset(out, 0x7f, at.size);
  strcpy(out, g.name);
  strcpy(out + at.target, g.target);
  memcpy(out + at.memory, (size_t[]){g.memory, g.shared}, 2 * sizeof(size_t));
  memcpy(out + at.threads, (int[]){1024, 1024, 1024, 1024}, 4 * sizeof(int));
  memcpy(out + at.processors, &g.processors, sizeof(int));
  return hipSuccess;
}

hipError_t hipGetDeviceProperties(char *out, int device) { return fill(out, device, (layout){792, 256, 280, 336, 396}); }
hipError_t hipGetDevicePropertiesR0600(char *out, int device) { return fill(out, device, (layout){1472, 288, 320, 388, 1160}); }
#endif

int amd_comgr_get_isa_count(size_t *count) {
  for (*count = 0; known_processors[*count];) ++*count;
  return 0;
}

int amd_comgr_get_isa_name(size_t index, const char **name) {
  char *text = malloc(64); // the caller may keep it for good
  snprintf(text, 64, "amdgcn-amd-amdhsa--%s", known_processors[index]);
  *name = text;
  return 0;
}

struct _hiprtcProgram {
  char *source, *code;
  size_t code_size;
  char log[LOG_SIZE];
};

// The type of an array of strings gained a const in ROCm 6.4.
#if defined(WITH_AMD_HEADERS) && HIP_VERSION >= 60400000
typedef const char *const *strings;
#else
typedef const char **strings;
#endif

hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *source, const char *name, int headers, strings texts, strings names) {
  REQUIRE(*source && *name && !strchr(name, '/') && headers == 0 && !texts && !names);
  *program = calloc(1, sizeof **program);
  (*program)->source = strdup(source);
  return HIPRTC_SUCCESS;
}

static _Atomic int compilations;

// standinCompilations counts the calls of hiprtcCompileProgram, for tests.
int standinCompilations(void) { return compilations; }

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, strings options) {
  char processor[32] = "";
  bool contracts = true, known = false;
  for (int i = 0; i < count; i++) {
    sscanf(options[i], "--gpu-architecture=%31[^:]", processor);
    contracts &= strcmp(options[i], "-ffp-contract=off") != 0;
  }
  for (const char *const *p = known_processors; *p; p++) known |= strcmp(*p, processor) == 0;
  REQUIRE(known && !contracts && !program->code);
  compilations++;
  program->code = translate(processor, program->source, &program->code_size, program->log);
  return program->code ? HIPRTC_SUCCESS : HIPRTC_ERROR_COMPILATION;
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, size_t *size) {
  *size = strlen(program->log);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char *log) {
  memcpy(log, program->log, strlen(program->log));
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t *size) {
  REQUIRE(program->code);
  *size = program->code_size;
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char *code) {
  memcpy(code, program->code, program->code_size);
  return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program) {
  free((*program)->source);
  free((*program)->code);
  free(*program);
  return HIPRTC_SUCCESS;
}

const char *hiprtcGetErrorString(hiprtcResult result) { return result ? "HIPRTC_ERROR_COMPILATION" : "HIPRTC_SUCCESS"; }
