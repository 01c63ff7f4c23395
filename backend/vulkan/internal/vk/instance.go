package vk

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	c "github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Loader is a loaded Vulkan library.
type Loader struct {
	getProcAddr                                           c.Func
	createInstance, enumerateVersion, enumerateExtensions c.Func
}

// Open loads the library from a name or a path. It fails if that is older than Vulkan 1.2.
func Open(name string) (*Loader, error) {
	lib, err := c.Open(name)
	if err != nil {
		return nil, err
	}
	l := &Loader{getProcAddr: lib.Func("vkGetInstanceProcAddr")}
	if l.getProcAddr == 0 {
		return nil, errors.New("it has no vkGetInstanceProcAddr, so it is not Vulkan's loader")
	}
	var version Version
	err = symbols{
		"vkCreateInstance":                       &l.createInstance,
		"vkEnumerateInstanceVersion":             &l.enumerateVersion,
		"vkEnumerateInstanceExtensionProperties": &l.enumerateExtensions,
	}.bind(l.getProcAddr, 0)
	if err != nil || result(l.enumerateVersion, c.Ptr(&version)) != Success || version < Version12 {
		return nil, fmt.Errorf("it is older than Vulkan %v", Version12)
	}
	return l, nil
}

// Instance is a VkInstance. It lasts as long as the process, as its library does.
type Instance struct {
	handle    uintptr
	complaint atomic.Pointer[string]

	enumerateDevices, enumerateExtensions, createDevice, getDeviceProcAddr c.Func
	getProperties, getFeatures, getMemory, getQueueFamilies, getMatrices   c.Func
}

// NewInstance makes an instance. With validate it turns on the validation layer,
// which then checks synchronization too and reports through [Instance.Complaint].
func (l *Loader) NewInstance(validate bool) (*Instance, Result) {
	in := new(Instance)
	info := &instanceCreateInfo{
		header: tag(structureTypeInstanceCreateInfo),
		pApplicationInfo: &applicationInfo{
			header: tag(structureTypeApplicationInfo), pEngineName: cString("OxiCUDA"), apiVersion: uint32(Version13),
		},
	}
	var extensions []string
	// Without this the loader hides drivers that translate to another API, such as MoltenVK.
	const portability = "VK_KHR_portability_enumeration"
	if offered, _ := extensionNames(l.enumerateExtensions, null); offered[portability] {
		extensions, info.flags = append(extensions, portability), instanceCreateEnumeratePortabilityKHR
	}
	if validate {
		extensions = append(extensions, "VK_EXT_debug_utils", "VK_EXT_validation_features")
		info.enabledLayerCount, info.ppEnabledLayerNames = cStrings([]string{"VK_LAYER_KHRONOS_validation"})
		checks := &validationFeaturesEXT{
			enabledValidationFeatureCount: 1,
			pEnabledValidationFeatures:    new(uint32(validationFeatureEnableSynchronizationValidationEXT)),
		}
		info.extend(&checks.header, structureTypeValidationFeaturesEXT)
	}
	info.enabledExtensionCount, info.ppEnabledExtensionNames = cStrings(extensions)
	if r := result(l.createInstance, c.Ptr(info), null, c.Ptr(&in.handle)); r != Success {
		return nil, r
	}

	var createMessenger c.Func
	_ = symbols{ // these belong to extensions, and are called only where those are present
		"vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR": &in.getMatrices,
		"vkCreateDebugUtilsMessengerEXT":                    &createMessenger,
	}.bind(l.getProcAddr, in.handle)
	if in.symbols().bind(l.getProcAddr, in.handle) != nil {
		return nil, ErrorIncompatibleDriver
	}
	if validate {
		return in, in.listen(createMessenger)
	}
	return in, Success
}

func (in *Instance) symbols() symbols {
	return symbols{
		"vkEnumeratePhysicalDevices":               &in.enumerateDevices,
		"vkEnumerateDeviceExtensionProperties":     &in.enumerateExtensions,
		"vkCreateDevice":                           &in.createDevice,
		"vkGetDeviceProcAddr":                      &in.getDeviceProcAddr,
		"vkGetPhysicalDeviceProperties2":           &in.getProperties,
		"vkGetPhysicalDeviceFeatures2":             &in.getFeatures,
		"vkGetPhysicalDeviceMemoryProperties":      &in.getMemory,
		"vkGetPhysicalDeviceQueueFamilyProperties": &in.getQueueFamilies,
	}
}

// extensionNames lists extensions with a call that takes the given arguments first.
func extensionNames(f c.Func, first ...c.Arg) (map[string]bool, Result) {
	list, r := enumerate(extensionProperties{}, func(count, items c.Arg) Result {
		return result(f, append(first, count, items)...)
	})
	names := make(map[string]bool)
	for _, e := range list {
		names[String(e.extensionName[:])] = true
	}
	return names, r
}

// listeners keeps alive the instances whose addresses the layer holds.
var listeners sync.Map

// onMessage is the one C function behind every messenger.
var onMessage = sync.OnceValue(func() c.Func {
	return c.NewWideCallback(func(p *c.Params) {
		_, _, data, user := p.Word(), p.Word(), p.Word(), p.Word() // after the severity and the type
		text := c.At[debugUtilsMessengerCallbackDataEXT](data).pMessage
		n := 0
		for *(*byte)(unsafe.Add(unsafe.Pointer(text), n)) != 0 {
			n++
		}
		if in, ok := listeners.Load(user); ok {
			in.(*Instance).complaint.CompareAndSwap(nil, new(string(unsafe.Slice(text, n))))
		}
	})
})

// listen subscribes to the layer's warnings and errors. It leaves out general
// messages, which are the loader's remarks on whatever else is installed.
func (in *Instance) listen(createMessenger c.Func) Result {
	listeners.Store(uintptr(unsafe.Pointer(in)), in)
	_, r := create[uint64](createMessenger, in.handle, &debugUtilsMessengerCreateInfoEXT{
		header:          tag(structureTypeDebugUtilsMessengerCreateInfoEXT),
		messageSeverity: debugUtilsMessageSeverityWarningEXT | debugUtilsMessageSeverityErrorEXT,
		messageType:     debugUtilsMessageTypeValidationEXT | debugUtilsMessageTypePerformanceEXT,
		pfnUserCallback: uintptr(onMessage()),
		pUserData:       unsafe.Pointer(in),
	})
	return r
}

// Complaint returns the first message from the validation layer, if there has been one.
func (in *Instance) Complaint() (string, bool) {
	if text := in.complaint.Load(); text != nil {
		return *text, true
	}
	return "", false
}

// PhysicalDevices is vkEnumeratePhysicalDevices.
func (in *Instance) PhysicalDevices() ([]PhysicalDevice, Result) {
	return enumerate(PhysicalDevice(0), func(count, items c.Arg) Result {
		return result(in.enumerateDevices, c.Int(in.handle), count, items)
	})
}
