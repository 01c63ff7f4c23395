package npy

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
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

// WriteFile writes an array whole or not at all: after a failure, the file is as
// it was. A link is followed, and a pipe or device is written directly. Errors
// name the file.
func WriteFile(path string, a Array) error {
	err := writeFile(path, a)
	if err == nil {
		return nil
	}
	// The name of the temporary file would only confuse.
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func writeFile(path string, a Array) error {
	old, err := os.Stat(path)
	exists := err == nil
	if !exists && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if exists && !old.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(Write(f, a), f.Close())
	}
	if path, err = resolve(path); err != nil {
		return err
	}
	// Unlike os.CreateTemp, this leaves the permissions to the user's umask.
	f, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".npy-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if exists {
		_ = f.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	if err := errors.Join(Write(f, a), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// resolve follows links to a file that, unlike for [filepath.EvalSymlinks], need
// not exist yet.
func resolve(path string) (string, error) {
	const maxLinks = 255
	for range maxLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		target, notLink := os.Readlink(path)
		if notLink != nil {
			return path, nil //nolint:nilerr // the links end here
		}
		// Join would cancel a ".." in the target against a link before it.
		if path = target; !filepath.IsAbs(target) {
			path = dir + string(filepath.Separator) + target
		}
	}
	return "", errors.New("too many links")
}
