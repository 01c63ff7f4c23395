package kit

import "sync"

var cache sync.Map

// Cached returns what build made for the first call with an equal key, and keeps it
// for the life of the process. A device compiles each [ptx.Kernel] once, so a kernel
// that is defined on demand belongs here, under all that is compiled into it.
//
// The whole program shares the cache, and a key's type is part of the key. As with
// [context.WithValue], give the key a type of your own, and use it for one V. A type that
// is declared in a generic function tells that function's instances apart.
//
// Calls that race may each build, but all return the same value, and build may itself
// call Cached. Finding a key allocates nothing.
func Cached[K comparable, V any](key K, build func() V) V {
	v, ok := cache.Load(key)
	if !ok {
		v, _ = cache.LoadOrStore(key, build())
	}
	return v.(V)
}
