package hip

// Result is a hipError_t.
type Result int32

// The results that the back end tells apart.
const (
	Success                          Result = 0
	ErrorInvalidValue                Result = 1
	ErrorOutOfMemory                 Result = 2
	ErrorNotInitialized              Result = 3
	ErrorInvalidConfiguration        Result = 9
	ErrorInsufficientDriver          Result = 35
	ErrorNoDevice                    Result = 100
	ErrorInvalidDevice               Result = 101
	ErrorInvalidImage                Result = 200
	ErrorNoBinaryForGpu              Result = 209
	ErrorECCNotCorrectable           Result = 214
	ErrorInvalidKernelFile           Result = 218
	ErrorSharedObjectInitFailed      Result = 303
	ErrorNotFound                    Result = 500
	ErrorNotReady                    Result = 600
	ErrorIllegalAddress              Result = 700
	ErrorLaunchOutOfResources        Result = 701
	ErrorLaunchTimeOut               Result = 702
	ErrorPeerAccessAlreadyEnabled    Result = 704
	ErrorPeerAccessNotEnabled        Result = 705
	ErrorAssert                      Result = 710
	ErrorHostMemoryAlreadyRegistered Result = 712
	ErrorLaunchFailure               Result = 719
	ErrorNotSupported                Result = 801
)

// Flags.
const (
	StreamNonBlocking    = 1
	EventDefault         = 0
	EventDisableTiming   = 2
	HostMallocPortable   = 1
	HostMallocMapped     = 2
	HostRegisterPortable = 1
	HostRegisterMapped   = 2

	// MemcpyDefault has the runtime tell from the addresses where the memory is.
	MemcpyDefault = 4
)

// The keys of a launch's list of extras.
const (
	launchParamBufferPointer = 1
	launchParamBufferSize    = 2
	launchParamEnd           = 3
)
