package host

import (
	"errors"
	"fmt"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/internal/cxx"
	"github.com/oxicuda-go/oxicuda/backend/metal/internal/mtl"
	"github.com/oxicuda-go/oxicuda/internal/hal"
	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// program is a compiled function. The registers that a pipeline takes limit its
// blocks, so a launch with a larger block gets another pipeline, made to fit.
// Metal keeps compiled code on disk by itself.
type program struct {
	*cxx.Program
	dev      *device
	name     string
	function mtl.Function
	usages   []mtl.Usage   // of each parameter's buffer
	first    *mtl.Pipeline // of the pipelines, to be read without the lock

	mu        sync.Mutex
	pipelines []*mtl.Pipeline
	asked     int // the most threads that one was asked to fit
}

func (p *program) Name() string { return p.name }

func (d *device) Compile(k *ir.Kernel, v ir.Variant) (hal.Program, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	code, err := cxx.Print(k, v, &d.target)
	if err != nil {
		if !errors.Is(err, hal.ErrUnsupported) && !errors.Is(err, hal.ErrLimit) {
			err = &hal.Error{Kind: hal.ErrCompile, Cause: err.Error(), Detail: err}
		}
		return nil, err
	}
	p := &program{Program: code, dev: d, name: k.Name, usages: make([]mtl.Usage, len(k.Params))}
	for i, param := range k.Params {
		if p.usages[i] = mtl.ResourceUsageRead; param.Access != ir.Read {
			p.usages[i] |= mtl.ResourceUsageWrite
		}
	}
	var failed *mtl.Failure
	mtl.Pool(func() { p.function, failed = d.gpu.NewFunction(code.Source, cxx.Entry, d.language) })
	if failed != nil {
		return nil, p.refused(failed)
	}
	if err := p.addPipeline(0); err != nil {
		mtl.Pool(p.release)
		return nil, err
	}
	// The source declares a fixed block, and Metal refuses to be asked for any other.
	p.first, p.asked = p.pipelines[0], threads(k.Block)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.programs = append(d.programs, p)
	return p, nil
}

func threads(block [3]int) int { return block[0] * block[1] * block[2] }

func (p *program) refused(f *mtl.Failure) error {
	return &hal.Error{
		Kind: hal.ErrCompile, Code: f.Code, Cure: "report this as a bug in OxiCUDA",
		Cause: fmt.Sprintf("Metal could not compile kernel %q (error %d): %s", p.name, f.Code, f.Text),
	}
}

// pipeline returns one that can run a block of n threads.
func (p *program) pipeline(n int) (*mtl.Pipeline, error) {
	if n <= p.first.MaxThreads {
		return p.first, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if n > p.asked {
		if err := p.addPipeline(n); err != nil {
			return nil, err
		}
	}
	most := 0
	for _, pipeline := range p.pipelines {
		if most = max(most, pipeline.MaxThreads); n <= most {
			return pipeline, nil
		}
	}
	return nil, &hal.Error{
		Kind: hal.ErrLimit, Cure: "launch it with smaller blocks",
		Cause: fmt.Sprintf("kernel %q has registers for blocks of %d threads, not %d", p.name, most, n),
	}
}

// addPipeline asks for one that fits n threads, or leaves that to the source and the compiler if n is zero.
func (p *program) addPipeline(n int) error {
	n = (n + appleLanes - 1) &^ (appleLanes - 1)
	var made mtl.Pipeline
	var failed *mtl.Failure
	mtl.Pool(func() {
		made, failed = p.dev.gpu.NewPipeline(p.function, n)
		if lanes := p.dev.target.SubgroupSize; failed == nil && lanes != 0 && made.Lanes != lanes {
			made.Release()
			failed = &mtl.Failure{Text: fmt.Sprintf("its simdgroups have %d lanes, not %d", made.Lanes, lanes)}
		}
	})
	if failed != nil {
		return p.refused(failed)
	}
	p.pipelines, p.asked = append(p.pipelines, &made), n
	return nil
}

func (p *program) release() {
	for _, pipeline := range p.pipelines {
		pipeline.Release()
	}
	p.function.Release()
}
