//go:build linux && !nodynlib

package collective

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/native"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective/internal/nccl"
)

// standInState mirrors the state in testdata/nccl.c.
type standInState struct{ version, live, aborts, misuses, asyncError, refusal, neighbourHangs atomic.Int64 }

var builtStandIn []byte

// standIn puts a private copy of testdata/nccl.c in NCCL's place, and the emulator in CUDA's.
func standIn(t *testing.T) *standInState {
	if !emulated(contexts(1)[0]) {
		t.Skip("the stand-in runs beside the emulator")
	}
	if builtStandIn == nil {
		builtStandIn = must(os.ReadFile(testenv.CompileC(t, "testdata/nccl.c", "-shared", "-fPIC", "-pthread")))
	}
	path := filepath.Join(t.TempDir(), "libnccl.so.2")
	require.NoError(t, os.WriteFile(path, builtStandIn, 0o700))
	t.Setenv("OXICUDA_LIBNCCL", path)
	lib := must(nccl.Load())
	state := (*standInState)(unsafe.Pointer(&native.Bytes(lib.Call("standInState"), 1)[0]))

	enter := func(gpu *driver.Context, f func() error) error {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := gpu.Err(); err != nil {
			return err
		}
		return f()
	}
	// The stand-in works on pinned copies of the declared buffers, and only those declared as written come back.
	enqueue := func(s *driver.Stream, reads, writes []bytes, f func(uintptr) error) error {
		stream := lib.Call("standInStream")
		var copies []bytes
		for i, b := range slices.Concat(reads, writes) {
			pinned := must(memory.AllocPinned[byte](s.Context(), b.Len()))
			defer pinned.Close()
			assert.NoError(t, pinned.Read(context.Background(), func(host []byte) {
				lib.Call("standInWindow", stream, uintptr(must(b.Address())), uintptr(len(host)), uintptr(unsafe.Pointer(&host[0])), uintptr(min(max(i+1-len(reads), 0), 1)))
			}))
			if i < len(reads) || slices.ContainsFunc(reads, func(r bytes) bool { return memory.Overlap(r, b) }) {
				assert.NoError(t, memory.Copy(s, pinned.Buffer, b))
			}
			copies = append(copies, pinned.Buffer)
		}
		if err := enter(s.Context(), func() error { return f(stream) }); err != nil {
			return err
		}
		lib.Call("standInLaunched", stream)
		err := s.Call(func() { lib.Call("standInRun", stream) })
		for i, b := range writes {
			err = cmp.Or(err, memory.Copy(s, b, copies[len(reads)+i]))
		}
		for _, b := range copies[:len(reads)] {
			err = cmp.Or(err, b.Clear(s)) // so that it is not freed before the run
		}
		return err
	}
	before := cuda
	cuda = gate{func(*driver.Context) (func(), error) { return func() {}, nil }, enter, enqueue}
	t.Cleanup(func() {
		cuda = before
		assert.Zero(t, state.misuses.Load(), "misuses")
		assert.Zero(t, state.live.Load(), "communicators left")
	})
	return state
}

func ncclGroup(t *testing.T, gpus []*driver.Context, o Config) []Communicator {
	id, ranks := must(NewID()), make([]Communicator, len(gpus))
	require.NoError(t, errors.Join(together(len(gpus), func(r int) (err error) {
		ranks[r], err = NCCL(t.Context(), gpus[r], id, r, len(gpus), patient)
		return err
	})...))
	for _, c := range ranks {
		c.end().timeout = o.Timeout // which may be too short to join in, on a busy machine
	}
	t.Cleanup(func() { onEach(ranks, func(c Communicator) { assert.NoError(t, c.Close()) }) })
	return ranks
}

func TestNCCLStandIn(t *testing.T) {
	state := standIn(t)
	for _, size := range []int{1, 2, 3, 8} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			onEach(ncclGroup(t, contexts(size), patient), func(c Communicator) { conform(t, c, size == 2) })
		})
	}
	assert.Zero(t, state.aborts.Load())
	for _, f := range failureCases {
		if !f.seen {
			onEach(ncclGroup(t, contexts(3), f.options), func(c Communicator) { f.run(t, c) })
		}
	}
}

// stuck returns rank 0 of two, with an operation on its stream that the other never makes.
func stuck(t *testing.T, gpu *driver.Context, o Config) (Communicator, *driver.Stream) {
	c, s := ncclGroup(t, []*driver.Context{gpu, contexts(2)[1]}, patient)[0], gpu.Stream()
	c.end().timeout = o.Timeout
	b := must(memory.Alloc[float32](s, 4))
	defer b.Close()
	require.NoError(t, AllReduce(s, c, b, b, Sum))
	return c, s
}

