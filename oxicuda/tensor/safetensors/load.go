package safetensors

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/internal/raw"
)

// Load returns every tensor in a file.
func Load(e *tensor.Engine, path string) (map[string]*tensor.Tensor, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	all := map[string]*tensor.Tensor{}
	for _, entry := range f.f.Entries {
		t := f.Load(e, entry.Name)
		if err := t.Err(); err != nil {
			for _, loaded := range all {
				loaded.Close()
			}
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all[entry.Name] = t
	}
	return all, nil
}

// Load returns a new tensor with the file's elements. If there is none of that name, its
// error matches [driver.ErrNotFound].
func (f *File) Load(e *tensor.Engine, name string) *tensor.Tensor {
	entry, err := f.f.Find(name)
	if err != nil {
		return e.Fail(named("File.Load", err))
	}
	t := tensor.Empty(e, tensor.Type(entry.Type), entry.Shape...)
	a, err := raw.Read(t)
	if err == nil {
		err = f.f.LoadInto(e.Stream(), a, name)
	}
	if err != nil {
		t.Close()
		return e.Fail(named("File.Load", err))
	}
	return t
}

// LoadInto overwrites each tensor with the file's of that name, which has the same shape.
// Floats are converted to other floats, and integers to other integers. A tensor that has
// several names, as tied weights do, needs only one. The file may have more tensors.
//
// If any is missing or does not fit, the error lists them, and none has been changed.
func (f *File) LoadInto(tensors map[string]*tensor.Tensor) error {
	names, err := f.match(tensors)
	for i := 0; i < len(names) && err == nil; i++ {
		t := tensors[names[i]]
		t.Engine().NoGrad(func() { err = f.overwrite(t, names[i]) })
	}
	return named("File.LoadInto", err)
}

// match returns one name in the file for each tensor.
func (f *File) match(tensors map[string]*tensor.Tensor) (names []string, err error) {
	all, found := slices.Sorted(maps.Keys(tensors)), map[*tensor.Tensor]bool{}
	for _, name := range all {
		if _, ok := f.f.Lookup(name); ok && !found[tensors[name]] {
			names, found[tensors[name]] = append(names, name), true
		}
	}
	var problems []error
	for _, name := range all {
		if _, ok := f.f.Lookup(name); ok || !found[tensors[name]] {
			if err := f.fits(tensors[name], name); err != nil {
				problems = append(problems, err)
			}
		}
	}
	const most = 12
	if len(problems) > most {
		problems = append(problems[:most], fmt.Errorf("and %d more", len(problems)-most))
	}
	return names, errors.Join(problems...)
}

func (f *File) fits(t *tensor.Tensor, name string) error {
	a, err := raw.Read(t)
	if err != nil {
		return fmt.Errorf("tensor %q: %w", name, err)
	}
	entry, err := f.f.Find(name)
	switch lacks := entry.Type.Needs() &^ t.Engine().Stream().Context().Device().Features; {
	case err != nil:
		return err
	case !slices.Equal(entry.Shape, a.Shape) || entry.Type.IsFloat() != a.Type.IsFloat() || entry.Type.IsInteger() != a.Type.IsInteger():
		return nd.Invalid("tensor %q is %v, but the file's is %v%v", name, a, entry.Type, entry.Shape)
	case a.Repeats():
		return nd.Invalid("tensor %q repeats its elements; load into a Clone", name)
	case entry.Type == nd.Float64 && a.Type != nd.Float64 && lacks != 0:
		return fmt.Errorf("tensor %q: %w: the device cannot convert float64; save it as float32", name, driver.ErrUnsupported)
	}
	return nil
}

func (f *File) overwrite(t *tensor.Tensor, name string) error {
	dst, err := raw.Write(t)
	if err != nil {
		return err
	}
	s := t.Engine().Stream()
	if entry, _ := f.f.Lookup(name); entry.Type == dst.Type && dst.Packed() {
		return f.f.LoadInto(s, dst, name)
	}
	stored, err := f.f.Load(s, name)
	if err != nil {
		return err
	}
	defer stored.Close()
	return each.Copy(s, dst, stored)
}
