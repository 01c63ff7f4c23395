package device

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
)

// maxGroups is how many bind groups a device keeps.
const maxGroups = 4096

// groups caches bind groups by pipeline and allocations. The places of views
// are in the arguments, so a warm launch makes none.
type groups struct {
	mu    sync.Mutex
	known map[string]group
	key   []byte // only the pump uses it
}

type group struct {
	host  host.Group
	bound []*memory
}

// get returns the group that binds args and the allocations to p.
func (c *groups) get(p *pipeline, args *memory, bound []*memory) (host.Group, error) {
	c.key = binary.AppendUvarint(c.key[:0], p.id)
	for _, m := range bound {
		c.key = binary.AppendUvarint(c.key, m.id)
	}
	c.mu.Lock()
	g, ok := c.known[string(c.key)]
	c.mu.Unlock()
	if ok {
		return g.host, nil
	}

	storage := make([]host.Buffer, len(bound))
	for i, m := range bound {
		storage[i] = m.buffer
	}
	made, err := args.dev.host.NewGroup(p.host, args.buffer, storage)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = make(map[string]group)
	}
	c.known[string(c.key)] = group{made, slices.Clone(bound)}
	return made, nil
}

// forget drops the groups that would keep m's memory from being freed.
func (c *groups) forget(m *memory) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, g := range c.known {
		if slices.Contains(g.bound, m) {
			g.host.Release()
			delete(c.known, key)
		}
	}
}

// trim drops groups at random until at most keep remain. No command that has
// yet to be submitted may use one.
func (c *groups) trim(keep int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, g := range c.known {
		if len(c.known) <= keep {
			return
		}
		g.host.Release()
		delete(c.known, key)
	}
}
