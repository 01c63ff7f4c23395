// A library that has nothing of wgpu-native but, if given one, its version.
#ifdef VERSION
unsigned wgpuGetVersion(void) { return VERSION; }
#endif
int other;
