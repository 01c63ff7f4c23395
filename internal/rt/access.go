package rt

// The public packages keep their insides private, and reach each other's
// through these functions. Package driver sets them when it is initialised.
// Each returns nil for a nil or zero argument.
var (
	// ContextOf takes a *driver.Context.
	ContextOf func(any) *Context
	// StreamOf takes a *driver.Stream.
	StreamOf func(any) *Stream
	// FunctionOf takes a *driver.Function.
	FunctionOf func(any) *Function
)
