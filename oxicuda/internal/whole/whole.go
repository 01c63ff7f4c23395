// Package whole writes files whole or not at all.
package whole

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a path, and what writes its contents.
type File struct {
	Path  string
	Write func(io.Writer) error
}

// Write replaces no file until all have been written beside their destinations. A link
// is followed, and a pipe or device is written directly. Errors name the file.
func Write(files ...File) error {
	targets, drafts := make([]string, len(files)), make([]string, len(files))
	defer func() {
		for _, draft := range drafts {
			if draft != "" {
				os.Remove(draft)
			}
		}
	}()
	var err error
	for i, f := range files {
		if targets[i], err = Destination(f.Path); err != nil {
			return err
		}
		if targets[i] != "" {
			drafts[i] = filepath.Join(filepath.Dir(targets[i]), ".draft-"+rand.Text())
			if err := writeDraft(drafts[i], targets[i], f.Write); err != nil {
				return cannotWrite(f.Path, err)
			}
		}
	}
	for i, f := range files {
		if targets[i] == "" {
			if err := writeDirectly(f); err != nil {
				return cannotWrite(f.Path, err)
			}
		}
	}
	for i, f := range files {
		if targets[i] != "" {
			if err := os.Rename(drafts[i], targets[i]); err != nil {
				return cannotWrite(f.Path, err)
			}
		}
	}
	return nil
}

// Destination returns the absolute path of the file that writing to path would
// make or replace, or "" for a pipe or a device. It fails if there can be none.
func Destination(path string) (string, error) {
	old, err := os.Stat(path)
	switch {
	case err == nil && old.IsDir():
		return "", cannotWrite(path, errors.New("it is a directory"))
	case err == nil && !old.Mode().IsRegular():
		return "", nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", cannotWrite(path, err)
	}
	target := path
	if !filepath.IsAbs(path) && filepath.VolumeName(path) == "" && !os.IsPathSeparator((path + " ")[0]) {
		// Abs would cancel a ".." against a link before it.
		if dir, err := os.Getwd(); err == nil {
			target = dir + string(filepath.Separator) + path
		}
	}
	if target, err = resolve(target); err != nil {
		return "", cannotWrite(path, err)
	}
	return target, nil
}

func cannotWrite(path string, err error) error {
	// The name of the draft would only confuse.
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func writeDirectly(file File) error {
	f, err := os.OpenFile(file.Path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Write(f), f.Close())
}

// writeDraft writes a new file that can take the target's place.
func writeDraft(draft, target string, write func(io.Writer) error) error {
	// Unlike os.CreateTemp, this leaves the permissions to the user's umask.
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old, err := os.Stat(target); err == nil {
		_ = f.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	return errors.Join(write(f), f.Sync(), f.Close())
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
