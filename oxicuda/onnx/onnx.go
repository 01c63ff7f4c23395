// Package onnx runs ONNX models on a device.
//
//	model, err := onnx.Load(gpu, "resnet50.onnx")
//	defer model.Close()
//	outputs, err := model.Run(ctx, map[string]onnx.Value{"image": onnx.Tensor(pixels, 1, 3, 224, 224)})
//	scores, err := onnx.Elements[float32](outputs["scores"])
//
// The first run with a set of input shapes makes a plan: it works out every shape, fuses operators and
// lays out memory. Later runs replay that as a graph. Any number of goroutines may use one model.
//
// Errors match those of package driver, such as [driver.ErrInvalid] for a damaged file or a wrong input.
package onnx

//go:generate go run ./internal/table ../../docs/onnx-operators.md

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/engine"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/fuse"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	_ "github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/nnops" // registers its operators
	_ "github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/ops"   // likewise
)

// Model is a loaded model. It keeps its weights in the host's memory too, to plan for new shapes.
type Model struct {
	gpu             *driver.Context
	engine          *engine.Engine
	inputs, outputs []graph.Info
	producer        string
	metadata        map[string]string
}

// Option changes how a model runs.
type Option struct{ apply func(*engine.Config) }

// MaxPlans sets how many plans are kept, which is 64 by default. The one that has gone unused for longest makes way.
func MaxPlans(n int) Option { return Option{func(c *engine.Config) { c.Plans = n }} }

// Concurrency sets how many runs may be in progress at once, which is 4 by default. Others wait
// their turn. Each has its own memory for activations, which is allocated when runs first overlap.
func Concurrency(n int) Option { return Option{func(c *engine.Config) { c.Concurrency = n }} }

// NoReplay enqueues each kernel in every run, so that a profile shows each node.
func NoReplay() Option { return Option{func(c *engine.Config) { c.Replay = false }} }

// NoFusion runs the nodes as the file has them, each rounding its own result.
func NoFusion() Option { return Option{func(c *engine.Config) { c.Passes = nil }} }

// UnsupportedError is why a valid model cannot be loaded. It matches [driver.ErrUnsupported].
type UnsupportedError struct {
	_ struct{}

	// Missing is everything that the model uses and this package lacks, in order: the names
	// of operators, and descriptions of attributes, versions and types.
	Missing []string
}

// Error lists what is missing.
func (e *UnsupportedError) Error() string {
	return "the model uses what is not supported: " + strings.Join(e.Missing, "; ") + "; export it without those"
}

// Unwrap returns [driver.ErrUnsupported].
func (e *UnsupportedError) Unwrap() error { return driver.ErrUnsupported }

// Load reads a model from a file. External data must lie inside the file's folder: a path or a
// symbolic link that leads out of it is refused.
func Load(gpu *driver.Context, name string, options ...Option) (_ *Model, err error) {
	defer wrap(&err, "onnx.Load "+name)
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	folder, err := os.OpenRoot(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return load(gpu, data, folder.FS(), options)
}

// LoadFS is [Load] for a file in fsys, which decides what symbolic links mean.
func LoadFS(gpu *driver.Context, fsys fs.FS, name string, options ...Option) (_ *Model, err error) {
	defer wrap(&err, "onnx.LoadFS "+name)
	if fsys == nil {
		return nil, nd.Invalid("the file system is nil")
	}
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, err
	}
	folder, err := fs.Sub(fsys, path.Dir(name))
	if err != nil {
		return nil, err
	}
	return load(gpu, data, folder, options)
}

// LoadBytes is [Load] for the contents of a file that has no external data. It keeps no reference to them.
func LoadBytes(gpu *driver.Context, data []byte, options ...Option) (_ *Model, err error) {
	defer wrap(&err, "onnx.LoadBytes")
	return load(gpu, data, nil, options)
}

const maxConcurrency = 1024

func load(gpu *driver.Context, data []byte, folder fs.FS, options []Option) (*Model, error) {
	config := engine.Config{Plans: 64, Concurrency: 4, Replay: true, Passes: fuse.Passes}
	for _, o := range options {
		if o.apply != nil {
			o.apply(&config)
		}
	}
	if config.Plans < 1 || config.Concurrency < 1 || config.Concurrency > maxConcurrency {
		return nil, nd.Invalid("MaxPlans is %d and Concurrency is %d; each must be at least 1, and Concurrency at most %d",
			config.Plans, config.Concurrency, maxConcurrency)
	}
	file, err := graph.Read(data, folder)
	if err != nil {
		return nil, err
	}
	if missing, err := engine.Check(file); err != nil {
		return nil, err
	} else if len(missing) > 0 {
		return nil, &UnsupportedError{Missing: missing}
	}
	e, err := engine.New(gpu, file.Graph, config)
	if err != nil {
		return nil, err
	}
	return &Model{gpu, e, file.Graph.Inputs, file.Graph.Outputs, file.Producer, file.Metadata}, nil
}

func wrap(err *error, operation string) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", operation, *err)
	}
}

// Inputs describes what a run must be given. Inputs that the file gives values are constants, and are not among them.
func (m *Model) Inputs() []Info { return infos(m.inputs) }

// Outputs describes what a run returns, in the file's order.
func (m *Model) Outputs() []Info { return infos(m.outputs) }

// Producer returns the name of the program that wrote the file.
func (m *Model) Producer() string { return m.producer }

// Metadata returns a copy of the file's properties, such as the names of a classifier's classes.
func (m *Model) Metadata() map[string]string { return maps.Clone(m.metadata) }

// Close waits for the runs in progress, and frees the model's memory. Later runs
// fail with [driver.ErrClosed], and a second Close does nothing.
func (m *Model) Close() (err error) {
	if m == nil || m.engine == nil {
		return nil
	}
	defer wrap(&err, "onnx.Model.Close")
	return m.engine.Close()
}
