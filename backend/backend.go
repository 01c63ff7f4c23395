package backend

import "context"

// Backend is one compute device. It will gain no methods: a later operation comes as
// another interface, which a Backend may also satisfy.
//
// Any goroutine may call any method. Work takes effect in the order of the calls, and
// may go on after they return; only Download, Wait and Close wait for it.
//
// The operands of a call have one [Type], unless it says otherwise. Arithmetic is in
// float32 or better, and repeats bit for bit on one device. An output shares no element
// with an input, except in Unary and Binary. A call that is refused as [ErrInvalid] or
// [ErrClosed] has written nothing.
type Backend interface {
	// Info names and describes the device.
	Info() Info

	// Alloc returns a tensor of zeros, which the caller owns and only this Backend can use.
	// It has up to [MaxRank] dimensions; with none it has one element.
	Alloc(t Type, shape ...int) (Tensor, error)
	// Free frees the whole allocation that t is a view of, after the work already
	// asked for. Later use of any of its views is [ErrClosed]. Freeing it again, or after
	// Close, or freeing the zero Tensor, does nothing.
	Free(t Tensor) error

	// Upload sets all of dst from bytes in the host's order. Once it returns, src may be
	// reused. [From] and [CopyFrom] are its typed forms.
	Upload(dst Tensor, src []byte) error
	// Download waits for earlier work, and copies all of src. [ToHost] and [CopyTo] are
	// its typed forms.
	Download(dst []byte, src Tensor) error
	// Copy copies src into dst, which may have another type: elements round to nearest
	// even. Without an order the two have one shape. With one, dimension i of dst is
	// dimension order[i] of src.
	Copy(dst, src Tensor, order ...int) error
	// Wait waits for earlier work, and reports its failure. If ctx ends first,
	// the error matches ctx.Err() and the work goes on.
	Wait(ctx context.Context) error

	// Gemm sets c = alpha·a·b + beta·c, where a is [m, k], b is [k, n] and c is [m, n].
	// For a batch c is [batch, m, n], and a and b each have that first dimension too, or
	// else are one matrix that serves the whole batch. C may be Float32 when they are not.
	//
	// As in BLAS, c is not read if beta is zero, and a and b are not read if alpha is.
	Gemm(alpha float32, a, b Tensor, beta float32, c Tensor, config GemmConfig) error
	// Conv2D sets y to the cross-correlation of x, [batch, channels, height, width], with w,
	// [filters, channels/groups, rows, columns]. Y has the shape that [Conv2DConfig.Shape] gives.
	Conv2D(y, x, w Tensor, config Conv2DConfig) error
	// Attention sets out = softmax(scale·q·kᵀ + mask)·v. Each operand is [batch, heads,
	// length, size]. K has q's size, and out has v's. K and v may have fewer heads than q;
	// each of theirs then serves a run of q's. A query that sees no key gives zeros.
	// The softmax's weights may be rounded to the operands' type.
	Attention(out, q, k, v Tensor, config AttentionConfig) error
	// Reduce combines x along one axis. Y has x's shape without that dimension, or with
	// a size of 1 there. To reduce neighbouring axes at once, reshape them into one.
	Reduce(op ReduceOp, y, x Tensor, axis int) error
	// Unary sets y = op(x) for each element. The two have one shape, and may be the same.
	Unary(op UnaryOp, y, x Tensor) error
	// Binary sets y = op(a, b) for each element. A and b broadcast to y's shape as in NumPy:
	// each repeats along the dimensions where its size is 1, and the first ones that it lacks.
	// Y may be the same as either.
	Binary(op BinaryOp, y, a, b Tensor) error

	// Close waits for earlier work, and gives up the device and every tensor. Later work
	// is [ErrClosed]. A second Close does nothing.
	Close() error
}

// Info describes a [Backend].
type Info struct {
	_        struct{}
	Name     string // what opens it: "cuda:0", "host"
	Model    string // "NVIDIA H100 80GB HBM3"
	Software bool   // it computes on the CPU
	Types    []Type // what Alloc takes, Float32 among them; another is ErrUnsupported

	// NonFinite says that NaN and the infinities behave as in IEEE 754. Otherwise an
	// element that meets or makes one is unspecified.
	NonFinite bool
}
