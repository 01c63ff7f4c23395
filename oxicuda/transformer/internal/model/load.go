package model

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/oxicuda-go/oxicuda/dnn"
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/layer"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/config"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/fused"
)

// Options says how to load a model.
type Options struct {
	// Type is float32, float16 or bfloat16. Zero means the checkpoint's own.
	Type nd.Type
	// Bits, if 8 or 4, quantises the layers' matrices as they are loaded.
	Bits int
	// Progress, unless nil, is told how many of the weights' bytes have been read.
	Progress func(done, total int64)
}

// Load reads config.json and the safetensors files of a folder. It checks every tensor's
// name, type and shape before it allocates anything, and returns once all are on the device.
func Load(ctx context.Context, s *driver.Stream, dir string, options Options) (*Model, error) {
	if options.Type != 0 && !computable(options.Type) {
		return nil, nd.Invalid("a model cannot compute in %v; use float32, float16 or bfloat16", options.Type)
	} else if options.Bits != 0 && options.Bits != 4 && options.Bits != 8 {
		return nil, nd.Invalid("weights cannot be quantised to %d bits; use 8 or 4", options.Bits)
	}
	c, err := config.Read(filepath.Join(dir, "config.json"))
	if err != nil {
		return nil, err
	}
	if options.Bits == 4 && (c.Hidden|c.Intermediate)%2 != 0 {
		return nil, nd.Unsupported("%s: 4-bit weights need even sizes, and not %d and %d; use 8 bits", dir, c.Hidden, c.Intermediate)
	}
	files, err := openCheckpoint(dir)
	if err != nil {
		return nil, err
	}
	defer files.close()
	if c.Tied {
		if c.Tied, err = files.tied(); err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
	}
	m := newModel(c)
	stacks := m.stacks(files.embeddingName(c.Tied))
	total, err := files.check(stacks, c.Tied)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	m.Type = cmp.Or(options.Type, c.Type, files.entry(stacks[0].parts[0].name).Type)

	var done int64
	err = m.fill(ctx, s, stacks, options.Bits, func(dst nd.Array, name string) error {
		if err := ctx.Err(); err != nil {
			return err
		} else if err := files.read(s, dst, name); err != nil {
			return err
		}
		if done += files.bytes(name); options.Progress != nil {
			options.Progress(done, total)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return m, nil
}

func computable(t nd.Type) bool { return t == nd.Float32 || t == nd.Float16 || t == nd.BFloat16 }

func newModel(c config.Config) *Model {
	return &Model{Config: c, layers: make([]weights, len(c.Windows)), tuning: fused.Usual}
}

// part is a tensor of the checkpoint.
type part struct {
	name string
	rows int
}

// stack is one of the model's arrays, which has some tensors one below another.
type stack struct {
	into   *nd.Array
	cols   int // or zero for vectors
	parts  []part
	linear *fused.Matrix // whose weights it is, if they may be quantised
}

func (st stack) shape(rows int) []int {
	if st.cols == 0 {
		return []int{rows}
	}
	return []int{rows, st.cols}
}

const (
	embeddingName = "model.embed_tokens.weight"
	headName      = "lm_head.weight"
)

// stacks lists all that the model reads, beginning with the embedding.
func (m *Model) stacks(embedding string) []stack {
	all := []stack{{into: &m.embedding, cols: m.Hidden, parts: []part{{embedding, m.Vocabulary}}}}
	queries, keys := m.Heads*m.HeadSize, m.KVHeads*m.HeadSize
	for i := range m.layers {
		named := func(suffix string, modules []part) (parts []part) {
			for _, p := range modules {
				parts = append(parts, part{fmt.Sprintf("model.layers.%d.%s.%s", i, p.name, suffix), p.rows})
			}
			return parts
		}
		norm := func(into *nd.Array, modules ...part) {
			all = append(all, stack{into: into, parts: named("weight", modules)})
		}
		linear := func(into *fused.Matrix, cols int, biased bool, modules ...part) {
			if all = append(all, stack{&into.Weights, cols, named("weight", modules), into}); biased {
				all = append(all, stack{into: &into.Bias, parts: named("bias", modules)})
			}
		}
		w := &m.layers[i]
		norm(&w.attentionNorm, part{"input_layernorm", m.Hidden})
		linear(&w.qkv, m.Hidden, m.QKVBias, part{"self_attn.q_proj", queries}, part{"self_attn.k_proj", keys}, part{"self_attn.v_proj", keys})
		if m.HeadNorms {
			norm(&w.headNorms, part{"self_attn.q_norm", m.HeadSize}, part{"self_attn.k_norm", m.HeadSize})
		}
		linear(&w.output, queries, m.OutputBias, part{"self_attn.o_proj", m.Hidden})
		norm(&w.mlpNorm, part{"post_attention_layernorm", m.Hidden})
		linear(&w.gateUp, m.Hidden, m.MLPBias, part{"mlp.gate_proj", m.Intermediate}, part{"mlp.up_proj", m.Intermediate})
		linear(&w.down, m.Intermediate, m.MLPBias, part{"mlp.down_proj", m.Hidden})
	}
	if all = append(all, stack{into: &m.norm, parts: []part{{"model.norm.weight", m.Hidden}}}); !m.Tied {
		all = append(all, stack{into: &m.head.Weights, cols: m.Hidden, parts: []part{{headName, m.Vocabulary}}})
	}
	return all
}

// source writes a tensor to a packed array of its shape.
type source func(dst nd.Array, name string) error

// fill makes the model's arrays, and waits for them. If it fails, it has freed them.
func (m *Model) fill(ctx context.Context, s *driver.Stream, stacks []stack, bits int, read source) (err error) {
	defer func() {
		if err != nil {
			m.Close()
		}
	}()
	for _, st := range stacks {
		if err := m.fillStack(s, st, bits, read); err != nil {
			return err
		}
	}
	if m.Tied {
		m.head.Weights = m.embedding
	}
	rates, err := memory.From(s, fused.Rates(m.Frequencies))
	if m.rates, err = m.owned.Keep(vectorOf(nd.Bytes(rates), nd.Uint32), err); err != nil {
		return err
	}
	return s.Wait(ctx)
}

func (m *Model) fillStack(s *driver.Stream, st stack, bits int, read source) error {
	rows := 0
	for _, p := range st.parts {
		rows += p.rows
	}
	whole, err := nd.New(s, m.Type, st.shape(rows)...)
	if err != nil {
		return fmt.Errorf("tensor %q: %w", st.parts[0].name, err)
	}
	quantised := bits != 0 && st.linear != nil
	if quantised {
		defer whole.Close()
	} else {
		*st.into, m.owned = whole, append(m.owned, whole)
	}
	rows = 0
	for _, p := range st.parts {
		if err := read(whole.Slice(0, rows, rows+p.rows, 1), p.name); err != nil {
			return err
		}
		rows += p.rows
	}
	if quantised {
		return m.quantise(s, st.linear, whole, bits)
	}
	return nil
}

// quantise rounds to 8 bits with a scale for each row, or to 4 with a scale and a zero for each group.
func (m *Model) quantise(s *driver.Stream, into *fused.Matrix, w nd.Array, bits int) error {
	a, rows, cols := allocator{s: s, owner: &m.owned}, w.Shape[0], w.Shape[1]
	if bits == 8 {
		into.Weights, into.Scales = a.new(nd.Int8, rows, cols), a.new(nd.Float32, rows, 1)
	} else {
		group := fused.Group
		for cols%group != 0 {
			group -= 2
		}
		into.Weights, into.Scales, into.Zeros = a.new(nd.Uint8, rows, cols/2), a.new(m.Type, rows, cols/group), a.new(m.Type, rows, cols/group)
	}
	if a.err != nil {
		return a.err
	}
	return layer.Quantize(s, codesOf(into), w, dnn.QuantizeConfig{})
}

func codesOf(w *fused.Matrix) layer.Quantized {
	return layer.Quantized{Codes: w.Weights, Scales: w.Scales, Zeros: w.Zeros}
}
