package host

import "github.com/oxicuda-go/oxicuda/backend/metal/internal/mtl"

// batch is one step of a queue: a wait, and then a call on the host or a command buffer.
type batch struct {
	number uint64
	after  point
	call   func()

	commands []command
	args     []byte   // of each dispatch in turn
	uses     []use    // likewise
	endTime  *float64 // is set when the batch has finished, unless it is nil

	committed mtl.Commands
}

// command is a dispatch if it has a pipeline. Otherwise it is a copy, or without a source a clearing.
type command struct {
	pipeline         *mtl.Pipeline
	sizes            [2]mtl.Triple // the grid and the block
	shared           int
	argsEnd, usesEnd int // in the batch's lists

	dst, src place
	size     int
}

// use is a buffer that a dispatch reaches by address.
type use struct {
	buffer mtl.Buffer
	usage  mtl.Usage
}

// encoder writes a queue's command buffers. Metal lets encoders overlap, even those of
// different command buffers, so each waits for a fence that the one before it updates.
type encoder struct {
	queue   mtl.Queue
	fence   mtl.Fence
	started bool       // the fence has been updated
	empty   mtl.Buffer // that empty buffers point into
}

// commit encodes a batch, and hands it to the GPU. It reports false if Metal had no room for it.
func (e *encoder) commit(b *batch) bool {
	commands := e.queue.NewCommands()
	if commands.IsNil() {
		return false
	}
	args, uses := 0, 0
	for rest := b.commands; len(rest) > 0; {
		computes := rest[0].pipeline != nil
		pass := e.begin(commands, computes)
		if pass.IsNil() {
			commands.Release()
			return false
		}
		for ; len(rest) > 0 && computes == (rest[0].pipeline != nil); rest = rest[1:] {
			if c := &rest[0]; computes {
				c.dispatch(pass, b.args[args:c.argsEnd], b.uses[uses:c.usesEnd])
				args, uses = c.argsEnd, c.usesEnd
			} else {
				c.blit(pass)
			}
		}
		pass.Update(e.fence)
		pass.End()
		e.started = true
	}
	commands.Commit()
	b.committed = commands
	return true
}

func (e *encoder) begin(commands mtl.Commands, computes bool) (pass mtl.Encoder) {
	if computes {
		pass = commands.Compute()
		pass.Use(e.empty, mtl.ResourceUsageRead)
	} else {
		pass = commands.Blit()
	}
	if e.started {
		pass.Wait(e.fence)
	}
	return pass
}

func (c *command) dispatch(pass mtl.Encoder, args []byte, uses []use) {
	pass.SetPipeline(c.pipeline)
	pass.SetArguments(args)
	if c.shared > 0 {
		pass.SetShared(c.shared)
	}
	for _, u := range uses {
		pass.Use(u.buffer, u.usage)
	}
	pass.Dispatch(&c.sizes)
}

func (c *command) blit(pass mtl.Encoder) {
	if c.src.buffer.IsNil() {
		pass.Zero(c.dst.buffer, c.dst.offset, c.size)
	} else {
		pass.Copy(c.dst.buffer, c.dst.offset, c.src.buffer, c.src.offset, c.size)
	}
}
