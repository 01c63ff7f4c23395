// Turns source into a shared object with g++, and loads it.
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <errno.h>

#include <string>

#include "internal.h"

using std::string;

namespace {

constexpr size_t none = string::npos;

string folder() {
  Dl_info info;
  dladdr((void *)shim_compile, &info);
  const string path = info.dli_fname;
  return path.substr(0, path.rfind('/'));
}

// Comments may hold anything, and the rest of this file searches the text.
string without_comments(string text) {
  for (size_t at = 0; (at = text.find("//", at)) != none;) {
    size_t end = text.find('\n', at);
    while (end != none && text[end - 1] == '\\') end = text.find('\n', end + 1);
    text.erase(at, end == none ? none : end - at);
  }
  return text;
}

void read_bound(const string &text, const char *before, shim_kernel &k) {
  if (const size_t at = text.find(before); at != none) k.max_threads = atoi(&text[at + strlen(before)]);
}

// Each of these makes text plain C++ that exports shim_entry, or returns what is wrong.

string adapt_hip(string &text, const string &gfx, const string &entry, shim_kernel &k) {
  k.lanes = gfx[0] == '9' ? 64 : 32, k.max_shared = 64 << 10;
  read_bound(text, "__launch_bounds__(", k);
  const string dynamic = "extern __shared__ ";
  for (size_t at; (at = text.find(dynamic)) != none;) {  // extern __shared__ TYPE NAME[]
    const size_t from = at + dynamic.size(), end = text.find("[]", from), name = text.rfind(' ', end);
    if (end == none) return "a dynamic shared array has no brackets";
    text.replace(at, end + 2 - at, "auto *const" + text.substr(name, end - name) + " = (" + text.substr(from, name - from) + " *)shim::self->shared");
  }
  text = "#define SHIM_GFX 0x" + gfx + "\n#include \"hip.h\"\n#line 1\n" + text +
         "\nshim::Entry shim_entry = {[] { shim::call(" + entry + "); }, shim::argument_size(" + entry + ")};\n";
  return "";
}

string adapt_metal(string &text, int version, const string &entry, shim_kernel &k) {
  static const char *const sources[][2] = {
      {"buffer(0)", "shim::Buffer()"},
      {"threadgroup(0)", "shim::Threadgroup()"},
      {"thread_position_in_threadgroup", "shim::self->in_block"},
      {"threadgroup_position_in_grid", "shim::self->block"},
      {"threads_per_threadgroup", "shim::self->block_size"},
      {"threadgroups_per_grid", "shim::self->grid_size"},
      {"thread_index_in_simdgroup", "shim::self->lane"},
      {"simdgroup_index_in_threadgroup", "shim::self->wave"},
  };
  k.metal = true, k.lanes = 32, k.max_shared = 32 << 10, k.takes_shared = text.find("[[threadgroup(0)]]") != none;
  read_bound(text, "[[max_total_threads_per_threadgroup(", k);
  size_t at = text.find("kernel void " + entry + "(");
  if (at == none) return "there is no kernel called " + entry;
  string args;
  while ((at = text.find("[[", at)) < text.find('{', text.find("kernel void " + entry + "("))) {
    const size_t end = text.find("]]", at);
    const string attribute = text.substr(at + 2, end - at - 2);
    const char *source = nullptr;
    for (auto &s : sources)
      if (attribute == s[0]) source = s[1];
    if (!source) return "the attribute [[" + attribute + "]] is not modelled";
    args += (args.empty() ? "" : ", ") + string(source);
    text.erase(at, end + 2 - at);
  }
  text = "#define __METAL_VERSION__ " + std::to_string(version) + "\n#line 1\n" + text +
         "\nshim::Entry shim_entry = {[] { " + entry + "(" + args + "); }, shim::argument_size(" + entry + ")};\n";
  return "";
}

string adapt(string &text, const char *target, const string &entry, shim_kernel &k) {
  char gfx[8];
  if (int major, minor; sscanf(target, "metal%d.%d", &major, &minor) == 2) return adapt_metal(text, 100 * major + 10 * minor, entry, k);
  if (sscanf(target, "gfx%4[0-9a-f]", gfx) == 1) return adapt_hip(text, gfx, entry, k);
  return string("there is no target called ") + target;
}

string digest(const string &text) {
  unsigned __int128 h = (unsigned __int128)0x6c62272e07bb0142 << 64 | 0x62b821756295c58d;  // FNV-1a
  for (unsigned char c : text) h = (h ^ c) * ((unsigned __int128)1 << 88 | 0x13b);
  char name[33];
  snprintf(name, sizeof name, "%016llx%016llx", (unsigned long long)(h >> 64), (unsigned long long)h);
  return name;
}

// Returns whether g++ succeeded. It links only libshim.so, which brings the maths library.
bool run_compiler(const string &dir, const string &source, const string &object, const string &log) {
  const string library = dir + "/libshim.so";
  const char *argv[] = {"g++", "-std=c++17", "-Og", "-pipe", "-w", "-Wno-psabi", "-fmax-errors=3", "-ffp-contract=off", "-fno-math-errno",
                        "-fno-strict-aliasing", "-fno-exceptions", "-fno-asynchronous-unwind-tables", "-fPIC", "-fvisibility-inlines-hidden",
                        "-shared", "-nostdlib", "-nostdinc", "-I", dir.c_str(), "-o", object.c_str(),
                        "-x", "c++", source.c_str(), "-x", "none", library.c_str(), nullptr};
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child;
  const int failed = posix_spawnp(&child, argv[0], &files, nullptr, (char **)argv, environ);
  posix_spawn_file_actions_destroy(&files);
  int status = -1;
  while (!failed && waitpid(child, &status, 0) < 0 && errno == EINTR) {}
  return status == 0;
}

// Makes the object appear whole, since other processes may want it too. Returns what is wrong.
string build(const string &dir, const string &text, const string &object) {
  string source = object + ".XXXXXX";
  const int file = mkostemp(source.data(), O_CLOEXEC);
  if (file < 0) return source + ": " + strerror(errno);
  const bool written = write(file, text.data(), text.size()) == ssize_t(text.size());
  close(file);
  const string partial = source + ".so", log = source + ".log";
  string why;
  if (!written || !run_compiler(dir, source, partial, log) || rename(partial.c_str(), object.c_str())) {
    char words[4096] = "";
    if (FILE *f = fopen(log.c_str(), "re")) words[fread(words, 1, sizeof words - 1, f)] = 0, fclose(f);
    why = string("g++ failed: ") + words;
  }
  unlink(source.c_str()), unlink(log.c_str());
  return why;
}

string load(const char *target, const char *source, const char *entry, shim_kernel &k) {
  string text = without_comments(source), why = adapt(text, target, entry, k);
  if (!why.empty()) return why;
  const string dir = folder(), object = dir + "/kernels/" + digest(text) + ".so";
  if (access(object.c_str(), R_OK) && !(why = build(dir, text, object)).empty()) return why;
  void *handle = dlopen(object.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) return dlerror();
  k.entry = *(shim::Entry *)dlsym(handle, "shim_entry");
  return "";
}

}  // namespace

shim_kernel *shim_compile(const char *target, const char *source, const char *entry, char *log, size_t log_size) {
  shim_kernel k = {};
  k.max_threads = 1024;
  const string why = load(target, source, entry, k);
  snprintf(log, log_size, "%s", why.c_str());
  return why.empty() ? new shim_kernel(k) : nullptr;
}
