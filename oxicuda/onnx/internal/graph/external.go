package graph

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
)

// external reads tensors from the files beside a model.
type external struct {
	folder fs.FS
	known  map[string]nd.Host // tied weights name the same bytes
	taken  map[string]int64   // bytes read from each file
}

func (e *external) read(what string, where map[string]string, t nd.Type, shape []int) nd.Host {
	name, size := path.Clean(where["location"]), int64(nd.Count(shape)*t.Size())
	offset, err := strconv.ParseInt(cmp.Or(where["offset"], "0"), 10, 64)
	switch {
	case !fs.ValidPath(name) || strings.ContainsAny(name, `\:`):
		fail("%s is kept in %q, which is not a path inside the model's folder", what, where["location"])
	case err != nil || offset < 0:
		fail("%s is at offset %q", what, where["offset"])
	case where["length"] != "" && where["length"] != strconv.FormatInt(size, 10):
		fail("%s is %v%v, which takes %d bytes, but has %s", what, t, shape, size, where["length"])
	case e.folder == nil:
		fail("%s is kept in %q; load the model from its folder, with Load or LoadFS", what, name)
	case e.known == nil:
		e.known, e.taken = map[string]nd.Host{}, map[string]int64{}
	}
	key := fmt.Sprintln(name, offset, size, t == nd.Bool)
	if h, ok := e.known[key]; ok {
		return nd.Host{Data: h.Data, Type: t, Shape: shape}
	}

	info, err := fs.Stat(e.folder, name) // before Open, which waits for ever on a pipe
	check(err, "%s", what)
	switch e.taken[name] += size; {
	case !info.Mode().IsRegular():
		fail("%s is kept in %q, which is not a regular file", what, name)
	case size > info.Size()-offset || e.taken[name] > info.Size():
		fail("%s takes %d bytes from offset %d of %q, whose %d bytes are too few for the model's tensors; copy or download it again",
			what, size, offset, name, info.Size())
	}
	h := nd.NewHost(t, shape...)
	check(readAt(e.folder, name, h.Data, offset), "%s", what)
	e.known[key] = h
	return h
}

func readAt(folder fs.FS, name string, data []byte, offset int64) error {
	f, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	if seeker, ok := f.(io.Seeker); ok {
		_, err = seeker.Seek(offset, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, f, offset)
	}
	if err == nil {
		_, err = io.ReadFull(f, data)
	}
	return err
}
