package safetensors

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// File is a file whose header has been read and checked. Any goroutine may use it.
type File struct {
	Entries  []Entry // in the order of their names
	Metadata map[string]string

	data  *io.SectionReader
	owned *os.File
}

// Open reads a file's header. Errors name the file.
func Open(path string) (*File, error) {
	owned, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := readRegular(owned)
	if err != nil {
		_ = owned.Close() // nothing was written
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.owned = owned
	return f, nil
}

func readRegular(f *os.File) (*File, error) {
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, malformed("it is a directory, a pipe or a device; name a .safetensors file")
	}
	return Read(f, info.Size())
}

// Read is Open for the first size bytes of r.
func Read(r io.ReaderAt, size int64) (*File, error) {
	text, err := readHeader(r, size)
	if err != nil {
		return nil, err
	}
	start := lengthSize + int64(len(text))
	f := &File{data: io.NewSectionReader(r, start, size-start)}
	if f.Entries, f.Metadata, err = parseHeader(text); err != nil {
		return nil, err
	}
	if err := checkLayout(f.Entries, f.data.Size()); err != nil {
		return nil, err
	}
	return f, nil
}

// Close closes the file that Open opened.
func (f *File) Close() error {
	if f.owned == nil {
		return nil
	}
	return f.owned.Close()
}

// Lookup returns the entry of that name, if there is one.
func (f *File) Lookup(name string) (Entry, bool) {
	i, ok := slices.BinarySearchFunc(f.Entries, name, func(e Entry, name string) int { return strings.Compare(e.Name, name) })
	if !ok {
		return Entry{}, false
	}
	return f.Entries[i], true
}

// Find is Lookup for a tensor that is to be read, and so must have a known type.
func (f *File) Find(name string) (Entry, error) {
	e, ok := f.Lookup(name)
	switch {
	case !ok:
		return e, fmt.Errorf("tensor %q: %w among the %d in the file", name, driver.ErrNotFound, len(f.Entries))
	case !e.Type.Valid():
		return e, nd.Unsupported("tensor %q has the type %.20q, which cannot be loaded; convert it first", name, e.typeName)
	}
	return e, nil
}

// Host reads a tensor into the host's memory.
func (f *File) Host(name string) (nd.Host, error) {
	e, err := f.Find(name)
	if err != nil {
		return nd.Host{}, err
	}
	h := nd.NewHost(e.Type, e.Shape...)
	return h, f.read(e, h.Data, 0)
}

// Load returns a new array with a tensor's elements.
func (f *File) Load(s *driver.Stream, name string) (nd.Array, error) {
	e, err := f.Find(name)
	if err != nil {
		return nd.Array{}, err
	}
	a, err := nd.New(s, e.Type, e.Shape...)
	if err != nil {
		return nd.Array{}, err
	}
	if err := f.LoadInto(s, a, name); err != nil {
		a.Close()
		return nd.Array{}, err
	}
	return a, nil
}

// LoadInto is Load for a packed array that has the tensor's type and shape.
func (f *File) LoadInto(s *driver.Stream, dst nd.Array, name string) error {
	e, err := f.Find(name)
	if err != nil {
		return err
	}
	if dst.Type != e.Type || !slices.Equal(dst.Shape, e.Shape) || !dst.Packed() {
		return nd.Invalid("tensor %q needs a packed %v%v, not %v with strides %v", name, e.Type, e.Shape, dst, dst.Strides)
	}
	return inPieces(int(e.end-e.begin), func(piece []byte, at int) error {
		if err := f.read(e, piece, at); err != nil {
			return err
		}
		return dst.Data.Slice(at, at+len(piece)).CopyFrom(s, piece)
	})
}

// Same reports whether a tensor has the type, the shape and the bytes of one in another file, or in this one.
func (f *File) Same(name string, g *File, other string) (bool, error) {
	ours, err1 := f.Find(name)
	theirs, err2 := g.Find(other)
	if err := cmp.Or(err1, err2); err != nil || ours.Type != theirs.Type || !slices.Equal(ours.Shape, theirs.Shape) {
		return false, err
	}
	buffer := pieces.Get().(*[PieceSize]byte)
	defer pieces.Put(buffer)
	for at, size := 0, int(ours.end-ours.begin); at < size; at += PieceSize / 2 {
		n := min(PieceSize/2, size-at)
		a, b := buffer[:n], buffer[n:2*n]
		if err := cmp.Or(f.read(ours, a, at), g.read(theirs, b, at)); err != nil || !bytes.Equal(a, b) {
			return false, err
		}
	}
	return true, nil
}

// read fills p with a tensor's bytes from an offset.
func (f *File) read(e Entry, p []byte, at int) error {
	if err := readAt(f.data, p, e.begin+int64(at)); err != nil {
		return fmt.Errorf("reading tensor %q: %w", e.Name, err)
	}
	if e.Type == nd.Bool {
		for i, b := range p {
			p[i] = min(b, 1)
		}
	}
	return nil
}

// PieceSize is the most bytes of a tensor that are on the host at once.
const PieceSize = 4 << 20

var pieces = sync.Pool{New: func() any { return new([PieceSize]byte) }}

// inPieces calls do with a buffer for each stretch of size bytes, and the stretch's offset.
func inPieces(size int, do func(piece []byte, at int) error) error {
	buffer := pieces.Get().(*[PieceSize]byte)
	defer pieces.Put(buffer)
	for at := 0; at < size; at += PieceSize {
		if err := do(buffer[:min(PieceSize, size-at)], at); err != nil {
			return err
		}
	}
	return nil
}
