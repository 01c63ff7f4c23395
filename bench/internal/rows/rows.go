// Package rows holds the benchmarks. Each row times one operation through the
// public API, beside a peer.
//
// To add a family of rows, write its file and list it in [families].
package rows

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/bench/internal/measure"
	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/bench/internal/report"
	"github.com/oxicuda-go/oxicuda/driver"
)

var families = []family{
	launchFamily, startFamily, copyFamily,
	gemmFamily, geluFamily, batchedFamily, gemvFamily, dotFamily, trsmFamily,
	fftFamily, fft2Family, fft3Family, rfftFamily, fftconvFamily,
	spmvFamily, spmmFamily, spgemmFamily, sptrsvFamily, cgFamily,
	potrfFamily, getrfFamily, geqrfFamily, syevdFamily, gesvdFamily, potrfBatchedFamily, getrfBatchedFamily,
	attentionFamily, attentionBackwardFamily, decodeFamily, convFamily, softmaxFamily, layerNormFamily, rmsNormFamily,
	reduceFamily, scanFamily, selectFamily, sortKeysFamily, sortPairsFamily, histogramFamily, topKFamily, randFamily,
	onnxFamily, trainFamily, llmFamily,
	vulkanFamily, emuFamily,
}

// family is rows that are measured in one way.
type family struct {
	prefix string
	rows   []string // the standard ones, without the prefix
	method string   // in Markdown
	// parse returns the benchmark for any name of the family, or nil.
	parse func(name string) benchmark
}

type benchmark func(*env) (figures, error)

// only is the parser of a family with one row.
func only(row string, b benchmark) func(string) benchmark {
	return func(name string) benchmark {
		if name != row {
			return nil
		}
		return b
	}
}

type figures struct {
	ours, peer measure.Micros
	peerName   string
	peerDetail string

	ourPlanning, peerPlanning measure.Micros // zero unless the row records them
}

// Options says where a row finds what it needs.
type Options struct {
	Device string
	Vulkan string // the same GPU, through Vulkan
	Python string // an interpreter that has PyTorch
	Libs   string // the folder of the vendor's libraries, or "" to search
	// Compiler builds the peers that are CUDA source.
	Compiler peer.Compiler
	// FirstGemm returns a command that calls [FirstGemm] with the same device.
	FirstGemm func() *exec.Cmd
	// Quick times the rows whose peer is cuBLAS, cuFFT, cuSPARSE or cuSOLVER briefly.
	Quick bool
	// Log takes the parts of a row that is a summary.
	Log io.Writer
}

// env is what a benchmark works with.
type env struct {
	Options
	gpu      *driver.Context
	cufft    *peer.FFT    // once a row has loaded it
	layers   *peer.Torch  // likewise
	cusparse *peer.Sparse // likewise
	cusolver *peer.Solver // likewise
	cublas   *peer.BLAS   // likewise
	staging  [2][]byte    // for downloads, kept because fresh pages are slow
}

func (e *env) logf(format string, args ...any) {
	if e.Log != nil {
		fmt.Fprintf(e.Log, format, args...)
	}
}

// ordinal returns the device's number in the CUDA driver.
func (e *env) ordinal() (n int, err error) {
	name := e.gpu.Device().Name
	if _, err := fmt.Sscanf(name, "cuda:%d", &n); err != nil {
		return 0, fmt.Errorf("the peer needs a CUDA device, not %s", name)
	}
	return n, nil
}

func (e *env) peerGPU() (*peer.GPU, error) {
	ordinal, err := e.ordinal()
	if err != nil {
		return nil, err
	}
	return peer.Open(ordinal)
}

// PeerFolders returns where the vendor's libraries may be.
func (o Options) PeerFolders() []string {
	if o.Libs != "" {
		return []string{o.Libs}
	}
	return peer.Folders(o.Python)
}

// Standard returns the rows that are run when none is named.
func Standard() (names []string) {
	for _, f := range families {
		for _, row := range f.rows {
			names = append(names, f.prefix+row)
		}
	}
	return names
}

// Methods says how each family is measured.
func Methods() (methods []report.Method) {
	for _, f := range families {
		methods = append(methods, report.Method{Prefix: f.prefix, Text: f.method})
	}
	return methods
}

func lookup(name string) benchmark {
	for _, f := range families {
		if rest, ok := strings.CutPrefix(name, f.prefix); ok {
			return f.parse(rest)
		}
	}
	return nil
}

// Select expands patterns, each a row's name or a prefix of standard rows.
func Select(patterns []string) (names []string, err error) {
	if len(patterns) == 0 {
		return Standard(), nil
	}
	for _, pattern := range patterns {
		found := []string{pattern}
		if lookup(pattern) == nil {
			found = slices.DeleteFunc(Standard(), func(name string) bool { return !strings.HasPrefix(name, pattern) })
		}
		if len(found) == 0 {
			return nil, unknown(pattern)
		}
		for _, name := range found {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

func unknown(name string) error {
	return fmt.Errorf("no row is called %q; -list shows the standard ones", name)
}

// Session measures rows on one open device. Only those whose peer is cuBLAS, cuFFT, cuSPARSE or cuSOLVER free
// all their memory before the process ends.
type Session struct{ env env }

// Open opens the device.
func Open(o Options) (*Session, error) {
	gpu, err := driver.Open(o.Device)
	if err != nil {
		return nil, err
	}
	return &Session{env{Options: o, gpu: gpu}}, nil
}

// Close closes the device, and ends any peer's process.
func (s *Session) Close() error {
	if s.env.layers != nil {
		s.env.layers.Close()
	}
	return s.env.gpu.Close()
}

// Measure runs one row. The caller adds the date and the command.
func (s *Session) Measure(name string) (report.Row, error) {
	run := lookup(name)
	if run == nil {
		return report.Row{}, unknown(name)
	}
	f, err := run(&s.env)
	d := s.env.gpu.Device()
	return report.Row{
		Name: name, Ours: float64(f.ours), Peer: float64(f.peer), PeerName: f.peerName, PeerDetail: f.peerDetail,
		OurPlanning: float64(f.ourPlanning), PeerPlanning: float64(f.peerPlanning),
		Setup: report.Setup{Hardware: fmt.Sprintf("%s (%s), %s", d.Model, d.Arch, d.Driver)},
	}, err
}

// Measure runs one row in a session of its own.
func Measure(name string, o Options) (report.Row, error) {
	s, err := Open(o)
	if err != nil {
		return report.Row{}, err
	}
	defer s.Close()
	return s.Measure(name)
}
