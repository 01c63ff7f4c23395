package device

import (
	"encoding/binary"
	"slices"

	"github.com/oxicuda-go/oxicuda/backend/webgpu/internal/host"
)

const (
	// maxCommands cuts a long list into batches, so that the device runs one
	// while the next is encoded.
	maxCommands = 256
	maxInFlight = 8
	// stagingSize is what a batch can carry each way: a chunk, and its trimmings.
	stagingSize = chunk + 64<<10
	// Two readback buffers let the host empty one while the device fills the other.
	readbacks = 2
)

// pump turns ready work into submissions, and reports what has finished.
type pump struct {
	dev *device
	// staging holds a batch's arguments and uploads. Writes to it take their turn
	// in the device's queue, so every batch can use it from the start.
	staging   *memory
	readbacks []host.Buffer // all of them
	spare     []host.Buffer // those that no batch has
	movers    movers

	list     worklist
	from, to int // the range of list.data that the open batch carries
	commands []host.Command
	open     *batch
	inFlight []*batch
}

// batch is one submission, and what is to be done when it has finished.
type batch struct {
	submission host.Submission // nil if it had no commands
	readback   host.Buffer
	readSize   int
	parts      []host.Part
	marks      []*mark // all at its end
	ticks      [host.TimestampSize]byte
}

func (p *pump) init(d *device) (err error) {
	p.dev, p.open = d, new(batch)
	if p.staging, err = d.alloc(stagingSize, host.Uniform); err != nil {
		return err
	}
	for range readbacks {
		b, err := d.host.NewBuffer(stagingSize, host.Readback)
		if err != nil {
			return err
		}
		p.readbacks, p.spare = append(p.readbacks, b), append(p.spare, b)
	}
	return nil
}

func (p *pump) release() {
	if p.staging != nil {
		p.staging.buffer.Release()
	}
	for _, b := range p.readbacks {
		b.Release()
	}
}

// run works until the device faults, or is closed and has nothing left to do.
func (p *pump) run() error {
	for p.take() {
		for i := range p.list.items {
			if err := p.add(&p.list.items[i]); err != nil {
				return err
			}
		}
		if err := p.flush(); err != nil {
			return err
		}
		if err := p.retireTo(len(p.inFlight) - 1); err != nil {
			return err
		}
	}
	return nil
}

// take gets the ready work, and waits for some if none is in flight.
func (p *pump) take() bool {
	p.list.reset()
	p.from, p.to = 0, 0
	d := p.dev
	d.mu.Lock()
	defer d.mu.Unlock()
	for len(d.ready.items) == 0 && len(p.inFlight) == 0 && d.err() == nil {
		if d.closing {
			return false
		}
		d.filled.Wait()
	}
	p.list, d.ready = d.ready, p.list
	d.emptied.Broadcast()
	return d.err() == nil
}

// add puts an item in the open batch, or in a new one.
func (p *pump) add(it *item) error {
	if it.kind == opMark {
		return p.addMark(it.mark)
	}
	// A mark ends its batch, lest its waiters wait for later work too.
	if len(p.open.marks) > 0 || len(p.commands) >= maxCommands ||
		it.data.to-p.from > stagingSize || p.open.readSize+len(it.into) > chunk {
		if err := p.flush(); err != nil {
			return err
		}
	}
	p.to = it.data.to
	switch it.kind {
	case opDispatch:
		return p.dispatch(it, it.pipeline, p.list.bound[it.bound.from:it.bound.to], it.grid)
	case opDownload:
		return p.download(it)
	default:
		return p.move(it)
	}
}

func (p *pump) addMark(m *mark) error {
	p.open.marks = append(p.open.marks, m)
	if !m.timed || p.dev.period > 0 {
		return nil
	}
	// Its time is when the host sees it done, so the host must be looking.
	if err := p.flush(); err != nil {
		return err
	}
	return p.retireTo(0)
}

// dispatch runs a pipeline whose arguments are the item's data.
func (p *pump) dispatch(it *item, pipe *pipeline, bound []*memory, grid [3]int) error {
	group, err := p.dev.groups.get(pipe, p.staging, bound)
	if err == nil {
		p.commands = append(p.commands, host.Command{Op: host.Dispatch, Group: group, Grid: grid, SrcOffset: it.data.from - p.from})
	}
	return err
}

// download copies the whole words that cover the source.
func (p *pump) download(it *item) error {
	skip := it.src.Offset % word
	return p.readBack(it.into, skip, host.Command{
		Op: host.Copy, Src: memoryOf(it.src).buffer, SrcOffset: it.src.Offset - skip, Size: roundUp(skip+it.src.Size, word),
	})
}

// readBack aims c at the batch's readback buffer. What it writes there, after
// the first skip bytes, will fill dst.
func (p *pump) readBack(dst []byte, skip int, c host.Command) error {
	b := p.open
	for b.readback == nil {
		if n := len(p.spare) - 1; n >= 0 {
			b.readback, p.spare = p.spare[n], p.spare[:n]
		} else if err := p.retireTo(len(p.inFlight) - 1); err != nil {
			return err
		}
	}
	c.Dst, c.DstOffset = b.readback, b.readSize
	p.commands = append(p.commands, c)
	b.parts = append(b.parts, host.Part{Offset: b.readSize + skip, Dst: dst})
	b.readSize += c.Size
	return nil
}

// flush submits the open batch.
func (p *pump) flush() (err error) {
	b, d := p.open, p.dev
	if d.period > 0 && slices.ContainsFunc(b.marks, func(m *mark) bool { return m.timed }) {
		if err := p.readBack(b.ticks[:], 0, host.Command{Op: host.Timestamp, Size: host.TimestampSize}); err != nil {
			return err
		}
	}
	if len(p.commands) == 0 && len(b.marks) == 0 {
		return nil
	}
	if p.to > p.from {
		if err := d.host.Write(p.staging.buffer, p.list.data[p.from:p.to]); err != nil {
			return err
		}
	}
	if len(p.commands) > 0 {
		if b.submission, err = d.host.Submit(p.commands); err != nil {
			return err
		}
	}
	d.groups.trim(maxGroups)
	p.inFlight = append(p.inFlight, b)
	p.open, p.commands, p.from = new(batch), p.commands[:0], p.to
	return p.retireTo(maxInFlight)
}

// retireTo finishes the oldest batches, until at most keep are in flight.
func (p *pump) retireTo(keep int) error {
	for len(p.inFlight) > max(keep, 0) {
		b := p.inFlight[0]
		p.inFlight = slices.Delete(p.inFlight, 0, 1)
		if b.submission != nil {
			if err := b.submission.Wait(); err != nil {
				return err
			}
		}
		if b.readback != nil {
			if err := p.dev.host.Read(b.readback, b.readSize, b.parts); err != nil {
				return err
			}
			p.spare = append(p.spare, b.readback)
		}
		for _, m := range b.marks {
			m.reach(binary.LittleEndian.Uint64(b.ticks[:]))
		}
	}
	return nil
}
