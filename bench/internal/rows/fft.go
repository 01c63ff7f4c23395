package rows

import (
	"cmp"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/oxicuda-go/oxicuda/bench/internal/fourier"
	"github.com/oxicuda-go/oxicuda/bench/internal/peer"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft"
	"github.com/oxicuda-go/oxicuda/memory"
)

var fftFamily = family{
	prefix: "fft/",
	rows: []string{
		"c64/256x262144", "c64/4096x16384", "c64/1000x67108", "c64/1009x66510", "c64/65536x1024", "c64/16777216x4", "c128/4096x8192",
		"c64/262144x256", "c64/512x512x256",
	},
	parse: transformRow("c", 0),
	method: "`fft.Plan.Forward` in `c64` or `c128`, out of place. The name is one to three lengths, and then the batch. With `-inverse` after it, " +
		"the row is the inverse, which neither side scales. The peer is the faster of cuFFT's default plan and the one with its patient JIT, which " +
		"`-quick` leaves out. Plans are built beforehand, and the time that each took is logged. Checked and timed as `gemm/` is.",
}

var fft2Family = family{
	prefix: "fft2/",
	rows:   []string{"c64/4096x4096"},
	parse:  transformRow("c", 2),
	method: "One transform of two dimensions. Otherwise as `fft/`.",
}

var fft3Family = family{
	prefix: "fft3/",
	rows:   []string{"c64/256x256x256"},
	parse:  transformRow("c", 3),
	method: "One transform of three dimensions. Otherwise as `fft/`.",
}

var rfftFamily = family{
	prefix: "rfft/",
	rows:   []string{"f32/4096x32768"},
	parse:  transformRow("f", 0),
	method: "`fft.RealPlan` in `f32` or `f64`. cuFFT's inverse may overwrite its input, which is restored between batches, untimed. Otherwise as `fft/`.",
}

// transform is a row of one direction of a plan.
type transform struct {
	fourier.Transform
	inverse bool
}

var transformName = regexp.MustCompile(`^` + standardType + `/` + size + `x` + size + `(?:x` + size + `)?(?:x` + size + `)?(-inverse)?$`)

// parseTransform takes names whose type starts with kind. If rank is zero they end in
// the batch, and otherwise they have that many lengths and no more.
func parseTransform(name, kind string, rank int) (transform, bool) {
	match := transformName.FindStringSubmatch(name)
	if match == nil || !strings.HasPrefix(name, kind) {
		return transform{}, false
	}
	shape, batch := sizes(match[2:6]...), 1
	if rank == 0 {
		rank = len(shape) - 1
		shape, batch = shape[:rank], shape[rank]
	}
	return transform{fourier.Of(match[1], shape, batch), match[6] != ""}, len(shape) == rank
}

func transformRow(kind string, rank int) func(string) benchmark {
	return func(name string) benchmark {
		t, ok := parseTransform(name, kind, rank)
		if !ok {
			return nil
		}
		return func(e *env) (figures, error) { return e.besideCuFFT("cuFFT", t, t.plan) }
	}
}

// planner makes the plans of a row, and logs how long each takes.
type planner struct {
	*env
	// theirs makes the peer's plan, whose directions do not scale.
	theirs  func(gpu *driver.Context, t fourier.Transform, patient bool) (fourier.Plan, error)
	closers []func() error
}

func (e *env) besideCuFFT(peerName string, t transform, plan func(*planner) (problem, error)) (figures, error) {
	if _, err := e.ordinal(); err != nil {
		return figures{}, err
	}
	if err := e.canHold(t.elements()); err != nil {
		return figures{}, err
	}
	if e.cufft == nil {
		cufft, err := peer.OpenFFT(e.PeerFolders())
		if err != nil {
			return figures{}, err
		}
		e.cufft = cufft
	}
	pl := &planner{env: e, theirs: e.cufft.NewPlan}
	defer pl.close()
	p, err := plan(pl)
	if err != nil {
		return figures{}, err
	}
	f, err := e.contest(p, e.gpu, e.pace())
	f.peerName, f.peerDetail = peerName, "cuFFT "+e.cufft.Version+", "+f.peerDetail
	return f, err
}

func (pl *planner) close() {
	for _, f := range pl.closers {
		_ = f() // a fault has been reported by the row
	}
}

// built records a plan that was begun at start.
func (pl *planner) built(what string, start time.Time, closer func() error) {
	pl.closers = append(pl.closers, closer)
	pl.logf("  %s took %v to build\n", what, time.Since(start).Round(time.Millisecond))
}

