package gemm

import (
	"github.com/oxicuda-go/oxicuda/blas/internal/view"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/ptx"
)

// Fusion is what happens to each sum besides alpha and beta, in the order of its
// fields. An operand that has no Type is absent.
type Fusion struct {
	ScaleA, ScaleB Line // for each row, and each column
	Bias           Line // for each column
	Residual       view.Matrix
	Activation     Activation
	User           *Epilogue
	UserArgs       []any
}

// Line is a value for each row or column, or one for all of them.
type Line struct {
	Data view.Array
	Step int // from one item's values to the next's
}

// Epilogue is a user's last step. It has the function for one of the two types.
// That declares its parameters, and returns what finishes each element.
type Epilogue struct {
	Name   string
	Single func(*ptx.Builder) Finish[float32]
	Double func(*ptx.Builder) Finish[float64]
}

// Finish makes an element of C from its value so far.
type Finish[S float32 | float64] func(item, row, col ptx.Int, x ptx.Val[S]) ptx.Val[S]

// fused is what a kernel compiles in of a [Fusion].
type fused struct {
	scaleA, scaleB, bias lineKind
	residual             view.Type
	activation           Activation
	user                 *Epilogue
	flipped              bool
	paired               bool // the residual's rows are C's, and each starts on an even element
}

type lineKind struct {
	typ  view.Type
	each bool // or else it is one value
}

func (l Line) kind() lineKind { return lineKind{l.Data.Type, l.Data.Len() > 1} }

func (p Product) fused() fused {
	f := fused{p.ScaleA.kind(), p.ScaleB.kind(), p.Bias.kind(), p.Residual.Data.Type, p.Activation, p.User, false, false}
	f.flipped = p.flipped && f.reads()
	f.paired = f.residual != "" && !p.flipped && !p.Residual.ColMajor && p.Residual.Stride%2 == 0
	return f
}

// reads reports whether finishing an element depends on its place.
func (f fused) reads() bool { return f.bias.each || f.loads() }

// loads is reads, but for the bias.
func (f fused) loads() bool {
	return f.scaleA.each || f.scaleB.each || f.residual != "" || f.user != nil
}

func (p Product) passFusion(args *launch.Args) {
	for _, l := range [...]Line{p.ScaleA, p.ScaleB, p.Bias} {
		if l.Data.Type != "" {
			l.Data.Pass(args)
			args.AddInts(l.Step)
		}
	}
	if p.Residual.Data.Type != "" {
		p.Residual.Data.Pass(args)
		args.AddInts(p.Residual.Steps())
	}
	args.Add(p.UserArgs...)
}

// fusion is a [Fusion] in a kernel.
type fusion struct {
	fused
	scaleAs, scaleBs, biases line
	residuals                source
	prefetch                 func(i ptx.Int)
	down, across             ptx.Int // the residual's steps
	userSingle               Finish[float32]
	userDouble               Finish[float64]
}

type line func(item, i ptx.Int) value

func (l lineKind) declare(k *ptx.Builder) line {
	if l.typ == "" {
		return nil
	}
	values, step := elements[l.typ].in(k), ptx.Param[ptx.Int](k)
	if !l.each {
		return func(_, _ ptx.Int) value { return values.at(k.Int(0)) }
	}
	return func(item, i ptx.Int) value { return values.at(item.Mul(step).Add(i)) }
}

func (f fused) declare(k *ptx.Builder) fusion {
	x := fusion{fused: f, scaleAs: f.scaleA.declare(k), scaleBs: f.scaleB.declare(k), biases: f.bias.declare(k)}
	if f.residual != "" {
		x.residuals, x.prefetch = elements[f.residual].prefetched(k)
		x.down, x.across = ptx.Param[ptx.Int](k), ptx.Param[ptx.Int](k)
		if f.paired {
			x.across = k.Int(1)
		}
	}
	switch {
	case f.user == nil:
	case f.user.Single != nil:
		x.userSingle = f.user.Single(k)
	default:
		x.userDouble = f.user.Double(k)
	}
	return x
}

// finish returns the element for a sum. Old, if there is one, is beta times what C held.
func (f fusion) finish(item, row, col ptx.Int, alpha, sum value, old []value, coarse bool) value {
	if f.flipped {
		row, col = col, row
	}
	if f.scaleAs != nil {
		alpha = alpha.mul(f.scaleAs(item, row)).mul(f.scaleBs(item, col))
	}
	terms := old
	if f.biases != nil {
		terms = append(terms, f.biases(item, col))
	}
	if f.residuals != nil {
		terms = append(terms, f.residuals.at(row.Mul(f.down).Add(col.Mul(f.across))))
	}
	var x value
	if len(terms) == 0 {
		x = alpha.mul(sum)
	} else {
		x = alpha.mulAdd(sum, terms[0])
		for _, term := range terms[1:] {
			x = x.add(term)
		}
	}
	switch x = f.activation.apply(x, coarse); {
	case f.userSingle != nil:
		x.single = f.userSingle(item, row, col, x.single)
	case f.userDouble != nil:
		x.double = f.userDouble(item, row, col, x.double)
	}
	return x
}
