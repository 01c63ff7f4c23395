package collective

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/whole"
)

// ID names one NCCL communicator. It is NCCL's own ncclUniqueId: plain bytes, to send by any means.
// Whoever has it, and can reach the process that made it, can join.
type ID [128]byte

// NewID makes an ID. One rank does so, and gives it to the others.
func NewID() (ID, error) {
	lib, err := loadNCCL()
	if err != nil {
		return ID{}, wrap("NewID", err)
	}
	id, err := lib.NewID()
	return ID(id), wrap("NewID", ncclError(err))
}

// ShareID makes an ID on rank 0 of another communicator, such as [MPI]'s, and returns it on
// every rank. If rank 0 has no NCCL, all get [driver.ErrUnsupported], and c remains usable.
func ShareID(c Communicator) (id ID, err error) {
	const op = "ShareID"
	if err := checkImmediate(c); err != nil {
		return id, wrap(op, err)
	}
	var refusal error
	if c.Rank() == 0 {
		id, refusal = NewID()
	}
	s := c.Context().Stream()
	b, err := memory.From(s, id[:])
	if err != nil {
		return ID{}, wrap(op, err)
	}
	defer b.Close()
	if err := Broadcast(s, c, b, 0); err != nil {
		return ID{}, err
	}
	if err := b.CopyTo(s, id[:]); err != nil || c.Err() != nil {
		return ID{}, wrap(op, cmp.Or(c.Err(), err))
	}
	return id, cmp.Or(refusal, wrap(op, id.checkShared()))
}

func (id ID) checkShared() error {
	if id == (ID{}) {
		return nd.Unsupported("rank 0 could not make an ID; see its error")
	}
	return nil
}

// ShareIDByFile is [ShareID] through files whose names start with path, in a folder that every rank
// sees. It waits for the others until ctx ends, and removes the files. Those left by a job that
// was killed do no harm, but jobs that run at once need different paths.
func ShareIDByFile(ctx context.Context, path string, rank, size int) (id ID, err error) {
	const op = "ShareIDByFile"
	if ctx == nil || path == "" {
		return id, wrap(op, nd.Invalid("the context.Context is nil, or the path is empty; pass both"))
	}
	if err := checkRank(rank, size); err != nil {
		return id, wrap(op, err)
	}
	if rank > 0 {
		if id, err = (mailbox{path, rank}).ask(ctx); err != nil {
			return ID{}, wrap(op, err)
		}
		return id, wrap(op, id.checkShared())
	}
	id, refusal := NewID()
	if err := cmp.Or(refusal, wrap(op, answerAll(ctx, path, size, id))); err != nil {
		return ID{}, err
	}
	return id, nil
}

// mailbox is one rank's two files. The rank writes a random question. Rank 0 answers with the question
// and the ID, so an old answer is never believed. The rank then removes both, which tells rank 0.
type mailbox struct {
	path string
	rank int
}

func (m mailbox) question() string { return fmt.Sprintf("%s.%d.question", m.path, m.rank) }
func (m mailbox) answer() string   { return fmt.Sprintf("%s.%d.answer", m.path, m.rank) }

func (m mailbox) ask(ctx context.Context) (id ID, err error) {
	question := rand.Text()
	if err := post(m.question(), question); err != nil {
		return id, err
	}
	defer os.Remove(m.answer())
	defer os.Remove(m.question())
	err = poll(ctx, "rank 0 to write "+m.answer(), func() (bool, error) {
		answer, err := collect(m.answer())
		rest, fresh := strings.CutPrefix(answer, question)
		if fresh = fresh && len(rest) == len(id); fresh {
			copy(id[:], rest)
		}
		return fresh, err
	})
	return id, err
}

func answerAll(ctx context.Context, path string, size int, id ID) error {
	return cmp.Or(together(size-1, func(i int) error {
		m, answered := mailbox{path, i + 1}, ""
		defer os.Remove(m.answer())
		return poll(ctx, fmt.Sprintf("rank %d to write %s and take its answer", m.rank, m.question()), func() (bool, error) {
			question, err := collect(m.question())
			if err != nil || question == "" || question == answered {
				return question == "" && answered != "", err
			}
			answered = question
			return false, post(m.answer(), question+string(id[:]))
		})
	})...)
}

func post(path, text string) error {
	return whole.Write(whole.File{Path: path, Write: func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}})
}

// collect returns a file's text, which is empty if there is none yet.
func collect(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESTALE) { // NFS says that of one just replaced
		return "", nil
	}
	return string(text), err
}

func poll(ctx context.Context, what string, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		}
	}
}
