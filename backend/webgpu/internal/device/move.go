package device

import (
	_ "embed"
	"encoding/binary"
	"math"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
	"github.com/oxicuda-go/oxicuda/internal/hal"
)

// WebGPU copies and clears only whole words, and copies only between two
// buffers. A shader does the rest.

const (
	word         = 4
	moveArgsSize = 4 * word
	moveBlock    = 128 // as in the shader
)

//go:embed move.wgsl
var moveText string

// moveShaders is indexed by the number of allocations, less one.
var moveShaders = [...]struct {
	source   string
	writable []bool
}{
	{"fn source(i: u32) -> u32 { return dst[i]; }", []bool{true}},
	{"@group(0) @binding(2) var<storage, read> src: array<u32>;\nfn source(i: u32) -> u32 { return src[i]; }", []bool{true, false}},
}

// movers holds the pipelines of moveShaders, each compiled when first needed.
type movers [len(moveShaders)]*pipeline

func (m *movers) get(d *device, allocations int) (_ *pipeline, err error) {
	i := allocations - 1
	if m[i] == nil {
		s := moveShaders[i]
		m[i], err = d.newPipeline(host.Shader{Text: moveText + s.source, Entry: "main", ArgsSize: moveArgsSize, Writable: s.writable})
	}
	return m[i], err
}

// move encodes an upload, a copy or a clearing. The item's data starts with
// room for the shader's arguments.
func (p *pump) move(it *item) error {
	dst, src, keep := it.dst, it.src, uint32(math.MaxUint32)
	switch it.kind {
	case opUpload:
		src = hal.Span{Memory: p.staging, Offset: it.data.from - p.from + moveArgsSize}
	case opZero:
		src, keep = dst, 0
	}
	to, from := memoryOf(dst), memoryOf(src)
	if (dst.Offset|src.Offset|dst.Size)%word == 0 && (to != from || it.kind == opZero) {
		c := host.Command{Op: host.Copy, Dst: to.buffer, DstOffset: dst.Offset, Src: from.buffer, SrcOffset: src.Offset, Size: dst.Size}
		if it.kind == opZero {
			c.Op = host.Clear
		}
		p.commands = append(p.commands, c)
		return nil
	}

	bound := []*memory{to, from}
	if to == from {
		bound = bound[:1]
	}
	mover, err := p.movers.get(p.dev, len(bound))
	if err != nil {
		return err
	}
	for i, arg := range [...]uint32{uint32(dst.Offset), uint32(src.Offset), uint32(dst.Size), keep} {
		binary.LittleEndian.PutUint32(p.list.data[it.data.from+word*i:], arg)
	}
	return p.dispatch(it, mover, bound, [3]int{min(dst.Size/word/moveBlock+1, p.dev.maxGrid), 1, 1})
}
