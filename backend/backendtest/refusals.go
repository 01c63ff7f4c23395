package backendtest

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend"
)

// refused checks that an error is of one of some kinds, and names the method that
// the description starts with.
func (r *rig) refused(description string, err error, kinds ...error) {
	r.t.Helper()
	method, _, _ := strings.Cut(description, " ")
	if !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) || !strings.Contains(err.Error(), method) {
		r.t.Errorf("%s: the error is %v; it must match %q, and name the method", description, err, kinds)
	}
}

// testRefusals has only operands that must not change, so it also shows that nothing is written.
func testRefusals(r *rig) {
	type (
		conv      = backend.Conv2DConfig
		attention = backend.AttentionConfig
	)
	var (
		none  backend.Tensor
		plain backend.GemmConfig
		nan   = float32(math.NaN())
	)
	t := func(shape ...int) backend.Tensor { return r.input(shape...).Tensor }
	alloc := func(typ backend.Type, shape ...int) error {
		_, err := r.Alloc(typ, shape...)
		return err
	}
	r.refused("Alloc of no type", alloc(0, 1), backend.ErrUnsupported)
	r.refused("Alloc beyond counting", alloc(backend.Float32, math.MaxInt, math.MaxInt), backend.ErrLimit)
	r.refused("Alloc beyond any memory", alloc(backend.Float32, math.MaxInt/16), backend.ErrLimit, backend.ErrOutOfMemory)

	x, y, long := t(2, 2), t(2, 2), t(3, 2)
	image, result, filter := t(1, 2, 2, 2), t(1, 2, 2, 2), t(2, 2, 1, 1)
	invalid := map[string]error{
		"Alloc of a negative size":     alloc(backend.Float32, 2, -1),
		"Alloc of too many dimensions": alloc(backend.Float32, 1, 1, 1, 1, 1, 1, 1),
		"Upload of too little":         r.Upload(y, make([]byte, 15)),
		"Upload to nothing":            r.Upload(none, nil),
		"Download of too much":         r.Download(make([]byte, 20), x),

		"Copy to another shape":      r.Copy(y, x.Reshape(4)),
		"Copy with a repeated order": r.Copy(y, x, 0, 0),
		"Copy with a short order":    r.Copy(y, x, 0),
		"Copy with a negative order": r.Copy(y, x, -1, 0),
		"Copy onto itself":           r.Copy(x, x, 1, 0),

		"Gemm of unequal inner sizes": r.Gemm(1, x, long, 0, y, plain),
		"Gemm of vectors":             r.Gemm(1, t(2), t(2), 0, t(), plain),
		"Gemm of unequal batches":     r.Gemm(1, t(3, 2, 2), x, 0, t(2, 2, 2), plain),
		"Gemm of a batch into one":    r.Gemm(1, t(1, 2, 2), x, 0, y, plain),
		"Gemm into a factor":          r.Gemm(1, x, y, 0, y, plain),
		"Gemm by NaN":                 r.Gemm(nan, x, x, 0, y, plain),
		"Gemm into nothing":           r.Gemm(1, x, x, 0, none, plain),

		"Conv2D of a matrix":          r.Conv2D(result, x, filter, conv{}),
		"Conv2D into the wrong shape": r.Conv2D(result, image, filter, conv{Padding: [2]int{1, 0}}),
		"Conv2D with too many groups": r.Conv2D(result, image, filter, conv{Groups: 2}),
		"Conv2D backwards":            r.Conv2D(result, image, filter, conv{Stride: [2]int{-1, 1}}),
		"Conv2D with endless padding": r.Conv2D(result, image, filter, conv{Padding: [2]int{math.MaxInt, 0}}),
		"Conv2D with a large filter":  r.Conv2D(t(1, 2, 0, 2), image, t(2, 2, 3, 1), conv{}),
		"Conv2D with a long bias":     r.Conv2D(result, image, filter, conv{Bias: t(3)}),
		"Conv2D in place":             r.Conv2D(image, image, filter, conv{}),

		"Attention of matrices":         r.Attention(y, x, x, x, attention{}),
		"Attention of unequal sizes":    r.Attention(result, image, t(1, 2, 2, 3), image, attention{}),
		"Attention with fewer values":   r.Attention(result, image, image, t(1, 2, 1, 2), attention{}),
		"Attention with more key heads": r.Attention(result, image, t(1, 4, 2, 2), t(1, 4, 2, 2), attention{}),
		"Attention with no key heads":   r.Attention(result, image, t(1, 0, 2, 2), t(1, 0, 2, 2), attention{}),
		"Attention with a long mask":    r.Attention(result, image, image, image, attention{Mask: long}),
		"Attention scaled by NaN":       r.Attention(result, image, image, image, attention{Scale: nan}),
		"Attention in place":            r.Attention(image, image, image, image, attention{}),

		"Reduce by no operation":      r.Reduce(0, t(2), x, 0),
		"Reduce along no axis":        r.Reduce(backend.Sum, t(2), x, 2),
		"Reduce along axis -1":        r.Reduce(backend.Sum, t(2), x, -1),
		"Reduce into the wrong shape": r.Reduce(backend.Sum, t(1, 2), x, 1),
		"Reduce to the Max of none":   r.Reduce(backend.Max, t(2), t(2, 0), 1),
		"Reduce into its input":       r.Reduce(backend.Sum, x.Slice(0, 1), x, 0),

		"Unary by no operation":  r.Unary(99, y, x),
		"Unary to another shape": r.Unary(backend.Neg, y, long),
		"Unary of a bad view":    r.Unary(backend.Neg, long, x.Reshape(3, 2)),
		"Unary of nothing":       r.Unary(backend.Neg, y, none),
		"Unary with a shift":     r.Unary(backend.Neg, long.Slice(0, 2), long.Slice(1, 3)),

		"Binary by no operation":     r.Binary(-1, y, x, x),
		"Binary of unequal sizes":    r.Binary(backend.Add, y, x, long),
		"Binary into fewer sizes":    r.Binary(backend.Add, t(2), x, x),
		"Binary onto a repeated row": r.Binary(backend.Add, y, x, y.Slice(0, 1)),
	}
	if slices.Contains(r.Info().Types, backend.Float16) {
		half := r.as(backend.Float16).input(2, 2).Tensor
		invalid["Binary of two types"] = r.Binary(backend.Add, y, x, half)
		invalid["Gemm of two types"] = r.Gemm(1, x, half, 0, y, plain)
		invalid["Gemm into a narrower type"] = r.Gemm(1, x, x, 0, half, plain)
	}
	for description, err := range invalid {
		r.refused(description, err, backend.ErrInvalid)
	}
}

