package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/safetensors"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/config"
)

const (
	wholeFile = "model.safetensors"
	indexFile = "model.safetensors.index.json"
)

// checkpoint is a folder's open files of tensors.
type checkpoint struct {
	files   []*safetensors.File
	holders map[string]*safetensors.File // by the tensor's name
}

func openCheckpoint(dir string) (*checkpoint, error) {
	c := &checkpoint{holders: map[string]*safetensors.File{}}
	err := c.add(filepath.Join(dir, wholeFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = c.addShards(dir)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *checkpoint) addShards(dir string) error {
	path := filepath.Join(dir, indexFile)
	text, err := config.ReadJSON(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has neither %s nor %s (%w); weights in .bin, .pth or .gguf files must be converted", dir, wholeFile, indexFile, fs.ErrNotExist)
	} else if err != nil {
		return err
	}
	var index struct {
		Shards map[string]string `json:"weight_map"`
	}
	if err := json.Unmarshal(text, &index); err != nil || len(index.Shards) == 0 {
		return nd.Invalid("%s is not JSON with a weight_map; download it again", path)
	}
	for _, shard := range slices.Compact(slices.Sorted(maps.Values(index.Shards))) {
		if !filepath.IsLocal(shard) {
			return nd.Invalid("%s names %.80q, which is outside the model's folder", path, shard)
		} else if err := c.add(filepath.Join(dir, shard)); err != nil {
			return err
		}
	}
	return nil
}

func (c *checkpoint) add(path string) error {
	f, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	c.files = append(c.files, f)
	for _, e := range f.Entries {
		if c.holders[e.Name] != nil {
			return nd.Invalid("%s has the tensor %.80q, as an earlier shard does; the folder mixes two models", path, e.Name)
		}
		c.holders[e.Name] = f
	}
	return nil
}

func (c *checkpoint) close() {
	for _, f := range c.files {
		_ = f.Close() // nothing was written
	}
}

// entry describes a tensor that is there.
func (c *checkpoint) entry(name string) safetensors.Entry {
	e, _ := c.holders[name].Lookup(name)
	return e
}

func (c *checkpoint) bytes(name string) int64 {
	e := c.entry(name)
	return int64(nd.Count(e.Shape)) * int64(e.Type.Size())
}

// tied reports whether the head can be the embedding. As in transformers, it cannot if both are there and differ.
func (c *checkpoint) tied() (bool, error) {
	embedding, head := c.holders[embeddingName], c.holders[headName]
	if embedding == nil || head == nil {
		return true, nil
	}
	return embedding.Same(embeddingName, head, headName)
}

// embeddingName allows for a file that keeps either one of two tied tensors.
func (c *checkpoint) embeddingName(tied bool) string {
	if tied && c.holders[embeddingName] == nil && c.holders[headName] != nil {
		return headName
	}
	return embeddingName
}

const unquantised = "get the unquantised model, which can be quantised as it loads"

// check returns the bytes in some stacks, unless the checkpoint has other tensors than theirs.
func (c *checkpoint) check(stacks []stack, tied bool) (total int64, err error) {
	names := slices.Sorted(maps.Keys(c.holders))
	for _, name := range names {
		switch name[strings.LastIndexByte(name, '.')+1:] {
		case "qweight", "scales", "weight_packed", "weight_scale", "weight_scale_inv", "absmax", "SCB":
			return 0, nd.Unsupported("the tensor %.80q is part of a quantised matrix, which cannot be read; %s", name, unquantised)
		}
	}
	used := map[string]bool{headName: tied}
	for _, st := range stacks {
		for _, p := range st.parts {
			if c.holders[p.name] == nil {
				return 0, nd.Invalid("config.json calls for the tensor %q, which is not among the %d in the weights", p.name, len(names))
			} else if e := c.entry(p.name); !computable(e.Type) {
				return 0, nd.Unsupported("the tensor %q is not float32, float16 or bfloat16; %s", p.name, unquantised)
			} else if !slices.Equal(e.Shape, st.shape(p.rows)) {
				return 0, nd.Invalid("the tensor %q has the shape %v, but config.json calls for %v", p.name, e.Shape, st.shape(p.rows))
			}
			used[p.name], total = true, total+c.bytes(p.name)
		}
	}
	for _, name := range names {
		if !used[name] && !strings.HasSuffix(name, ".rotary_emb.inv_freq") { // old files keep what config.json implies
			return 0, nd.Unsupported("the weights have the tensor %.80q, for which config.json describes no use", name)
		}
	}
	return total, nil
}

// read is a [source]. It converts on the device.
func (c *checkpoint) read(s *driver.Stream, dst nd.Array, name string) error {
	if c.entry(name).Type == dst.Type {
		return c.holders[name].LoadInto(s, dst, name)
	}
	stored, err := c.holders[name].Load(s, name)
	if err != nil {
		return err
	}
	defer stored.Close()
	return each.Copy(s, dst, stored)
}
