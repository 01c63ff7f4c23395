package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
	"github.com/oxicuda-go/oxicuda/launch/gputest"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/mpitest"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/safetensors"
)

// fateVariable makes the test binary a rank. It says what rank 1 does after step 4, when the
// last checkpoint is of step 2: live, die or hang.
const fateVariable = "OXICUDA_TEST_FATE"

func TestMain(m *testing.M) {
	fate := os.Getenv(fateVariable)
	if fate == "" {
		os.Exit(m.Run())
	}
	err := run(os.Args[1:], func(rank int, line string) {
		fmt.Printf("rank %d: %s\n", rank, line)
		if rank != 1 || !strings.HasPrefix(line, "step 4/") || fate == "live" {
			return
		}
		mpitest.LeaveNoTrace()
		if self, err := os.FindProcess(os.Getpid()); err == nil && fate == "die" {
			_ = self.Kill()
		}
		time.Sleep(100 * time.Second)
	})
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func arguments(checkpoint string, more ...string) []string {
	return append([]string{"-device", cmp.Or(os.Getenv("OXICUDA_DEVICE"), "emu"), "-steps=6", "-every=2", "-batch=16", "-checkpoint", checkpoint}, more...)
}

// alone trains in this process, and returns what it said.
func alone(t *testing.T, checkpoint string, more ...string) (lines []string) {
	require.NoError(t, run(arguments(checkpoint, more...), func(_ int, line string) { lines = append(lines, line) }))
	return lines
}

// contents returns the weights and the momenta in a checkpoint.
func contents(t *testing.T, checkpoint string) (all []float64) {
	e := tensor.NewEngine(gputest.Stream(t))
	defer e.Close()
	f, err := safetensors.Open(checkpoint)
	require.NoError(t, err)
	defer f.Close()
	for _, entry := range f.Entries() {
		values, err := tensor.ToHost[float64](f.Load(e, entry.Name))
		require.NoError(t, err)
		all = append(all, values...)
	}
	require.Greater(t, len(all), 2*65)
	return all
}

func TestAloneItLearnsAndResumes(t *testing.T) {
	checkpoint := filepath.Join(t.TempDir(), "checkpoint")
	alone(t, checkpoint)
	lines := alone(t, checkpoint, "-steps=60", "-every=60", "-batch=32")
	require.Len(t, lines, 2)
	assert.Contains(t, lines[0], "steps done: 6")
	var loss float64
	_, err := fmt.Sscanf(lines[1], "step 60/60: loss %f", &loss)
	require.NoError(t, err)
	assert.Less(t, loss, 0.2, "guessing would give 1")
}

func TestMPI(t *testing.T) {
	mpitest.Each(t, testenv.Path, func(t *testing.T, l mpitest.Launcher) {
		if l.Name == "mpi-abi" || l.Name == "openmpi-old" {
			t.Skip("package collective tests the further ABIs")
		}
		dir := t.TempDir()
		launch := func(ranks int, fate, checkpoint string, more ...string) (string, error) {
			cmd := l.Command(t, ranks, os.Args[0], arguments(filepath.Join(dir, checkpoint), more...)...)
			cmd.Env = append(cmd.Env, fateVariable+"="+fate)
			log, err := cmd.CombinedOutput()
			t.Logf("%d ranks, of which the second is to %s: %v\n%s", ranks, fate, err, log)
			return string(log), err
		}
		trains := func(ranks int, checkpoint string, from int, more ...string) []float64 {
			log, err := launch(ranks, "live", checkpoint, more...)
			require.NoError(t, err)
			for _, part := range []string{fmt.Sprintf("ranks: %d,", ranks), fmt.Sprint("steps done: ", from), "step 6/6"} {
				assert.Equal(t, ranks, strings.Count(log, part), part)
			}
			return contents(t, filepath.Join(dir, checkpoint))
		}
		alone(t, filepath.Join(dir, "one"))
		one, two := contents(t, filepath.Join(dir, "one")), trains(2, "two", 0)
		assert.InDeltaSlice(t, one, two, 1e-5)
		assert.InDeltaSlice(t, one, trains(4, "four", 0), 1e-5)

		start := time.Now()
		_, err := launch(2, "die", "killed", "-timeout=100s")
		require.Error(t, err)
		assert.Less(t, time.Since(start), 30*time.Second)
		assert.Equal(t, two, trains(2, "killed", 2), "it resumes to the same bits")

		// The timeout also bounds the wait to join, which a busy machine may need longer for.
		var log string
		for _, timeout := range []time.Duration{3 * time.Second, 25 * time.Second} {
			start = time.Now()
			log, err = launch(2, "hang", fmt.Sprint("hung", timeout), fmt.Sprint("-timeout=", timeout))
			require.Error(t, err)
			if strings.Contains(log, "rank 1: step 4/6") {
				assert.Contains(t, log, fmt.Sprintf("rank 0 waited %v for rank 1", timeout))
				assert.Less(t, time.Since(start), timeout+time.Minute)
				break
			}
		}
		assert.Contains(t, log, "rank 1: step 4/6")

		if hasNCCL() {
			assert.InDeltaSlice(t, one, trains(1, "nccl", 0, "-transport=nccl"), 1e-5)
		}
	})
}

func hasNCCL() bool {
	return strings.HasPrefix(os.Getenv("OXICUDA_DEVICE"), "cuda") && os.Getenv("OXICUDA_LIBNCCL") != ""
}

func TestNCCLWithOneRank(t *testing.T) {
	if !hasNCCL() {
		t.Skip("needs a CUDA device, and OXICUDA_LIBNCCL")
	}
	t.Setenv("NCCL_SOCKET_IFNAME", "lo")
	t.Setenv("NCCL_NET", "Socket")
	with, without := filepath.Join(t.TempDir(), "with"), filepath.Join(t.TempDir(), "without")
	assert.Contains(t, alone(t, with, "-transport=nccl")[0], "transport: nccl")
	alone(t, without)
	assert.Equal(t, contents(t, without), contents(t, with))
}
