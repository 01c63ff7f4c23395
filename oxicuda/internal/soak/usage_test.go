package soak_test

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/memory"
)

// How far usage may rise and still be flat. None grows with the length of the run.
const (
	heapSlack      = 8 << 20    // kernels for sizes not yet met, and the runtime's own lists
	residentSlack  = 128 << 20  // threads, and what the C allocator keeps for each
	deviceSlack    = 16 << 10   // a model's activations, for runs that had not yet overlapped
	goroutineSlack = 3 + extras // some devices have one for the stream of each such run, and keep closed streams
)

// usage is what the process holds between rounds.
type usage struct {
	device, heap, resident int // bytes
	goroutines             int
}

func (r *rig) pool() memory.PoolStats {
	stats, err := memory.ReadPoolStats(r.gpu)
	require.NoError(r.t, err)
	return stats
}

// measure reads the context's own pool, since other programs may share the device. It
// empties the cache first, which on the emulator is in the heap.
func (r *rig) measure() usage {
	require.NoError(r.t, r.gpu.Wait(r.t.Context()))
	pool := r.pool()
	// A miss cuts the cache back, after which all that is in use may join it, as may concurrent misses.
	assert.LessOrEqual(r.t, pool.Cached, pool.Budget+2*pool.Peak, "cached bytes")

	var u usage
	// Cleanups run after a collection, and may leave garbage for the next.
	for last := (usage{device: -1}); u != last; {
		runtime.GC()
		time.Sleep(20 * time.Millisecond)
		last, u = u, usage{device: r.pool().InUse, goroutines: runtime.NumGoroutine()}
	}
	require.NoError(r.t, memory.Trim(r.gpu))
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	u.heap, u.resident = int(stats.HeapAlloc), residentBytes(r.t)
	r.t.Logf("device %d KiB (peak %d, cached %d), heap %d KiB, resident %d MiB, %d goroutines",
		u.device>>10, pool.Peak>>10, pool.Cached>>10, u.heap>>10, u.resident>>20, u.goroutines)
	return u
}

// residentBytes includes what the vendor's driver has allocated. It is zero except on Linux.
func residentBytes(t *testing.T) int {
	if runtime.GOOS != "linux" {
		return 0
	}
	text, err := os.ReadFile("/proc/self/statm")
	require.NoError(t, err)
	var size, resident int
	_, err = fmt.Sscan(string(text), &size, &resident)
	require.NoError(t, err)
	return resident * os.Getpagesize()
}

func (u usage) assertFlat(t *testing.T, before usage) {
	t.Helper()
	assert.LessOrEqual(t, u.device, before.device+deviceSlack, "bytes in use on the device")
	assert.LessOrEqual(t, u.heap, before.heap+heapSlack, "bytes in the heap")
	assert.LessOrEqual(t, u.goroutines, before.goroutines+goroutineSlack, "goroutines")
}
