package testenv

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oxicuda-go/oxicuda/internal/dynlib"
)

// Vulkan points this process and its children at the installed loader and
// lavapipe, and turns the validation layer on. Call it before the first use of
// Vulkan, which reads its settings once; they are therefore never undone.
//
// If OXICUDA_DEVICE names a Vulkan device, that is the one to test, and the
// environment is left alone.
func Vulkan(t testing.TB) {
	t.Helper()
	if _, set := os.LookupEnv("OXICUDA_PIPELINE_DIR"); !set {
		setenv(t, "OXICUDA_PIPELINE_DIR", "off") // tests leave the user's cache alone
	}
	if chosen("vulkan") {
		return
	}
	useLavapipe(t)
	setenv(t, "VK_LAYER_PATH", filepath.Dir(file(t, "vulkan", "share/vulkan/explicit_layer.d/*validation.json")))
	if _, set := os.LookupEnv("OXICUDA_VULKAN_VALIDATE"); !set {
		setenv(t, "OXICUDA_VULKAN_VALIDATE", "1")
	}
}

// WebGPU is like [Vulkan], for wgpu-native on lavapipe. It leaves the environment
// alone if OXICUDA_DEVICE names WebGPU, and leaves a named Vulkan driver in place.
func WebGPU(t testing.TB) {
	t.Helper()
	if chosen("webgpu") {
		return
	}
	setenv(t, "OXICUDA_LIBWGPU", file(t, "wgpu", "lib/libwgpu_native.*"))
	if !chosen("vulkan") {
		useLavapipe(t)
	}
}

func useLavapipe(t testing.TB) {
	t.Helper()
	if err := dynlib.Unavailable(); err != nil {
		t.Skip(err)
	}
	loader := file(t, "vulkan", "lib/libvulkan.so.1")
	setenv(t, "VK_DRIVER_FILES", file(t, "vulkan", "share/vulkan/icd.d/lvp_icd*.json"))
	setenv(t, "OXICUDA_LIBVULKAN", loader)
	// wgpu-native asks for the loader by name, which finds one already loaded.
	if _, err := dynlib.Open(loader); err != nil {
		t.Fatalf("loading %s: %v", loader, err)
	}
}

func chosen(backend string) bool {
	name, _, _ := strings.Cut(os.Getenv("OXICUDA_DEVICE"), ":")
	return name == backend
}

// file returns the path of a file in one tool's folder.
func file(t testing.TB, tool, pattern string) string {
	t.Helper()
	path, ok := installed(t, tool, pattern)
	if !ok {
		missing(t, filepath.Join(".tools", tool, pattern))
	}
	return path
}

func setenv(t testing.TB, name, value string) {
	t.Helper()
	if err := os.Setenv(name, value); err != nil { //nolint:usetesting // it must outlast the test
		t.Fatal(err)
	}
}
