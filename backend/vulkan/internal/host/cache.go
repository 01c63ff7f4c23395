package host

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/internal/diskcache"
	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
)

const cacheFormat = "oxicuda pipelines 1"

// pipelineCache is the driver's cache of compiled pipelines, read from a file at
// the first compilation and written back when the device closes. It only saves
// time, so whatever goes wrong with it is no more than a miss.
type pipelineCache struct {
	once   sync.Once
	handle vk.PipelineCache // zero if there is none
	file   diskcache.File
	loaded [sha256.Size]byte
}

func (c *pipelineCache) open(d *device) vk.PipelineCache {
	c.once.Do(func() {
		dir := diskcache.Dir()
		if dir == "" {
			return
		}
		c.file = newCacheFile(dir, &d.desc.Core)
		data := c.file.Read()
		if handle, r := d.api.CreatePipelineCache(data); r == vk.Success {
			c.handle, c.loaded = handle, sha256.Sum256(data)
		} else {
			_ = os.Remove(c.file.Path)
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
		_ = c.file.Write(data)
	}
}

// newCacheFile returns one model of device's file. A new driver replaces an old one's.
func newCacheFile(dir string, p *vk.PhysicalDeviceProperties) diskcache.File {
	name := fmt.Sprintf("vulkan-%04x-%04x", p.VendorID, p.DeviceID)
	return diskcache.File{
		Path:  filepath.Join(dir, name),
		Label: fmt.Appendf(nil, "%s %s %x %x\n", cacheFormat, name, p.DriverVersion, p.PipelineCacheUUID),
	}
}
