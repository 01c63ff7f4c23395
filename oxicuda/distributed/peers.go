package distributed

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/collective"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/safetensors"
)

// peers passes the host's values among the ranks. Every rank makes each call, which blocks.
type peers struct {
	c collective.Communicator
	s *driver.Stream
}

// through uploads data, has a collective change it, and returns the result.
func (p peers) through(data []byte, call func(memory.Buffer[byte]) error) ([]byte, error) {
	b, err := memory.From(p.s, data)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	if err := call(b); err != nil {
		return nil, err
	} else if err := p.c.Wait(context.Background(), p.s); err != nil {
		return nil, err
	}
	return b.ToHost(p.s)
}

// gather returns every rank's bytes, which are equally many.
func (p peers) gather(mine []byte) ([][]byte, error) {
	n, rank := len(mine), p.c.Rank()
	all, err := p.through(slices.Repeat(mine, p.c.Size()), func(b memory.Buffer[byte]) error {
		return collective.AllGather(p.s, p.c, b, b.Slice(rank*n, (rank+1)*n))
	})
	return slices.Collect(slices.Chunk(all, n)), err
}

// share gives every rank's value, a pointer to something empty, the contents of the root's.
func (p peers) share(value any, root int) error {
	broadcast := func(b memory.Buffer[byte]) error { return collective.Broadcast(p.s, p.c, b, root) }
	var encoded bytes.Buffer
	if p.c.Rank() == root {
		if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
			return err
		}
	}
	length, err := p.through(binary.LittleEndian.AppendUint64(nil, uint64(encoded.Len())), broadcast)
	if err != nil {
		return err
	}
	data := make([]byte, binary.LittleEndian.Uint64(length))
	copy(data, encoded.Bytes())
	if data, err = p.through(data, broadcast); err != nil || p.c.Rank() == root {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(value)
}

// kinds is the errors that still match after they have gone to another rank.
var kinds = []error{
	fs.ErrNotExist, fs.ErrPermission, safetensors.ErrFormat, collective.ErrMismatch,
	driver.ErrInvalid, driver.ErrUnsupported, driver.ErrClosed, driver.ErrOutOfMemory,
}

// agreed is an error that every rank has, so that they are still in step.
type agreed struct {
	text  string
	kinds []error
}

func (e *agreed) Error() string   { return e.text }
func (e *agreed) Unwrap() []error { return e.kinds }

// agree returns the error of the first rank that has one.
func (p peers) agree(mine error) error {
	var failed [4]byte
	var report struct {
		Text  string
		Kinds []int
	}
	if mine != nil {
		failed[0] = 1
	}
	all, err := p.gather(failed[:])
	first := slices.IndexFunc(all, func(failed []byte) bool { return failed[0] != 0 })
	if first < 0 {
		return cmp.Or(mine, err)
	}
	if first == p.c.Rank() {
		report.Text = mine.Error()
		for i, kind := range kinds {
			if errors.Is(mine, kind) {
				report.Kinds = append(report.Kinds, i)
			}
		}
	}
	if err := p.share(&report, first); err != nil {
		return cmp.Or(mine, err)
	}
	e := &agreed{text: fmt.Sprintf("on rank %d: %s", first, report.Text)}
	for i, kind := range kinds {
		if slices.Contains(report.Kinds, i) {
			e.kinds = append(e.kinds, kind)
		}
	}
	if first == p.c.Rank() {
		e.kinds = append(e.kinds, mine)
	}
	return e
}
