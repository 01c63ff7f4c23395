package rows

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/oxicuda-go/oxicuda/bench/internal/measure"
	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
)

var launchFamily = family{
	prefix: "launch/",
	rows:   []string{"empty"},
	parse:  only("empty", launchEmpty),
	method: "The host's time for one `launch.Run` of an empty kernel, beside a C program that calls `cuLaunchKernel` " +
		"in a loop. Batches of 10,000 launches alternate; the wait after each is not timed.",
}

const launchesPerBatch = 10_000

//go:embed peers/launch.c
var launchSource string

var emptyKernel = ptx.Define("empty", func(*ptx.Builder) {})

func launchEmpty(e *env) (figures, error) {
	ordinal, err := e.ordinal()
	if err != nil {
		return figures{}, err
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return figures{}, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "launch")
	if err := compileC(launchSource, program); err != nil {
		return figures{}, err
	}
	theirs, stop, err := serveBatches(exec.Command(program, peer.DriverLibrary(), strconv.Itoa(ordinal)), launchesPerBatch)
	if err != nil {
		return figures{}, err
	}
	times, err := measure.Interleave(2, 21, ourLaunches(e.gpu.Stream(), launchesPerBatch), theirs)
	if err := errors.Join(err, stop()); err != nil {
		return figures{}, err
	}
	return figures{ours: times[0], peer: times[1], peerName: "cuLaunchKernel from C"}, nil
}

func ourLaunches(s *driver.Stream, count int) measure.Batch {
	oneThread := launch.Grid(1).Block(1)
	return func() (measure.Micros, error) {
		start := time.Now()
		for range count {
			if err := launch.Run(s, emptyKernel, oneThread); err != nil {
				return 0, err
			}
		}
		return measure.Per(time.Since(start), count), s.Wait(context.Background())
	}
}

func compileC(source, program string) error {
	cmd := exec.Command(cmp.Or(os.Getenv("CC"), "cc"), "-O2", "-o", program, "-x", "c", "-", "-ldl")
	cmd.Stdin = strings.NewReader(source)
	if log, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("compiling the peer (CC names the compiler): %w\n%s", err, log)
	}
	return nil
}

// serveBatches starts a program that answers each count on its input with the
// nanoseconds that so many operations took. The error of stop has its complaints.
func serveBatches(cmd *exec.Cmd, count int) (batch measure.Batch, stop func() error, err error) {
	var log strings.Builder
	cmd.Stderr = &log
	in, err1 := cmd.StdinPipe()
	out, err2 := cmd.StdoutPipe()
	if err := errors.Join(err1, err2); err != nil {
		return nil, nil, err
	}
	answers := bufio.NewReader(out)
	batch = func() (measure.Micros, error) {
		var taken int64
		_, err := fmt.Fprintln(in, count)
		if err == nil {
			_, err = fmt.Fscanln(answers, &taken)
		}
		if err != nil {
			return 0, fmt.Errorf("the peer did not answer: %w", err)
		}
		return measure.Per(time.Duration(taken), count), nil
	}
	stop = func() error {
		if err := errors.Join(in.Close(), cmd.Wait()); err != nil {
			return fmt.Errorf("the peer failed: %w\n%s", err, &log)
		}
		return nil
	}
	return batch, stop, cmd.Start()
}
