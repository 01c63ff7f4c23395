package native

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// major is the version of wgpu-native whose structs this package lays out. They
// change from one major version to the next.
const major = 27

// library holds the functions, each named as in C but for the prefix wgpu.
type library struct {
	CreateInstance, InstanceEnumerateAdapters                                                                   dynlib.Func
	AdapterGetInfo, AdapterInfoFreeMembers, AdapterGetLimits, AdapterHasFeature, AdapterRequestDevice           dynlib.Func
	DeviceGetQueue, DevicePoll, DeviceRelease                                                                   dynlib.Func
	DeviceCreateBuffer, DeviceCreateShaderModule, DeviceCreateQuerySet, DeviceCreateCommandEncoder              dynlib.Func
	DeviceCreateBindGroupLayout, DeviceCreatePipelineLayout, DeviceCreateComputePipeline, DeviceCreateBindGroup dynlib.Func
	BufferMapAsync, BufferGetConstMappedRange, BufferUnmap, BufferRelease                                       dynlib.Func
	ShaderModuleRelease, BindGroupLayoutRelease, PipelineLayoutRelease, ComputePipelineRelease                  dynlib.Func
	BindGroupRelease, QuerySetRelease, CommandBufferRelease                                                     dynlib.Func
	CommandEncoderBeginComputePass, CommandEncoderCopyBufferToBuffer, CommandEncoderClearBuffer                 dynlib.Func
	CommandEncoderResolveQuerySet, CommandEncoderFinish, CommandEncoderRelease                                  dynlib.Func
	ComputePassEncoderSetPipeline, ComputePassEncoderSetBindGroup, ComputePassEncoderDispatchWorkgroups         dynlib.Func
	ComputePassEncoderEnd, ComputePassEncoderRelease                                                            dynlib.Func
	QueueWriteBuffer, QueueSubmitForIndex, QueueGetTimestampPeriod, QueueRelease                                dynlib.Func
}

func load(place string) (*library, error) {
	lib, err := dynlib.Open(place)
	if err != nil {
		return nil, err
	}
	if err := checkVersion(lib); err != nil {
		return nil, err
	}
	api := new(library)
	for field, value := range reflect.ValueOf(api).Elem().Fields() {
		f := lib.Func("wgpu" + field.Name)
		if f == 0 {
			return nil, fmt.Errorf("it lacks wgpu%s, so it is not wgpu-native %d", field.Name, major)
		}
		value.SetUint(uint64(f))
	}
	return api, nil
}

func checkVersion(lib *dynlib.Library) error {
	getVersion := lib.Func("wgpuGetVersion")
	if getVersion == 0 {
		return errors.New("it is not wgpu-native")
	}
	switch version := uint32(getVersion.Call()); {
	case version>>24 == major:
		return nil
	case version != 0:
		return fmt.Errorf("it is wgpu-native %d.%d, whose ABI is not that of version %d", version>>24, uint8(version>>16), major)
	}
	// Builds from source, conda-forge's among them, state no version. Older ones
	// lack the first of these functions, and newer ones have renamed the second.
	if lib.Func("wgpuQueueGetTimestampPeriod") == 0 || lib.Func("wgpuComputePassEncoderSetPushConstants") == 0 {
		return fmt.Errorf("it states no version, and its functions are not those of wgpu-native %d", major)
	}
	return nil
}
