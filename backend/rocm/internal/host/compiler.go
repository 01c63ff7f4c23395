package host

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/internal/diskcache"
	"github.com/oxicuda-go/oxicuda/backend/internal/hiprtc"
	"github.com/oxicuda-go/oxicuda/backend/rocm/internal/hip"
	"github.com/oxicuda-go/oxicuda/internal/dynlib"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	cachePrefix = "rocm-"
	cacheBytes  = 256 << 20
)

// compiler is hiprtc, with a file on disk for each code object that it has made.
type compiler struct {
	*hiprtc.Compiler
	identity string // all that decides its output, beside the source and the target
	trim     sync.Once
}

func loadCompiler(s search, runtime string, v hip.Version) (*compiler, error) {
	failure := &hal.UnavailableError{
		Cure: "install hiprtc and comgr, which come with ROCm and with the HIP SDK for Windows, or set " + compilerVariable + " to the path of hiprtc",
	}
	first := func(places []string, function string) (*dynlib.Library, string) {
		for _, place := range places {
			lib, err := dynlib.Open(place)
			if err == nil {
				if err = hiprtc.Bind(lib, map[string]*dynlib.Func{function: new(dynlib.Func)}); err == nil {
					return lib, place
				}
			}
			failure.Tried = append(failure.Tried, fmt.Sprintf("%s (%v)", place, err))
		}
		return nil, ""
	}
	rtc, place := first(s.compilers(runtime, v), "hiprtcCompileProgram")
	if rtc == nil {
		return nil, failure
	}
	comgr, _ := first(s.comgrs(place, v), "amd_comgr_get_isa_name")
	if comgr == nil {
		return nil, failure
	}
	c, err := hiprtc.New(rtc, comgr)
	if err != nil {
		failure.Tried = append(failure.Tried, fmt.Sprintf("%s (%v)", place, err))
		return nil, failure
	}
	identity := fmt.Sprintf("%v %q %q %q %q", v, place, hiprtc.Options, s.getenv("HIPRTC_COMPILE_OPTIONS_APPEND"), s.getenv("HIPRTC_LINK_OPTIONS_APPEND"))
	return &compiler{Compiler: c, identity: identity}, nil
}

// build gives load the source's code object. The cache only saves time, so whatever
// goes wrong with it is no more than a miss.
func (c *compiler) build(name, source, target string, load func(code []byte) error) error {
	dir := diskcache.Dir()
	key := sha256.Sum256(fmt.Appendf(nil, "%s %q %s", c.identity, target, source))
	file := diskcache.File{Path: filepath.Join(dir, fmt.Sprintf("%s%.16x", cachePrefix, key)), Label: key[:]}
	if dir != "" {
		if code := file.Read(); len(code) > 0 {
			if load(code) == nil {
				return nil
			}
			_ = os.Remove(file.Path)
		}
	}
	code, err := c.Compile(name, source, target)
	if err != nil {
		return err
	}
	if err := load(code); err != nil || dir == "" {
		return err
	}
	c.trim.Do(func() { diskcache.Trim(dir, cachePrefix+"*", cacheBytes) })
	_ = file.Write(code)
	return nil
}
