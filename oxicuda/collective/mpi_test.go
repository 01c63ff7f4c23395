//go:build linux && !nodynlib

package collective

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/mpitest"
)

// folderVariable tells a test that it is a rank, and where to leave a file once it has passed.
const folderVariable = "OXICUDA_TEST_RANKS"

const lastWords = "rank 0 has outlived the others"

func TestMPI(t *testing.T) {
	mpitest.Each(t, testenv.Path, func(t *testing.T, l mpitest.Launcher) {
		job := func(test string, ranks, passing int) (string, error) {
			folder := t.TempDir()
			cmd := l.Command(t, ranks, os.Args[0], "-test.run", "^"+test+"$", "-test.timeout", "100s", "-test.v")
			cmd.Env = append(cmd.Env, folderVariable+"="+folder)
			log, err := cmd.CombinedOutput()
			require.Len(t, must(os.ReadDir(folder)), passing, "%s: %v\n%s", test, err, log)
			return string(log), err
		}
		ranks := map[string]int{"mpich": 4, "openmpi": 3}[l.Name]
		log, err := job("TestRankConforms", max(ranks, 2), max(ranks, 2))
		require.NoError(t, err, log)
		require.Contains(t, log, lastWords)
		if l.Name == "mpich" || l.Name == "openmpi" || l.Name == "system" {
			_, _ = job("TestRankFails", 3, 3) // launchers differ on a process that ends well without finalising
			start := time.Now()
			log, err = job("TestRankDies", 2, 0)
			require.Error(t, err, log)
			assert.Less(t, time.Since(start), 30*time.Second)
		}
	})
}

func asRank(t *testing.T) *driver.Context {
	if os.Getenv(folderVariable) == "" {
		t.Skip("TestMPI runs it under a launcher")
	}
	return contexts(1)[0]
}

// passed leaves this rank's file, and waits for the others': a launcher may end them all when one exits.
func passed(t *testing.T, c Communicator) {
	if t.Failed() {
		return
	}
	folder := os.Getenv(folderVariable)
	require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(c.Rank())), nil, 0o600))
	require.Eventually(t, func() bool { return len(must(os.ReadDir(folder))) == c.Size() }, 20*time.Second, 10*time.Millisecond)
}

func TestRankConforms(t *testing.T) {
	gpu := asRank(t)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGINT)
	c, second := must(MPI(t.Context(), gpu, patient)), must(MPI(t.Context(), gpu, patient))

	t.Run("Signals", func(t *testing.T) {
		var nowhere *int
		assert.Panics(t, func() { t.Log(*nowhere) })
		for _, sent := range []syscall.Signal{syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGINT} {
			require.NoError(t, syscall.Kill(os.Getpid(), sent))
			assert.Equal(t, sent, <-signals)
		}
	})
	t.Run("SmallPieces", func(t *testing.T) {
		smallRounds(t)
		conform(t, c, c.Size() == 2)
	})
	t.Run("TwoAtOnce", func(t *testing.T) {
		onEach([]Communicator{c, second}, func(c Communicator) {
			t.Run("pieces", func(t *testing.T) {
				m, n := join(t, c), pieceBytes*c.Size()+77
				b := m.inOut(noise(m.rank, n), 1)
				require.NoError(t, Broadcast(m.s, c, b, 1))
				m.holds(b, noise(1, n))
			})
		})
	})
	t.Run("Large", func(t *testing.T) { join(t, c).large() })
	t.Run("LastWordBeforeClose", func(t *testing.T) {
		if m := join(t, second); m.rank == 0 {
			require.NoError(t, Send(m.s, second, m.input(noise(0, 100_000), 0), 1))
		} else if m.rank == 1 {
			b := m.output(100_000, 0)
			require.NoError(t, Receive(m.s, second, b, 0))
			m.holds(b, noise(0, 100_000))
		}
		require.NoError(t, second.Close())
	})
	require.NoError(t, c.Close())
	_, err := MPI(t.Context(), gpu, patient)
	require.ErrorContains(t, err, "cannot start again")
	if passed(t, c); c.Rank() == 0 {
		time.Sleep(300 * time.Millisecond)
		t.Log(lastWords)
	}
}

func TestRankFails(t *testing.T) {
	gpu := asRank(t)
	smallRounds(t)
	c := must(MPI(t.Context(), gpu, patient))
	mpitest.LeaveNoTrace()
	for _, f := range failureCases {
		failing := must(MPI(t.Context(), gpu, patient))
		failing.end().timeout = f.options.Timeout // which is too short to join in, on a busy machine
		require.NoError(t, Barrier(gpu.Stream(), c))
		f.run(t, failing)
	}
	if c.Rank() == 0 {
		_, err := MPI(t.Context(), gpu, Config{Timeout: 100 * time.Millisecond})
		require.ErrorIs(t, err, ErrTimeout, "the others never join")
	}
	require.NoError(t, c.Close())
	passed(t, c)
}

func TestRankDies(t *testing.T) {
	gpu := asRank(t)
	c := must(MPI(t.Context(), gpu, patient))
	if mpitest.LeaveNoTrace(); c.Rank() == 1 {
		require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
		select {}
	}
	if Barrier(gpu.Stream(), c) == nil {
		passed(t, c)
	}
}

func TestNoMPI(t *testing.T) {
	t.Setenv("OXICUDA_LIBMPI", filepath.Join(t.TempDir(), "absent.so"))
	_, err := MPI(t.Context(), contexts(1)[0], patient)
	require.ErrorIs(t, err, driver.ErrUnsupported)
	assert.ErrorContains(t, err, "absent.so")
}
