package mtl

import "github.com/oxicuda-go/oxicuda/internal/dynlib"

var (
	optionsLanguage      = declare("MTL::CompileOptions", "setLanguageVersion:")
	optionsFastMath      = declare("MTL::CompileOptions", "setFastMathEnabled:")
	optionsMathMode      = declare("MTL::CompileOptions", "setMathMode:")
	optionsMathFunctions = declare("MTL::CompileOptions", "setMathFloatingPointFunctions:")
	deviceNewLibrary     = declare("MTL::Device", "newLibraryWithSource:options:error:")
	libraryNewFunction   = declare("MTL::Library", "newFunctionWithName:")
	descriptorFunction   = declare("MTL::ComputePipelineDescriptor", "setComputeFunction:")
	descriptorThreads    = declare("MTL::ComputePipelineDescriptor", "setMaxTotalThreadsPerThreadgroup:")
	deviceNewPipeline    = declare("MTL::Device", "newComputePipelineStateWithDescriptor:options:reflection:error:")
	pipelineThreads      = declare("MTL::ComputePipelineState", "maxTotalThreadsPerThreadgroup")
	pipelineLanes        = declare("MTL::ComputePipelineState", "threadExecutionWidth")
)

// Function is an MTLFunction.
type Function struct{ Object }

// NewFunction compiles source with fast maths off, and finds a kernel in it.
func (d Device) NewFunction(source, entry string, l Language) (Function, *Failure) {
	options := newInstance("MTLCompileOptions")
	defer options.Release()
	options.send(optionsLanguage, dynlib.Int(l))
	if l >= LanguageVersion3_2 { // these came with it, and deprecate the other
		options.send(optionsMathMode, dynlib.Int(mathModeSafe))
		options.send(optionsMathFunctions, dynlib.Int(mathFloatingPointFunctionsPrecise))
	} else {
		options.send(optionsFastMath, dynlib.Int(0))
	}
	library, failed := d.try(deviceNewLibrary, toString(source).arg(), options.arg())
	if failed != nil {
		return Function{}, failed
	}
	defer library.Release()
	f := Function{library.get(libraryNewFunction, toString(entry).arg())}
	if f.IsNil() {
		return f, &Failure{Text: "the source has no kernel called " + entry}
	}
	return f, nil
}

// Pipeline is an MTLComputePipelineState.
type Pipeline struct {
	Object
	MaxThreads int // in a block
	Lanes      int // in a simdgroup
}

// NewPipeline makes machine code that fits a block of so many threads. Given zero, it
// fits the block that the source declares, or else the registers that the compiler likes set the limit.
func (d Device) NewPipeline(f Function, threads int) (Pipeline, *Failure) {
	descriptor := newInstance("MTLComputePipelineDescriptor")
	defer descriptor.Release()
	descriptor.send(descriptorFunction, f.arg())
	descriptor.send(descriptorThreads, dynlib.Int(threads))
	p, failed := d.try(deviceNewPipeline, descriptor.arg(), dynlib.Int(pipelineOptionNone), dynlib.Pointer(nil))
	return Pipeline{p, int(p.send(pipelineThreads)), int(p.send(pipelineLanes))}, failed
}