// rival is one of the peer's plans.
type rival struct {
	fourier.Plan
	name string
}

// rivals returns the peer's default plan, and its patient one if there is time and it can be made.
func (pl *planner) rivals(t fourier.Transform) ([]rival, error) {
	start := time.Now()
	plan, err := pl.theirs(pl.gpu, t, false)
	if err != nil {
		return nil, err
	}
	pl.built("cuFFT's default plan", start, plan.Close)
	all := []rival{{plan, "default plan"}}
	if pl.Quick {
		return all, nil
	}
	start = time.Now()
	if plan, err = pl.theirs(pl.gpu, t, true); err != nil {
		pl.logf("  cuFFT has no patient plan: %v\n", err)
		return all, nil
	}
	pl.built("cuFFT's patient plan", start, plan.Close)
	return append(all, rival{plan, "patient JIT"}), nil
}

func (t transform) elements() float64 {
	n := 2 * float64(t.Batch)
	for _, length := range t.Shape {
		n *= float64(length)
	}
	return n
}

// types returns the elements of the signal and of the spectrum.
func (t transform) types() (signal, spectrum element) {
	signal, spectrum = f32Element, c64Element
	if t.Double {
		signal, spectrum = f64Element, c128Element
	}
	if !t.Real {
		signal = spectrum
	}
	return signal, spectrum
}

// task returns the part of a task that says how exact a result of that typical size must be.
// The bound is loose, since it must hold the worst of many millions and the host's own error.
func (t transform) task(out operand, typical float64) task {
	n := float64(t.Size())
	peak := math.Sqrt(max(1, n/float64(periods[0]))) // in the spectrum of a signal that repeats
	return task{out: out, typical: typical, noise: 32 * out.rounding * (math.Log2(n) + 4) * peak * typical}
}

// plannedTransform is a transform with both sides' plans.
type plannedTransform struct {
	transform
	ours   fourier.Plan
	rivals []rival
}

func (t transform) plan(pl *planner) (problem, error) {
	scaling := fft.ScaleBackward
	if t.inverse {
		scaling = fft.ScaleForward
	}
	start := time.Now()
	ours, err := fourier.NewPlan(pl.gpu, t.Transform, scaling)
	if err != nil {
		return nil, err
	}
	pl.built("our plan", start, ours.Close)
	rivals, err := pl.rivals(t.Transform)
	return plannedTransform{t, ours, rivals}, err
}

func (p plannedTransform) setUp(ar *arena) task {
	signalType, spectrumType := p.types()
	signal, spectrum := ar.input(signalType, p.Batch*p.Size(), 1), ar.output(spectrumType, p.Batch*p.Bins())
	if p.inverse {
		return p.undo(ar, signal, spectrum)
	}
	t := p.task(spectrum, math.Sqrt(float64(p.Size())))
	t.exact = func(i int) (complex128, error) { return bin(p.Transform, signal, i), nil }
	return p.bind(ar.s, t, signal, func(plan fourier.Plan) fourier.Direction { return plan.Forward })
}

// undo is the inverse of a signal's spectrum, which therefore has the symmetry that a real transform expects.
func (p plannedTransform) undo(ar *arena, signal, spectrum operand) task {
	src, dst := ar.output(spectrum.element, p.Batch*p.Bins()), ar.output(signal.element, p.Batch*p.Size())
	t := p.task(dst, 1)
	t.reset = func() error { return cmp.Or(dst.bytes.Fill(ar.s, 0xff), memory.Copy(ar.s, src.bytes, spectrum.bytes)) }
	if ar.err == nil {
		ar.err = cmp.Or(p.ours.Forward(ar.s, spectrum.bytes, signal.bytes), t.reset())
	}
	t.exact = func(i int) (complex128, error) { return signal.cycle[i%len(signal.cycle)], nil }
	return p.bind(ar.s, t, src, func(plan fourier.Plan) fourier.Direction { return plan.Inverse })
}

func (p plannedTransform) bind(s *driver.Stream, t task, src operand, way func(fourier.Plan) fourier.Direction) task {
	dst := t.out.bytes
	t.ours = func() error { return way(p.ours)(s, dst, src.bytes) }
	t.theirs = func() (all []peer.Candidate, _ error) {
		for _, r := range p.rivals {
			all = append(all, peer.Candidate{Name: r.name, Enqueue: func() error { return way(r.Plan)(s, dst, src.bytes) }})
		}
		return all, nil
	}
	return t
}
