// Package diskcache keeps what drivers have compiled, between runs of a program.
package diskcache

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
)

const (
	// Variable names the environment variable that gives the folder, or is "off".
	Variable = "OXICUDA_PIPELINE_DIR"
	// MaxBytes is the most that a file holds. Writing more removes it.
	MaxBytes = 64 << 20
)

// Dir returns the folder for the files, or "" if none are to be kept.
func Dir() string {
	switch dir := os.Getenv(Variable); dir {
	case "off":
		return ""
	case "":
		cache, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		return filepath.Join(cache, "oxicuda", "pipelines")
	default:
		return dir
	}
}

// File holds a label, the SHA-256 of the rest, and a driver's data. Drivers trust
// that data, so it must be theirs and whole.
type File struct {
	Path  string
	Label []byte // names the format and the driver; a file with another is not read
}

// Read returns the data, or nil.
func (f File) Read() []byte {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(len(f.Label)+sha256.Size+MaxBytes)))
	if err != nil {
		return nil
	}
	return f.decode(content)
}

func (f File) decode(content []byte) []byte {
	rest, ok := bytes.CutPrefix(content, f.Label)
	if !ok || len(rest) < sha256.Size || sha256.Sum256(rest[sha256.Size:]) != [sha256.Size]byte(rest) {
		return nil
	}
	return bytes.Clone(rest[sha256.Size:]) // aligned, as drivers read it in place
}

func (f File) encode(data []byte) []byte {
	sum := sha256.Sum256(data)
	return slices.Concat(f.Label, sum[:], data)
}

// Write replaces the file in one step, so that no other process reads a part of it.
func (f File) Write(data []byte) error {
	if len(data) > MaxBytes {
		return os.Remove(f.Path)
	}
	dir, name := filepath.Split(f.Path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, name+".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(f.encode(data))
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), f.Path)
}

// Trim removes the oldest files of dir whose names match a pattern, until those
// that remain take at most limit bytes.
func Trim(dir, pattern string, limit int64) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has nothing to trim
	var files []os.FileInfo
	for _, e := range entries {
		if ours, _ := filepath.Match(pattern, e.Name()); ours {
			if info, err := e.Info(); err == nil {
				files = append(files, info)
			}
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, f := range files {
		if limit -= f.Size(); limit < 0 {
			_ = os.Remove(filepath.Join(dir, f.Name())) // another process may have been first
		}
	}
}
