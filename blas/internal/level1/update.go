package level1

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/kernel"
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Axpy enqueues y += alpha·x.
func Axpy(s *driver.Stream, alpha complex128, x, y view.Vector) error {
	p := xy(x, y)
	if err := p.checkSameOrApart(s); err != nil || alpha == 0 {
		return err
	}
	return axpy.run(s, p.x, p.y, scalars(p.x, alpha))
}

// Scal enqueues x *= alpha.
func Scal(s *driver.Stream, alpha complex128, x view.Vector) error { return scale(s, scal, alpha, x) }

// ScalReal is [Scal] that multiplies each part of an element by itself.
func ScalReal(s *driver.Stream, alpha float64, x view.Vector) error {
	if err := x.Data.Type.CheckScalar("alpha", alpha); err != nil {
		return err
	}
	if x.Data.Type.Complex() {
		return scale(s, scalReal, complex(alpha, 0), x)
	}
	return Scal(s, complex(alpha, 0), x)
}

func scale(s *driver.Stream, u *update, alpha complex128, x view.Vector) error {
	x, err := one(s, x)
	switch {
	case err != nil || alpha == 1:
		return err
	case alpha == 0:
		return zero.run(s, x, x, kit.Args())
	}
	return u.run(s, x, x, scalars(x, alpha))
}

// Copy enqueues dst = src.
func Copy(s *driver.Stream, dst, src view.Vector) error {
	p := pair{src, dst, "src", "dst"}
	if err := p.checkSameOrApart(s); err != nil || p.same() {
		return err
	}
	return assign.run(s, p.x, p.y, kit.Args())
}

// Swap enqueues x, y = y, x.
func Swap(s *driver.Stream, x, y view.Vector) error {
	p := xy(x, y)
	if err := p.checkSameOrApart(s); err != nil || p.same() {
		return err
	}
	return swap.run(s, p.x, p.y, kit.Args())
}

// Rot enqueues x, y = cos·x + sin·y, conj(cos)·y - conj(sin)·x.
func Rot(s *driver.Stream, x, y view.Vector, cos, sin complex128) error {
	p := xy(x, y)
	if err := p.checkApart(s); err != nil {
		return err
	}
	u, t := rot, x.Data.Type.Real()
	if imag(cos) != 0 || imag(sin) != 0 {
		u, t = rotComplex, x.Data.Type
	}
	args := kit.Args()
	kernel.PassScalar(args, t, cos)
	kernel.PassScalar(args, t, sin)
	return u.run(s, p.x, p.y, args)
}

// Rotm enqueues the modified rotation that h describes.
func Rotm(s *driver.Stream, x, y view.Vector, h view.Array) error {
	p := xy(x, y)
	if err := p.checkApart(s); err != nil {
		return err
	}
	if err := checkModified(s, h); err != nil {
		return err
	}
	if err := p.avoid("p", h); err != nil {
		return err
	}
	args := kit.Args()
	h.Pass(args)
	return rotm.run(s, p.x, p.y, args)
}

func scalars(x view.Vector, alpha complex128) *launch.Args {
	args := kit.Args()
	kernel.PassScalar(args, x.Data.Type, alpha)
	return args
}

// access is what an update does with one of its vectors.
type access uint8

const (
	reads access = 1 << iota
	writes
)

// update is a kind of update. [formula] has its arithmetic.
type update struct {
	name string
	uses [2]access // of x and y
}

var (
	axpy       = &update{"axpy", [2]access{reads, reads | writes}}
	scal       = &update{"scal", [2]access{reads | writes}}
	scalReal   = &update{"scalreal", [2]access{reads | writes}}
	zero       = &update{"zero", [2]access{writes}}
	assign     = &update{"copy", [2]access{reads, writes}}
	swap       = &update{"swap", [2]access{reads | writes, reads | writes}}
	rot        = &update{"rot", [2]access{reads | writes, reads | writes}}
	rotComplex = &update{"rotcomplex", [2]access{reads | writes, reads | writes}}
	rotm       = &update{"rotm", [2]access{reads | writes, reads | writes}}
)

func (u *update) shape() shape {
	if u.uses[1]&reads != 0 {
		return shape{256, inFlight / 2}
	}
	return shape{256, inFlight}
}

// run enqueues the update of checked vectors; one that has no y takes x twice. The
// list holds the formula's arguments.
func (u *update) run(s *driver.Stream, x, y view.Vector, args *launch.Args) error {
	if x.Len == 0 {
		return nil
	}
	return updater{u, tiling{u.shape(), x.Data.Type}}.run(s, x, y, args)
}

// updater is the kernel of an update.
type updater struct {
	*update
	tiling
}

var updaters kernel.Cache[updater]

func (u updater) run(s *driver.Stream, x, y view.Vector, args *launch.Args) error {
	if x.Inc < 0 && y.Inc < 0 { // the same pairs, and perhaps contiguous
		x.Inc, y.Inc = -x.Inc, -y.Inc
	}
	u.pass(args, x, y)
	if kernel.PassVector(args, x); u.uses[1] != 0 {
		kernel.PassVector(args, y)
	}
	return kit.Run(s, updaters.Get(u, updater.define), kit.Grid(s, u.tiles(x.Len)), args)
}

func (u updater) define() *ptx.Kernel {
	return define(u.name, u.elem, u, buildUpdate[float32], buildUpdate[float64])
}

// define returns the kernel that the body for a type's precision builds from key.
func define[K any](name string, t view.Type, key K, single, double func(*ptx.Builder, K)) *ptx.Kernel {
	build := single
	if t.Real() == view.Float64 {
		build = double
	}
	return ptx.Define("blas."+name+"."+string(t), func(k *ptx.Builder) { build(k, key) })
}
