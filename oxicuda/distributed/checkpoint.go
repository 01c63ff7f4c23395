package distributed

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"

	"github.com/oxicuda-go/oxicuda/oxicuda/collective"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/optim"
	"github.com/oxicuda-go/oxicuda/oxicuda/tensor/safetensors"
)

// generatorsNote names the note that has each rank's seed and offset: little-endian, in hexadecimal.
const (
	generatorsNote = "distributed/generators"
	generatorBytes = 16
)

// Save has rank 0 write its checkpoint, with every rank's generator. It writes nothing if any rank
// has failed or is at another Step. Every rank returns when the file is whole, or gets the error.
func (r *Replica) Save(path string, c *optim.Checkpoint) error {
	return r.do("Replica.Save", func() error {
		// Under NCCL a failure may come after its call has returned, and spoil the weights.
		// The first wait here, on the stream of all those calls, reports it.
		if _, err := r.contents(c); err != nil {
			return err
		}
		all, err := r.gather(binary.LittleEndian.AppendUint64(generatorOf(c.Engine), uint64(c.Step)))
		if err != nil {
			return err
		} else if r.c.Rank() != 0 {
			return r.agree(nil)
		}
		var generators []byte
		for rank, state := range all {
			if step := int(binary.LittleEndian.Uint64(state[generatorBytes:])); step != c.Step {
				return r.agree(fmt.Errorf("%w: rank %d is at step %d, and rank 0 at step %d", collective.ErrMismatch, rank, step, c.Step))
			}
			generators = append(generators, state[:generatorBytes]...)
		}
		whole := *c
		whole.Notes = map[string]string{}
		maps.Copy(whole.Notes, c.Notes)
		whole.Notes[generatorsNote] = hex.EncodeToString(generators)
		return r.agree(whole.Save(path))
	})
}

// Load has rank 0 read a checkpoint, and give it to the others, which need not see the file. If there
// is none, the error matches [io/fs.ErrNotExist] on every rank, and the replica stays usable.
//
// Each rank gets back its own generator. The job may have another size than the one that saved: a
// rank that is new keeps its seed, and goes on from rank 0's offset.
func (r *Replica) Load(path string, c *optim.Checkpoint) error {
	return r.do("Replica.Load", func() error {
		tensors, err := r.contents(c)
		if err != nil {
			return err
		} else if err := r.compare(tensors); err != nil {
			return err
		}
		var loaded progress
		if r.c.Rank() == 0 {
			loaded, err = read(c, path)
		}
		if err := r.agree(err); err != nil {
			return err
		} else if err := r.share(&loaded, 0); err != nil {
			return err
		}
		loaded.restore(c, r.c.Rank())
		return r.overwrite(tensors)
	})
}

// contents returns all of a checkpoint's tensors, unless that of some rank cannot be used.
func (r *Replica) contents(c *optim.Checkpoint) (map[string]*tensor.Tensor, error) {
	if c == nil {
		return nil, r.agree(nd.Invalid("the checkpoint is nil"))
	}
	tensors := map[string]*tensor.Tensor{}
	add := func(prefix string, state map[string]*tensor.Tensor) {
		for name, t := range state {
			tensors[prefix+name] = t
		}
	}
	add("", c.Model)
	add("optim/scaler/", c.Scaler.State())
	for i, o := range c.Optimizers {
		add(fmt.Sprint("optim/", i, "/"), o.State())
	}
	return tensors, r.agree(cmp.Or(c.Engine.Err(), r.e.Err()))
}

// progress is what a checkpoint has besides tensors.
type progress struct {
	Step       int
	Notes      map[string]string
	Generators []byte
}

// read loads a checkpoint of [Replica.Save], or of one process.
func read(c *optim.Checkpoint, path string) (progress, error) {
	if err := c.Load(path); err != nil {
		return progress{}, err
	}
	generators, err := hex.DecodeString(c.Notes[generatorsNote])
	if err != nil || len(generators)%generatorBytes != 0 {
		return progress{}, fmt.Errorf("%s: %w: its ranks' generators are damaged", path, safetensors.ErrFormat)
	}
	delete(c.Notes, generatorsNote)
	// One process writes no note, or hands on an old one from the file that it resumed.
	if own := generatorOf(c.Engine); !bytes.HasPrefix(generators, own) {
		generators = own
	}
	return progress{c.Step, c.Notes, generators}, nil
}

func generatorOf(e *tensor.Engine) []byte {
	g := e.Generator()
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, g.Seed()), g.Offset())
}

func (p progress) restore(c *optim.Checkpoint, rank int) {
	c.Step, c.Notes = p.Step, map[string]string{}
	maps.Copy(c.Notes, p.Notes)
	state := p.Generators
	if rank < len(state)/generatorBytes {
		state = state[rank*generatorBytes:]
		c.Engine.Seed(binary.LittleEndian.Uint64(state))
	}
	c.Engine.Generator().SetOffset(binary.LittleEndian.Uint64(state[generatorBytes/2:]))
}
