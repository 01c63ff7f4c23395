package peer

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

const (
	emptyKernel = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty()\n{\nret;\n}\n"

	launchLoop = `
typedef int Launch(void *f, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *stream, void **, void **);

int launches(Launch *launch, void *function, void *stream, int count) {
	int result = 0;
	while (count-- > 0 && !result) result = launch(function, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0);
	return result;
}
`
)

// Launcher returns a function that times a C loop of count launches of an empty
// kernel, and then waits for them. The loop runs in this process, since the
// driver's own time differs between processes by more than a wrapper costs.
func (g *GPU) Launcher() (func(count int) (time.Duration, error), error) {
	loop, err := compile(launchLoop)
	if err != nil {
		return nil, err
	}
	var module, function uintptr
	s := script{gpu: g}
	s.call(g.cuda, "cuModuleLoadData", c.Ptr(&module), c.String(emptyKernel))
	s.call(g.cuda, "cuModuleGetFunction", c.Ptr(&function), c.Int(module), c.String("empty"))
	launch := g.cuda.Func("cuLaunchKernel")
	return func(count int) (time.Duration, error) {
		start := time.Now()
		err := g.call(loop, "launches", c.Int(launch), c.Int(function), c.Int(g.stream), c.Int(count))
		taken := time.Since(start)
		return taken, cmp.Or(err, g.call(g.cuda, "cuStreamSynchronize", c.Int(g.stream)))
	}, s.err
}

// compile builds C source as a library, and loads it.
func compile(source string) (library, error) {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return library{}, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "peer.so")
	cmd := exec.Command(cmp.Or(os.Getenv("CC"), "cc"), "-O2", "-shared", "-fPIC", "-o", path, "-x", "c", "-")
	cmd.Stdin = strings.NewReader(source)
	if log, err := cmd.CombinedOutput(); err != nil {
		return library{}, fmt.Errorf("compiling the peer (CC names the compiler): %w\n%s", err, log)
	}
	return openLibrary(path)
}