// everyUse calls each method that takes a tensor, with arguments that are sound but for
// the suspect. All have one element.
func everyUse(b backend.Backend, y, x, suspect backend.Tensor) map[string]error {
	matrix := func(t backend.Tensor) backend.Tensor { return t.Reshape(1, 1) }
	image := func(t backend.Tensor) backend.Tensor { return t.Reshape(1, 1, 1, 1) }
	return map[string]error{
		"Upload":            b.Upload(suspect, make([]byte, 4)),
		"Upload of nothing": b.Upload(suspect.Slice(0, 0), nil),
		"Download":          b.Download(make([]byte, 4), suspect),
		"Copy":              b.Copy(y, suspect),
		"Gemm":              b.Gemm(1, matrix(x), matrix(suspect), 0, matrix(y), backend.GemmConfig{}),
		"Conv2D":            b.Conv2D(image(y), image(x), image(x), backend.Conv2DConfig{Bias: suspect}),
		"Attention":         b.Attention(image(y), image(x), image(x), image(x), backend.AttentionConfig{Mask: suspect}),
		"Reduce":            b.Reduce(backend.Sum, y, suspect, 0),
		"Unary":             b.Unary(backend.Neg, suspect, x),
		"Binary":            b.Binary(backend.Add, y, x, suspect),
	}
}

// testLifetimes closes the other Backend.
func testLifetimes(r *rig, other backend.Backend) {
	one := func(b backend.Backend) backend.Tensor {
		t, err := backend.From(b, []float32{3})
		r.ok(err)
		return t
	}
	allRefused := func(when string, uses map[string]error, kind error) {
		for description, err := range uses {
			r.refused(description+" "+when, err, kind)
		}
	}
	y, x := r.input(1).Tensor, r.input(1).Tensor

	foreign := one(other)
	allRefused("with another Backend's tensor", everyUse(r, y, x, foreign), backend.ErrInvalid)
	allRefused("with another implementation's tensor", everyUse(r, y, x, backend.NewTensor(new(int), backend.Float32, 1)), backend.ErrInvalid)
	r.refused("Free of another Backend's tensor", r.Free(foreign), backend.ErrInvalid)

	// Freeing a view frees all, but only after the work that reads it.
	freed, negated := one(r), r.output(1)
	r.ok(r.Unary(backend.Neg, negated.Tensor, freed))
	r.ok(r.Free(freed.Slice(0, 0)))
	r.input(1) // which may get its memory
	r.check(negated, func([]int) (float64, float64) { return -3, 0 })
	allRefused("after Free", everyUse(r, y, x, freed), backend.ErrClosed)
	r.ok(errors.Join(r.Free(freed), r.Free(backend.Tensor{})))

	y, x = one(other), one(other)
	r.ok(other.Close())
	uses := everyUse(other, y, x, foreign)
	_, uses["Alloc"] = other.Alloc(backend.Float32, 1)
	uses["Wait"] = other.Wait(r.t.Context())
	allRefused("after Close", uses, backend.ErrClosed)
	r.ok(errors.Join(other.Free(foreign), other.Close(), r.Wait(r.t.Context())))
}
