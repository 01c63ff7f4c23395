package host

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
)

const (
	cacheVariable = "OXICUDA_PIPELINE_DIR"
	cacheFormat   = "oxicuda pipelines 1"
	// A cache only grows, so one that has outgrown this is started afresh.
	maxCacheBytes = 64 << 20
)

// pipelineCache is the driver's cache of compiled pipelines, read from a file at
// the first compilation and written back when the device closes. It only saves
// time, so whatever goes wrong with it is no more than a miss.
type pipelineCache struct {
	once   sync.Once
	handle vk.PipelineCache // zero if there is none
	file   cacheFile
	loaded [sha256.Size]byte
}

func (c *pipelineCache) open(d *device) vk.PipelineCache {
	c.once.Do(func() {
		dir := cacheDir()
		if dir == "" {
			return
		}
		c.file = newCacheFile(dir, &d.desc.Core)
		data := c.file.read()
		if handle, r := d.api.CreatePipelineCache(data); r == vk.Success {
			c.handle, c.loaded = handle, sha256.Sum256(data)
		} else {
			_ = os.Remove(c.file.path)
		}
	})
	return c.handle
}

func (c *pipelineCache) close(d *device) {
	if c.handle == 0 {
		return
	}
	defer d.api.DestroyPipelineCache(c.handle)
	if d.faulted() != nil {
		return
	}
	if data, r := d.api.PipelineCacheData(c.handle); r == vk.Success && sha256.Sum256(data) != c.loaded {
		_ = c.file.write(data)
	}
}

// cacheDir returns the folder for the files, or "" if none are to be kept.
func cacheDir() string {
	switch dir := os.Getenv(cacheVariable); dir {
	case "off":
		return ""
	case "":
		cache, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		return filepath.Join(cache, "oxicuda", "pipelines")
	default:
		return dir
	}
}

// cacheFile is one model of device's file: a line that names the format and the
// driver, the SHA-256 of the rest, and the driver's data. Drivers trust that
// data, so it must be theirs and whole. A new driver replaces an old one's file.
type cacheFile struct {
	path string
	line []byte
}

func newCacheFile(dir string, p *vk.PhysicalDeviceProperties) cacheFile {
	name := fmt.Sprintf("vulkan-%04x-%04x", p.VendorID, p.DeviceID)
	return cacheFile{filepath.Join(dir, name), fmt.Appendf(nil, "%s %s %x %x\n", cacheFormat, name, p.DriverVersion, p.PipelineCacheUUID)}
}

// read returns the driver's data, or nil.
func (f cacheFile) read() []byte {
	file, err := os.Open(f.path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(len(f.line)+sha256.Size+maxCacheBytes)))
	if err != nil {
		return nil
	}
	return f.decode(content)
}

func (f cacheFile) decode(content []byte) []byte {
	rest, ok := bytes.CutPrefix(content, f.line)
	if !ok || len(rest) < sha256.Size || sha256.Sum256(rest[sha256.Size:]) != [sha256.Size]byte(rest) {
		return nil
	}
	return bytes.Clone(rest[sha256.Size:]) // aligned, as drivers read it in place
}

func (f cacheFile) encode(data []byte) []byte {
	sum := sha256.Sum256(data)
	return slices.Concat(f.line, sum[:], data)
}

// write replaces the file in one step, so that no other process reads a part of it.
func (f cacheFile) write(data []byte) error {
	if len(data) > maxCacheBytes {
		return os.Remove(f.path)
	}
	dir, name := filepath.Split(f.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, name+".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(f.encode(data))
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), f.path)
}
