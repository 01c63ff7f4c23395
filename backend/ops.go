package backend

import "fmt"

// UnaryOp is a function of one element. Of a NaN, each is NaN.
type UnaryOp int

// The functions that [Backend.Unary] applies.
const (
	ReLU    UnaryOp = iota + 1 // max(x, 0)
	Sigmoid                    // 1/(1 + e⁻ˣ)
	Tanh
	Exp
	Log
	Sqrt
	Abs
	Neg
)

// BinaryOp is a function of two elements. If either is NaN, so is each.
type BinaryOp int

// The functions that [Backend.Binary] applies.
const (
	Add BinaryOp = iota + 1
	Sub
	Mul
	Div
	Maximum
	Minimum
)

// ReduceOp combines many elements. If any is NaN, so is the result.
type ReduceOp int

// The reductions of [Backend.Reduce]. The Sum of no elements is zero; the others refuse an empty axis.
const (
	Sum ReduceOp = iota + 1
	Mean
	Max
	Min
)

// String returns the function's name in lower case.
func (op UnaryOp) String() string {
	return nameOf("UnaryOp", int(op), "relu", "sigmoid", "tanh", "exp", "log", "sqrt", "abs", "neg")
}

// String returns the function's name in lower case.
func (op BinaryOp) String() string {
	return nameOf("BinaryOp", int(op), "add", "sub", "mul", "div", "maximum", "minimum")
}

// String returns the reduction's name in lower case.
func (op ReduceOp) String() string { return nameOf("ReduceOp", int(op), "sum", "mean", "max", "min") }

// nameOf names a constant of a kind that is numbered from 1.
func nameOf(kind string, value int, names ...string) string {
	if value < 1 || value > len(names) {
		return fmt.Sprintf("%s(%d)", kind, value)
	}
	return names[value-1]
}
