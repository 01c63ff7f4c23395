package host

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/oxicuda-go/oxicuda/backend/vulkan/internal/vk"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

const (
	localBlock   = 64 << 20
	stagingBlock = 32 << 20
	// blockSlack lets a block start on an aligned address, wherever the driver puts it.
	blockSlack = hal.Alignment
)

// heap cuts regions from blocks of one kind of memory, because a driver's own
// allocations are slow and may number only 4,096. A region of more than half a
// block gets a block to itself.
type heap struct {
	dev       *device
	blockSize int
	// A mapped heap is for staging. It empties and fills with every copy, so it
	// keeps one empty block, where any other gives each back at once.
	mapped bool

	mu     sync.Mutex
	blocks []*block
}

// block is one allocation, and the buffer that covers it.
type block struct {
	memory  vk.DeviceMemory
	buffer  vk.Buffer
	address uint64
	bytes   []byte // if it is mapped
	free    freeList
	used    int
}

// region is a part of a block.
type region struct {
	*block
	offset, size int
}

func (r region) at(offset int) region { return region{r.block, r.offset + offset, r.size - offset} }
func (r region) data() []byte         { return r.bytes[r.offset : r.offset+r.size] }
func (r region) start() uint64        { return r.address + uint64(r.offset) }

func aligned(size int) int { return (size + hal.Alignment - 1) &^ (hal.Alignment - 1) }

func (h *heap) alloc(size int) (region, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	need := aligned(size)
	room := need
	if need <= h.blockSize/2 {
		for _, b := range h.blocks {
			if r, ok := b.cut(size); ok {
				return r, nil
			}
		}
		room = h.blockSize - blockSlack
	}
	b, err := h.newBlock(room)
	if room > need && errors.Is(err, hal.ErrOutOfMemory) {
		b, err = h.newBlock(need)
	}
	if err != nil {
		return region{}, err
	}
	h.blocks = append(h.blocks, b)
	r, _ := b.cut(size)
	return r, nil
}

func (b *block) cut(size int) (region, bool) {
	offset, ok := b.free.take(aligned(size))
	if ok {
		b.used++
	}
	return region{b, offset, size}, ok
}

func (h *heap) release(r region) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r.free.put(r.offset, aligned(r.size))
	if r.used--; r.used > 0 {
		return
	}
	if h.mapped && !slices.ContainsFunc(h.blocks, func(b *block) bool { return b.used == 0 && b != r.block }) {
		return
	}
	h.blocks = slices.DeleteFunc(h.blocks, func(b *block) bool { return b == r.block })
	h.destroyBlock(r.block)
}

// newBlock returns a block with room for that many bytes.
func (h *heap) newBlock(room int) (*block, error) {
	b := new(block)
	if err := h.back(b, room+blockSlack); err != nil {
		h.destroyBlock(b)
		return nil, err
	}
	b.free.put(int(-b.address%hal.Alignment), room)
	return b, nil
}

// back gives b its buffer and its memory.
func (h *heap) back(b *block, size int) error {
	d := h.dev
	buffer, needs, r := d.api.CreateBuffer(size)
	if r != vk.Success {
		return d.check("vkCreateBuffer", r)
	}
	b.buffer = buffer
	choose := deviceLocal
	if h.mapped {
		choose = hostVisible
	}
	kind := choose(&d.desc.Memory, needs.MemoryTypeBits)
	if kind < 0 {
		return &hal.Error{Kind: hal.ErrUnsupported, Cause: "the device has no memory that suits buffers", Cure: updateDriver}
	}
	memory, r := d.api.AllocateMemory(needs.Size, kind)
	if r != vk.Success {
		return d.check("vkAllocateMemory", r)
	}
	b.memory = memory
	if b.address, r = d.api.BindBufferMemory(buffer, memory); r != vk.Success || !h.mapped {
		return d.check("vkBindBufferMemory", r)
	}
	b.bytes, r = d.api.MapMemory(memory, size)
	return d.check("vkMapMemory", r)
}

func (h *heap) destroyBlock(b *block) {
	h.dev.api.DestroyBuffer(b.buffer)
	h.dev.api.FreeMemory(b.memory)
}

func (h *heap) destroy() {
	for _, b := range h.blocks {
		h.destroyBlock(b)
	}
}

// memoryType returns the allowed type that has the wanted properties and the
// highest score, or -1. It passes over types with exotic properties, which need features.
func memoryType(m *vk.PhysicalDeviceMemoryProperties, allowed, want uint32, score func(vk.MemoryType) int64) int {
	const plain = vk.MemoryPropertyDeviceLocal | vk.MemoryPropertyHostVisible | vk.MemoryPropertyHostCoherent | vk.MemoryPropertyHostCached
	return best(int(m.MemoryTypeCount), func(i int) int64 {
		t := m.MemoryTypes[i]
		if allowed>>i&1 == 0 || t.PropertyFlags&want != want || t.PropertyFlags&^plain != 0 {
			return 0
		}
		return 1 + score(t)
	})
}

// deviceLocal chooses the largest heap, and there the first type, which Vulkan
// requires to be the fastest.
func deviceLocal(m *vk.PhysicalDeviceMemoryProperties, allowed uint32) int {
	return memoryType(m, allowed, vk.MemoryPropertyDeviceLocal, func(t vk.MemoryType) int64 { return int64(m.MemoryHeaps[t.HeapIndex].Size) })
}

// hostVisible chooses coherent memory, which every device has. The host reads it
// many times faster if it is cached, and on the host's side of the bus.
func hostVisible(m *vk.PhysicalDeviceMemoryProperties, allowed uint32) int {
	return memoryType(m, allowed, vk.MemoryPropertyHostVisible|vk.MemoryPropertyHostCoherent, func(t vk.MemoryType) (score int64) {
		if t.PropertyFlags&vk.MemoryPropertyHostCached != 0 {
			score += 2
		}
		if t.PropertyFlags&vk.MemoryPropertyDeviceLocal == 0 {
			score++
		}
		return score
	})
}

// memory is one allocation of package hal.
type memory struct {
	heap *heap
	region
}

func (d *device) Alloc(size int) (hal.Memory, error) {
	if err := d.faulted(); err != nil {
		return nil, err
	}
	if int64(size) > d.info.MaxBuffer {
		return nil, &hal.Error{
			Kind: hal.ErrOutOfMemory, Cause: fmt.Sprintf("%d bytes exceed the %d that one allocation may have", size, d.info.MaxBuffer), Cure: "split the data",
		}
	}
	r, err := d.local.alloc(size)
	if err != nil {
		return nil, err
	}
	return &memory{&d.local, r}, nil
}

func (m *memory) Close() error {
	m.heap.release(m.region)
	return nil
}

// locate returns where a span lies. The span is not empty.
func locate(s hal.Span) region {
	m := s.Memory.(*memory)
	return region{m.block, m.offset + s.Offset, s.Size}
}

func address(s hal.Span) uint64 { return locate(s).start() }
