package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/oxicuda-go/oxicuda/internal/testenv"
)

const prefix = "github.com/oxicuda-go/oxicuda/"

// layers orders the modules. Each imports only those before it.
var layers = []string{
	"internal", "ptx", "backend", "driver", "memory", "launch", "autotune",
	"primitives", "rand", "blas", "fft", "sparse", "dnn", "solver", "oxicuda", "bench", "scripts",
}

// insiders may import the root internal module. All others make do with what
// users have, so whatever our fastest kernel can do, a user's can too.
var insiders = []string{"internal", "ptx", "backend", "driver", "memory", "launch", "bench"}

// load loads packages from the root of the workspace.
func load(t *testing.T, config packages.Config, patterns ...string) []*packages.Package {
	t.Helper()
	testenv.Tool(t, "go")
	config.Dir = testenv.Root(t)
	config.Mode |= packages.NeedName
	loaded, err := packages.Load(&config, patterns...)
	require.NoError(t, err)
	require.NotEmpty(t, loaded)
	require.Zero(t, packages.PrintErrors(loaded))
	return loaded
}

// moduleOf returns the folder of the module that holds one of our packages.
func moduleOf(path string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, prefix), "/")
	return strings.TrimSuffix(name, "_test")
}

// breach says which rule an import breaks, or "" if none.
func breach(from, to string, inTest bool) string {
	if !strings.HasPrefix(to, prefix) {
		return ""
	}
	user, used := moduleOf(from), moduleOf(to)
	switch {
	case !slices.Contains(layers, user):
		return "its module has no place among the layers"
	case user == used:
		return ""
	case used == "bench" || used == "scripts":
		return "that module is never released"
	case slices.Index(layers, used) > slices.Index(layers, user):
		return "a module imports only those before it"
	case inTest && slices.Contains([]string{"testenv", "browsertest", "rt/fake"}, strings.TrimPrefix(to, prefix+"internal/")):
		return ""
	case used == "internal" && !slices.Contains(insiders, user):
		return "libraries use only the public API"
	}
	return ""
}

func TestBreach(t *testing.T) {
	for _, c := range []struct {
		from, to       string
		inTest, broken bool
	}{
		{"blas", "launch/gputest", false, false},
		{"blas_test", "blas/internal/gemm", true, false},
		{"blas", "internal/testenv", true, false},
		{"blas", "internal/testenv", false, true},
		{"blas/internal/gemm", "internal/ir", true, true},
		{"driver", "internal/hal", false, false},
		{"driver_test", "memory", true, true},
		{"backend/vulkan", "internal/hal", false, false},
		{"backend/vulkan", "driver", false, true},
		{"scripts", "bench", false, true},
		{"newcomer", "ptx", false, true},
	} {
		assert.Equal(t, c.broken, breach(prefix+c.from, prefix+c.to, c.inTest) != "", "%+v", c)
	}
}

func TestImportOrder(t *testing.T) {
	config := packages.Config{Mode: packages.NeedImports | packages.NeedForTest, Tests: true, BuildFlags: []string{"-tags=full"}}
	for _, p := range load(t, config, "work") {
		if strings.HasSuffix(p.PkgPath, ".test") {
			continue // the generated main
		}
		for imported := range p.Imports {
			if rule := breach(p.PkgPath, imported, p.ForTest != ""); rule != "" {
				t.Errorf("%s imports %s: %s", p.ID, imported, rule)
			}
		}
	}
}

// linked lists the packages that a build with these tags links.
func linked(t *testing.T, tags string, patterns ...string) (paths []string) {
	t.Helper()
	config := packages.Config{Mode: packages.NeedImports | packages.NeedDeps, BuildFlags: []string{"-tags=" + tags}}
	for p := range packages.Postorder(load(t, config, patterns...)) {
		paths = append(paths, p.PkgPath)
	}
	return paths
}

func TestTagsChooseTheBackEnds(t *testing.T) {
	all := []string{"levelzero", "metal", "rocm", "vulkan", "webgpu"}
	for tags, want := range map[string][]string{
		"": {}, "blas": {}, "level_zero": {"levelzero"}, "metal": {"metal"}, "rocm": {"rocm"}, "vulkan": {"vulkan"},
		"webgpu": {"webgpu"}, "wasm_backend": {"webgpu"}, "backend": all, "full": all,
	} {
		paths := linked(t, tags, "./oxicuda")
		got := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !slices.Contains(paths, prefix+"backend/"+name) })
		assert.Equal(t, want, got, tags)
	}
}

// A package may link the libraries that it calls, which are listed here, and no others.
func TestWhatLinksEachLibrary(t *testing.T) {
	libraries := []string{
		"primitives", "rand", "blas", "fft", "sparse", "dnn", "solver", "backend/vulkan",
		"oxicuda/tensor", "oxicuda/onnx", "oxicuda/transformer", "oxicuda/collective",
		"gonum.org/v1/gonum/blas", "google.golang.org/protobuf/encoding/protowire", "testing",
	}
	const neural = "primitives rand blas dnn"
	want := map[string]string{
		"ptx": "", "driver": "", "memory": "", "launch": "", "autotune": "", "backend": "", "oxicuda": "",
		"primitives": "", "blas": "", "fft": "",
		"rand":   "primitives",
		"sparse": "primitives blas",
		"dnn":    "primitives blas",
		"solver": "primitives rand blas sparse",

		"oxicuda/devicepool": "", "oxicuda/collective": "", "oxicuda/profile": "", "oxicuda/transformer/tokenizer": "",
		"oxicuda/tensor":      neural,
		"oxicuda/transformer": neural,
		"oxicuda/onnx":        neural + " google.golang.org/protobuf/encoding/protowire",
		"oxicuda/pipeline":    neural + " oxicuda/tensor",
		"oxicuda/distributed": neural + " oxicuda/tensor oxicuda/collective",
	}
	for _, root := range load(t, packages.Config{Mode: packages.NeedImports | packages.NeedDeps}, "work") {
		name := strings.TrimPrefix(root.PkgPath, prefix)
		if others, listed := want[name]; listed {
			var got []string
			for p := range packages.Postorder([]*packages.Package{root}) {
				if path := strings.TrimPrefix(p.PkgPath, prefix); p != root && slices.Contains(libraries, path) {
					got = append(got, path)
				}
			}
			assert.Subset(t, strings.Fields(others), got, name)
			delete(want, name)
		}
	}
	assert.Empty(t, want, "packages that were not found")
}

func TestWhatLinksPurego(t *testing.T) {
	links := func(tags string, patterns ...string) bool {
		return slices.Contains(linked(t, tags, patterns...), "github.com/ebitengine/purego")
	}
	assert.True(t, links("", "./driver"), "driver")
	assert.False(t, links("", "./ptx/..."), "ptx")
	assert.False(t, links("", "./backend", "./backend/host", "./backend/backendtest"), "the Backend interface")
	assert.False(t, links("full,nodynlib", "./oxicuda/..."), "the umbrella and the command under nodynlib")
}
