// Package safetensors loads and saves tensors in the safetensors format, which PyTorch and
// Hugging Face also read and write.
//
// Opening a file reads and checks only its header. Tensors then pass to the device a few
// megabytes at a time, so a model need not fit in the host's memory.
package safetensors

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	format "github.com/oxicuda-go/oxicuda/oxicuda/internal/safetensors"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
)

// ErrFormat is matched by the error for a file that is damaged, or of another format.
var ErrFormat = format.ErrFormat

// File is an open file. Any goroutine may use it.
type File struct{ f format.File }

// Open opens a file.
func Open(path string) (*File, error) { return opened(format.Open(path)) }

// NewFile is [Open] for the first size bytes of r.
func NewFile(r io.ReaderAt, size int64) (*File, error) {
	if r == nil {
		return opened(nil, nd.Invalid("the reader is nil"))
	}
	return opened(format.Read(r, size))
}

func opened(f *format.File, err error) (*File, error) {
	if err != nil {
		return nil, named("Open", err)
	}
	return &File{*f}, nil
}

func named(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("safetensors.%s: %w", operation, err)
}

// Close closes the file that [Open] opened. Tensors that were loaded stay as they are.
func (f *File) Close() error {
	if f == nil {
		return nil
	}
	return f.f.Close()
}

// Metadata returns a copy of the text that was saved beside the tensors.
func (f *File) Metadata() map[string]string { return maps.Clone(f.f.Metadata) }

// Entry describes a tensor in a file.
type Entry struct {
	_     struct{}
	Name  string
	Type  tensor.Type // zero for one that package tensor lacks, which cannot be loaded
	Shape []int
}

// Entries returns every tensor's description, in the order of their names.
func (f *File) Entries() []Entry {
	entries := make([]Entry, len(f.f.Entries))
	for i, e := range f.f.Entries {
		entries[i] = Entry{Name: e.Name, Type: tensor.Type(e.Type), Shape: slices.Clone(e.Shape)}
	}
	return entries
}
