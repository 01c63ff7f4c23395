package npy

import (
	"fmt"
	"io"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/whole"
)

// Write writes an array.
func Write(w io.Writer, a Array) error {
	size, err := a.Shape.Bytes(a.Type)
	if err != nil {
		return err
	}
	if a.Type.Size() == 0 || size != len(a.Data) {
		return fmt.Errorf("%d bytes are not %s of shape %v", len(a.Data), a.Type, a.Shape)
	}
	if _, err := w.Write(a.header()); err != nil {
		return err
	}
	_, err = w.Write(a.Data)
	return err
}

// File is an array, and where it is to be written.
type File struct {
	Path string
	Array
}

// WriteFile writes an array whole or not at all: after a failure, the file is as
// it was. A link is followed, and a pipe or device is written directly. Errors
// name the file.
func WriteFile(path string, a Array) error { return WriteFiles(File{path, a}) }

// WriteFiles is [WriteFile] for several arrays. It replaces no file until all
// have been written beside their destinations.
func WriteFiles(files ...File) error {
	all := make([]whole.File, len(files))
	for i, f := range files {
		all[i] = whole.File{Path: f.Path, Write: func(w io.Writer) error { return Write(w, f.Array) }}
	}
	return whole.Write(all...)
}

// Destination is [whole.Destination].
func Destination(path string) (string, error) { return whole.Destination(path) }
