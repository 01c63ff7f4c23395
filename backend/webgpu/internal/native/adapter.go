// Package native is the WebGPU host for wgpu-native.
//
// The library reports most errors through a callback, before the call that
// caused them returns. A device makes such calls one at a time, so each error
// finds its caller. But it ends the process if a submission is invalid, so
// nothing is submitted after an error. It does the same, and that cannot be
// prevented, if the driver first reports a failure during a submission or a wait.
package native

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// libraryVariable names the one library to load, in place of a search.
const libraryVariable = "OXICUDA_LIBWGPU"

// Adapters loads the library and lists its devices, the fastest kind first.
func Adapters() ([]host.Adapter, error) {
	return discover(places(runtime.GOOS, os.Getenv(libraryVariable)))
}

// places lists where the library may be, in order.
func places(goos, override string) []string {
	switch {
	case override != "":
		return []string{override}
	case goos == "windows":
		return []string{"wgpu_native.dll"}
	case goos == "darwin":
		// A bare name would be looked for in the working directory too.
		return []string{"/opt/homebrew/lib/libwgpu_native.dylib", "/usr/local/lib/libwgpu_native.dylib"}
	default:
		return []string{"libwgpu_native.so", "/usr/local/lib/libwgpu_native.so"}
	}
}

var errNoAdapter = errors.New("it found no adapter")

func discover(places []string) ([]host.Adapter, error) {
	if err := dynlib.Unavailable(); err != nil {
		return nil, &hal.UnavailableError{
			Tried: []string{"no library (" + err.Error() + ")"},
			Cure:  "build for 64-bit Linux, Windows or macOS without the tag nodynlib, or for a browser",
		}
	}
	failure := &hal.UnavailableError{Cure: fmt.Sprintf("install wgpu-native %d, or set %s to the path of its library", major, libraryVariable)}
	for _, place := range places {
		adapters, err := adaptersAt(place)
		if err == nil {
			return adapters, nil
		}
		if errors.Is(err, errNoAdapter) {
			failure.Cure = "install a Vulkan, Metal or Direct3D 12 driver for the GPU"
		}
		failure.Tried = append(failure.Tried, fmt.Sprintf("%s (%v)", place, err))
	}
	return nil, failure
}

// adaptersAt makes an instance and adapters that last as long as the process.
func adaptersAt(place string) ([]host.Adapter, error) {
	api, err := load(place)
	if err != nil {
		return nil, err
	}
	extras := &instanceExtras{chain: chain{sType: typeInstanceExtras}, backends: backendsPrimary}
	instance := api.CreateInstance.Call(dynlib.Ptr(&instanceDescriptor{next: &extras.chain}))
	if instance == 0 {
		return nil, errNoAdapter
	}
	count := api.InstanceEnumerateAdapters.Call(dynlib.Int(instance), null, null)
	if count == 0 {
		return nil, errNoAdapter
	}
	// The second call takes no length, so leave room for a GPU plugged in meanwhile.
	handles := make([]handle, count+16)
	count = api.InstanceEnumerateAdapters.Call(dynlib.Int(instance), null, dynlib.Ptr(&handles[0]))

	var found []host.Adapter
	for _, h := range handles[:count] {
		found = append(found, describe(api, h))
	}
	slices.SortStableFunc(found, func(a, b host.Adapter) int { return cmp.Compare(a.(*adapter).kind, b.(*adapter).kind) })
	return found, nil
}

var null = dynlib.Int(0)

type adapter struct {
	api    *library
	handle handle
	kind   uint32
	limits limits // whole, to be asked for again
	info   host.Info
}

func (a *adapter) Info() host.Info { return a.info }

var backendNames = map[uint32]string{backendD3D12: "Direct3D 12", backendMetal: "Metal", backendVulkan: "Vulkan"}

func describe(api *library, h handle) *adapter {
	a := &adapter{api: api, handle: h}
	var info adapterInfo
	api.AdapterGetInfo.Call(dynlib.Int(h), dynlib.Ptr(&info))
	defer dynlib.CallWithStruct(api.AdapterInfoFreeMembers, info)
	api.AdapterGetLimits.Call(dynlib.Int(h), dynlib.Ptr(&a.limits))
	has := func(feature uint32) bool {
		return uint32(api.AdapterHasFeature.Call(dynlib.Int(h), dynlib.Int(feature))) != 0
	}

	l := &a.limits
	a.kind = info.kind
	a.info = host.Info{
		Model:      info.device.String(),
		Driver:     strings.TrimSuffix(fmt.Sprintf("wgpu-native %d on %s, %s", major, backendNames[info.backend], info.description), ", "),
		Software:   info.kind == adapterCPU,
		Naga:       true,
		Timestamps: has(featureTimestampQuery),
		Limits: host.Limits{
			BufferSize:     int64(min(l.bufferSize, 1<<62)),
			BindingSize:    int64(min(l.bindingSize, 1<<62)),
			StorageBuffers: int(l.storageBuffers),
			SharedBytes:    int(l.sharedBytes),
			Threads:        int(l.threads),
			Block:          [3]int{int(l.block[0]), int(l.block[1]), int(l.block[2])},
			Grid:           int(l.groupsInDimension),
		},
	}
	if has(featureSubgroup) {
		a.info.SubgroupSize = subgroupSize(info.vendorID, a.info.Model)
	}
	return a
}

const vendorNVIDIA = 0x10DE

// subgroupSize knows the devices whose subgroups have one size, which the
// library does not report. AMD's and Intel's compilers choose one for each shader.
func subgroupSize(vendor uint32, model string) int {
	if vendor == vendorNVIDIA || strings.HasPrefix(model, "Apple ") {
		return 32
	}
	// Lavapipe's subgroup is one vector of 32-bit lanes.
	if m := regexp.MustCompile(`^llvmpipe .* (\d+) bits\)`).FindStringSubmatch(model); m != nil {
		bits, _ := strconv.Atoi(m[1]) // it is all digits
		return bits / 32
	}
	return 0
}
