package hip

// Arguments is a kernel's arguments in one buffer. It begins with the list that
// hipModuleLaunchKernel takes as its parameter "extra".
type Arguments struct {
	bufferKey uintptr
	buffer    *byte
	sizeKey   uintptr
	size      *int
	end       uintptr

	bytes []byte
	used  int
}

// NewArguments returns a buffer with room for that many bytes.
func NewArguments(capacity int) *Arguments {
	a := &Arguments{bufferKey: launchParamBufferPointer, sizeKey: launchParamBufferSize, end: launchParamEnd, bytes: make([]byte, capacity)}
	a.buffer, a.size = &a.bytes[0], &a.used
	return a
}

// Resize sets the size of the arguments, and returns them to be filled in.
func (a *Arguments) Resize(size int) []byte {
	a.used = size
	return a.bytes[:size]
}
