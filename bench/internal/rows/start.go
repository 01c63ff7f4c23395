package rows

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oxicuda-go/oxicuda/bench/internal/measure"
	"github.com/oxicuda-go/oxicuda/blas"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/ptx/dtype"
)

var startFamily = family{
	prefix: "start/",
	rows:   []string{"first-gemm"},
	parse:  only("first-gemm", firstGemm),
	method: "The time from starting a process until it has uploaded a 1024×1024 bfloat16 matrix, multiplied it by its " +
		"transpose, downloaded the result and printed an element. Ours compiles its kernel each time, with the driver's " +
		"cache off. Each side runs once to warm the file cache and then three times, while another process keeps the GPU initialised.",
}

const firstOrder = 1024

//go:embed peers/first_gemm.py
var firstGemmScript string

func firstGemm(e *env) (figures, error) {
	ordinal, err := e.ordinal()
	if err != nil {
		return figures{}, err
	}
	f := figures{peerName: "PyTorch"}
	times, err := measure.Interleave(1, 3,
		func() (measure.Micros, error) {
			cmd := e.FirstGemm()
			cmd.Env = append(cmd.Environ(), "CUDA_CACHE_DISABLE=1")
			t, _, err := firstResult(cmd)
			return t, err
		},
		func() (t measure.Micros, err error) {
			t, f.peerDetail, err = firstResult(exec.Command(e.Python, "-c", firstGemmScript, strconv.Itoa(ordinal), strconv.Itoa(firstOrder)))
			return t, err
		})
	if err != nil {
		return figures{}, err
	}
	f.ours, f.peer = times[0], times[1]
	return f, nil
}

// firstResult times a command until it prints a line that starts with the right
// answer, and returns the rest of that line.
func firstResult(cmd *exec.Cmd) (t measure.Micros, rest string, err error) {
	var log strings.Builder
	cmd.Stderr = &log
	out, err := cmd.StdoutPipe()
	if err != nil {
		return 0, "", err
	}
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, "", err
	}
	line, readErr := bufio.NewReader(out).ReadString('\n')
	t = measure.Per(time.Since(start), 1)
	if err := errors.Join(cmd.Wait(), readErr); err != nil {
		return 0, "", fmt.Errorf("%s gave no result: %w\n%s", cmd.Path, err, &log)
	}
	answer, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	if answer != strconv.Itoa(firstOrder) {
		return 0, "", fmt.Errorf("%s computed %q, not %d", cmd.Path, answer, firstOrder)
	}
	return t, rest, nil
}

// FirstGemm is the whole of our side's process in the row start/first-gemm.
func FirstGemm(device string, out io.Writer) error { return productOfOnes(device, firstOrder, out) }

func productOfOnes(device string, order int, out io.Writer) error {
	gpu, err := driver.Open(device)
	if err != nil {
		return err
	}
	defer gpu.Close()
	s := gpu.Stream()
	ones, err1 := memory.From(s, slices.Repeat([]bf16{dtype.NewBFloat16(1)}, order*order))
	product, err2 := memory.Alloc[bf16](s, order*order)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	a := blas.NewMatrix(order, order, ones)
	if err := blas.MatMul(s, a, a.T(), blas.NewMatrix(order, order, product)); err != nil {
		return err
	}
	host, err := product.ToHost(s)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, host[len(host)-1].Float64())
	return err
}
