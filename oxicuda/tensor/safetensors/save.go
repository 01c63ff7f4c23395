package safetensors

import (
	"fmt"
	"io"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	format "github.com/oxicuda-go/oxicuda/oxicuda/internal/safetensors"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/internal/raw"
)

// Save waits for the tensors, and writes them to a file, with any metadata. After a
// failure or a crash the file is whole, either as it was or as it should be.
func Save(path string, tensors map[string]*tensor.Tensor, metadata map[string]string) error {
	arrays, err := arraysOf(tensors)
	if err == nil {
		err = format.WriteFile(path, arrays, metadata)
	}
	return named("Save", err)
}

// Write is [Save] to any writer. The same tensors and metadata give the same bytes.
func Write(w io.Writer, tensors map[string]*tensor.Tensor, metadata map[string]string) error {
	arrays, err := arraysOf(tensors)
	if w == nil {
		err = nd.Invalid("the writer is nil")
	} else if err == nil {
		err = format.Write(w, arrays, metadata)
	}
	return named("Write", err)
}

func arraysOf(tensors map[string]*tensor.Tensor) (map[string]format.Tensor, error) {
	arrays := make(map[string]format.Tensor, len(tensors))
	for name, t := range tensors {
		a, err := raw.Read(t)
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		arrays[name] = format.Tensor{Stream: t.Engine().Stream(), Array: a}
	}
	return arrays, nil
}