func TestNCCLFailsLater(t *testing.T) {
	brief := Config{Timeout: 300 * time.Millisecond}
	t.Run("Network", func(t *testing.T) {
		state := standIn(t)
		c, s := stuck(t, contexts(1)[0], patient)
		const remoteError = 6
		state.asyncError.Store(remoteError)
		require.NoError(t, s.Wait(t.Context()), "the stream goes on")
		err := c.Wait(t.Context(), s)
		require.ErrorIs(t, err, ErrAborted)
		assert.ErrorContains(t, err, "remote process exited: says the stand-in")
		require.Eventually(t, func() bool { return state.aborts.Load() == 2 }, 10*time.Second, time.Millisecond)
	})
	t.Run("Abort", func(t *testing.T) {
		standIn(t)
		c, s := stuck(t, contexts(1)[0], patient)
		c.Abort(errMine)
		require.NoError(t, s.Wait(t.Context()))
		assert.ErrorIs(t, c.Err(), errMine)
	})
	t.Run("Close", func(t *testing.T) {
		standIn(t)
		c, s := stuck(t, contexts(1)[0], brief)
		require.ErrorIs(t, c.Close(), ErrTimeout)
		require.NoError(t, s.Wait(t.Context()))
	})
	t.Run("NeighbourHangsInClose", func(t *testing.T) {
		state := standIn(t)
		c := ncclGroup(t, contexts(1), brief)[0]
		state.neighbourHangs.Store(1)
		assert.ErrorIs(t, c.Close(), ErrTimeout)
		state.neighbourHangs.Store(0)
		require.Eventually(t, func() bool { return state.live.Load() == 0 }, 10*time.Second, time.Millisecond)
	})
	t.Run("ContextClosedFirst", func(t *testing.T) {
		standIn(t)
		c, _ := stuck(t, must(driver.Open("emu")), brief)
		require.NoError(t, c.Context().Close())
		assert.Error(t, c.Err())
	})
	t.Run("RefusedCall", func(t *testing.T) {
		state := standIn(t)
		c := ncclGroup(t, contexts(1), patient)[0]
		state.refusal.Store(nccl.InvalidUsage)
		assert.ErrorIs(t, Barrier(c.Context().Stream(), c), driver.ErrInvalid)
		assert.ErrorContains(t, c.Err(), "ncclAllReduce failed")
	})
}

func TestNCCLRefusals(t *testing.T) {
	state, gpu := standIn(t), contexts(1)[0]
	_, err := NCCL(t.Context(), gpu, must(NewID()), 0, 2, Config{Timeout: 20 * time.Millisecond})
	assert.ErrorIs(t, err, ErrTimeout)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = NCCL(ctx, gpu, must(NewID()), 0, 2, patient)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = NCCL(t.Context(), gpu, must(NewID()), 2, 2, patient)
	assert.ErrorIs(t, err, driver.ErrInvalid)
	_, err = NCCL(t.Context(), gpu, ID{}, 0, 1, patient)
	assert.ErrorIs(t, err, driver.ErrInvalid)
	state.version.Store(22605)
	_, err = NewID()
	assert.ErrorIs(t, err, driver.ErrUnsupported)
	assert.ErrorContains(t, err, "NCCL 2.26")
}

func TestNCCLNeedsCUDA(t *testing.T) {
	_, err := NCCL(t.Context(), stranger(), ID{1}, 0, 1, patient)
	assert.ErrorIs(t, err, driver.ErrUnsupported)
}

func TestShareID(t *testing.T) {
	standIn(t)
	ranks, folder := group(t, contexts(3), patient), t.TempDir()
	path := filepath.Join(folder, "job")
	for name, share := range map[string]func(Communicator) (ID, error){
		"communicator": ShareID,
		"file": func(c Communicator) (ID, error) {
			time.Sleep(time.Duration(c.Rank()%2) * 50 * time.Millisecond) // so that rank 0 first finds the stale question
			return ShareIDByFile(t.Context(), path, c.Rank(), c.Size())
		},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "file" { // as a killed job leaves them
				require.NoError(t, post(mailbox{path, 1}.question(), "stale"))
				require.NoError(t, post(mailbox{path, 2}.answer(), "stale"+strings.Repeat("x", len(ID{}))))
			}
			onEach(ranks, func(c Communicator) {
				joined := must(NCCL(t.Context(), c.Context(), must(share(c)), c.Rank(), c.Size(), patient))
				assert.NoError(t, errors.Join(Barrier(c.Context().Stream(), joined), joined.Close()))
			})
			t.Setenv("OXICUDA_LIBNCCL", filepath.Join(folder, "absent.so"))
			onEach(ranks, func(c Communicator) {
				_, err := share(c)
				assert.ErrorIs(t, err, driver.ErrUnsupported)
				assert.NoError(t, c.Err())
			})
			assert.Empty(t, must(os.ReadDir(folder)))
		})
	}
	for rank := range 2 {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		_, err := ShareIDByFile(ctx, path, rank, 2)
		cancel()
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, fmt.Sprint("waiting for rank ", 1-rank))
	}
}

// One GPU allows the real library only one rank.
func TestRealNCCL(t *testing.T) {
	gpu := contexts(1)[0]
	if os.Getenv("OXICUDA_LIBNCCL") == "" || !strings.HasPrefix(gpu.Device().Name, "cuda") {
		t.Skip("needs a CUDA device, and OXICUDA_LIBNCCL")
	}
	t.Setenv("NCCL_SOCKET_IFNAME", "lo")
	t.Setenv("NCCL_NET", "Socket")
	t.Run("OneRank", func(t *testing.T) {
		c := ncclGroup(t, contexts(1), patient)[0]
		conform(t, c, true)
		t.Run("Large", func(t *testing.T) { join(t, c).large() })
	})
	t.Run("Abort", func(t *testing.T) {
		c := ncclGroup(t, contexts(1), patient)[0]
		require.NoError(t, Barrier(gpu.Stream(), c))
		c.Abort(errMine)
		require.ErrorIs(t, Barrier(gpu.Stream(), c), errMine)
	})
	t.Run("TwoRanksOnOneGPU", func(t *testing.T) {
		id := must(NewID())
		for _, err := range together(2, func(r int) error {
			_, err := NCCL(t.Context(), gpu, id, r, 2, Config{Timeout: 20 * time.Second})
			return err
		}) {
			assert.ErrorIs(t, err, driver.ErrInvalid)
			t.Log(err)
		}
	})
	t.Run("NobodyComes", func(t *testing.T) {
		start := time.Now()
		_, err := NCCL(t.Context(), gpu, must(NewID()), 0, 2, Config{Timeout: time.Second})
		assert.ErrorIs(t, err, ErrTimeout)
		assert.Less(t, time.Since(start), abortPatience, "ncclCommAbort returned")
	})
}
