package ze

import (
	"syscall"
	"unsafe"
)

// mendFaultHandler makes the handler of SIGSEGV run on the signal stack. Intel's
// driver installs one that does not, and passes on to Go's the faults that are not
// its own. Go would then end the process at any nil dereference, in place of a panic.
func mendFaultHandler() {
	const onStack = 0x08000000 // SA_ONSTACK
	var action struct{ handler, flags, restorer, mask uint64 }
	const signal, maskSize = uintptr(syscall.SIGSEGV), unsafe.Sizeof(action.mask)
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal, 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0)
	if errno == 0 && action.flags&onStack == 0 {
		action.flags |= onStack
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
	}
}
