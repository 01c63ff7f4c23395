package host

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
)

const (
	runtimeVariable  = "OXICUDA_LIBHIP"
	compilerVariable = "OXICUDA_LIBHIPRTC"
)

// search lists where ROCm's libraries may be, each time in order.
type search struct {
	goos   string
	getenv func(string) string
}

func (s search) runtimes() []string {
	if path := s.getenv(runtimeVariable); path != "" {
		return []string{path}
	}
	if s.goos == "windows" {
		return []string{"amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"} // the display driver installs them
	}
	names := []string{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"}
	if root := cmp.Or(s.getenv("ROCM_PATH"), s.getenv("HIP_PATH")); root != "" {
		return append(within(filepath.Join(root, "lib"), names...), names...)
	}
	return append(names, "/opt/rocm/lib/libamdhip64.so")
}

// compilers ends with the runtime itself, which held hiprtc until ROCm 7.
func (s search) compilers(runtime string, v hip.Version) []string {
	if path := s.getenv(compilerVariable); path != "" {
		return []string{path}
	}
	if s.goos != "windows" {
		return append(beside(runtime, fmt.Sprintf("libhiprtc.so.%d", v.Major())), runtime)
	}
	// The compiler comes with the HIP SDK, whose minor version need not be the driver's.
	places := beside(runtime, fmt.Sprintf("hiprtc%02d%02d.dll", v.Major(), v.Minor()))
	if root := cmp.Or(s.getenv("HIP_PATH"), s.getenv("ROCM_PATH")); root != "" {
		bin, name := filepath.Join(root, "bin"), regexp.MustCompile(`^hiprtc\d{4}\.dll$`)
		files, _ := os.ReadDir(bin) // there are other places to try
		for _, f := range slices.Backward(files) {
			if name.MatchString(f.Name()) {
				places = append(places, filepath.Join(bin, f.Name()))
			}
		}
	}
	return append(places, runtime)
}

// comgrs lists where the compiler's LLVM may be. It ends with the compiler itself,
// through which Linux finds what that links.
func (s search) comgrs(compiler string, v hip.Version) []string {
	interfaces := []int{3, 2}
	if v.Major() < 6 || v.Major() == 6 && v.Minor() < 4 {
		slices.Reverse(interfaces)
	}
	format, names := "libamd_comgr.so.%d", []string(nil)
	if s.goos == "windows" {
		format = "amd_comgr_%d.dll"
		if release, ok := strings.CutPrefix(filepath.Base(compiler), "hiprtc"); ok {
			names = append(names, "amd_comgr"+release)
		}
	}
	for _, n := range interfaces {
		names = append(names, fmt.Sprintf(format, n))
	}
	if s.goos == "windows" {
		names = append(names, "amd_comgr.dll")
	}
	return append(beside(compiler, names...), compiler)
}

// beside puts names in a library's folder, or leaves them for the system to find as it did that.
func beside(library string, names ...string) []string {
	dir, _ := filepath.Split(library)
	return within(dir, names...)
}

func within(dir string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}
