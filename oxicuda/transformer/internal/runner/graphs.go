package runner

import (
	"errors"
	"slices"

	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/memory"
	"github.com/oxicuda-go/oxicuda/oxicuda/transformer/internal/model"
)

// maxGraphs bounds the memory that graphs keep for their temporaries.
const maxGraphs = 64

type graphKey struct {
	model *model.Model
	shape model.Shape
}

// graph is a recorded pass, and the buffer that it reads its numbers from.
type graph struct {
	key     graphKey
	graph   *driver.Graph
	numbers memory.Buffer[int32]
}

// graphs is in order of use, with the latest last.
type graphs []graph

// replay uploads numbers and replays a key's graph, which it records if there is none.
func (gs *graphs) replay(s *driver.Stream, key graphKey, numbers []int32, record func(*driver.Stream, memory.Buffer[int32]) error) (err error) {
	g := graph{key: key}
	if i := slices.IndexFunc(*gs, func(g graph) bool { return g.key == key }); i >= 0 {
		g = (*gs)[i]
		*gs = slices.Delete(*gs, i, i+1)
	} else {
		if len(*gs) == maxGraphs {
			(*gs)[:1].close()
			*gs = slices.Delete(*gs, 0, 1)
		}
		if g.numbers, err = memory.Scratch[int32](s, len(numbers)); err != nil {
			return err
		}
		if g.graph, err = s.Context().Capture(func(s *driver.Stream) error { return record(s, g.numbers) }); err != nil {
			return errors.Join(err, g.numbers.Close())
		}
	}
	*gs = append(*gs, g)
	if err := g.numbers.CopyFrom(s, numbers); err != nil {
		return err
	}
	return g.graph.Replay(s)
}

func (gs graphs) close() {
	for _, g := range gs {
		_ = errors.Join(g.graph.Close(), g.numbers.Close()) // a fault is the stream's to report
	}
}
