package pass

import (
	"github.com/oxicuda-go/oxicuda/driver"
	"github.com/oxicuda-go/oxicuda/fft/internal/arith"
	"github.com/oxicuda-go/oxicuda/launch"
	"github.com/oxicuda-go/oxicuda/launch/kit"
	"github.com/oxicuda-go/oxicuda/memory"
)

// stage is a pass, and any that is joined to it, ready to launch.
type stage struct {
	Pass
	code   *kernel
	parts  []part // for each of those
	shared int
}

// part is a pass's tables on the device.
type part struct {
	*needs
	precision arith.Precision
	numbers   memory.Buffer[byte]
	indices   memory.Buffer[int32]
}

func (st *stage) prepare(s *driver.Stream, p Pass) error {
	st.Pass, st.code = p, p.kernel()
	if err := launch.Compile(s.Context(), st.code.Kernel); err != nil {
		return err
	}
	for i, n := range *st.code.needs.Load() {
		st.parts, st.shared = append(st.parts, part{needs: n, precision: p.Tile.Precision}), max(st.shared, n.shared)
		if err := st.parts[i].upload(s); err != nil {
			return err
		}
	}
	return nil
}

func (x *part) upload(s *driver.Stream) (err error) {
	if x.indices, err = memory.From(s, x.needs.indices.Values()); err != nil {
		return err
	}
	numbers := x.needs.numbers.Values()
	if x.precision == arith.Double {
		x.numbers, err = upload(s, numbers)
		return err
	}
	rounded := make([]complex64, len(numbers))
	for i, number := range numbers {
		rounded[i] = complex64(number)
	}
	x.numbers, err = upload(s, rounded)
	return err
}

func upload[T any](s *driver.Stream, host []T) (memory.Buffer[byte], error) {
	b, err := memory.From(s, host)
	return Bytes(b), err
}

// buffers returns those that a stage reads first, that it goes by way of, and that it writes last.
func (st *stage) buffers(c Call) (from, between, to Buffer) {
	j := st.Then
	switch {
	case j == nil:
		return st.From, st.To, st.To
	case j.InPlace && st.From == Src && !memory.Overlap(c.Dst, c.Src):
		return st.From, j.To, j.To
	}
	return st.From, st.To, j.To
}

func (st *stage) run(r *run, f factors, extra []any) error {
	tiles, most := st.tiles(), r.maxGrid/st.Tile.Cluster()
	// A kernel that looped over tiles would keep every index in a register between them.
	for done := 0; done < tiles; done += most {
		args, first, step := kit.Args(), done, 1
		if st.Backward {
			first, step = tiles-1-done, -1
		}
		st.parts[0].pass(args, r.buffers[st.To], r.buffers[st.From], f, st.Lines, step*st.Ahead)
		if args.AddInts(first, step); st.Hooks != nil || st.Args {
			args.Add(extra...)
		}
		if err := kit.Run(r.s, st.code.Kernel, launch.Grid(min(tiles-done, most)*st.Tile.Cluster()).Shared(st.shared), args); err != nil {
			return err
		}
	}
	return nil
}

func (st *stage) runJoined(r *run, f factors) error {
	tallies, err := memory.Scratch[uint32](r.s, kit.CeilDiv(st.tiles(), tallied))
	if err != nil {
		return err
	}
	defer tallies.Close()
	from, between, to := st.buffers(r.Call)
	err = tallies.Clear(r.s)
	for done, blocks := 0, st.blocks(); done < blocks && err == nil; done += r.maxGrid {
		args := kit.Args()
		st.parts[0].pass(args, r.buffers[between], r.buffers[from], factors{f.sign, 1, 1}, st.Lines, st.Ahead)
		st.parts[1].pass(args, r.buffers[to], r.buffers[between], factors{1, f.re, f.im}, st.Then.Lines, 0)
		args.AddInts(done, st.Then.Lead)
		launch.AddBuffer(args, tallies)
		err = kit.Run(r.s, st.code.Kernel, launch.Grid(min(blocks-done, r.maxGrid)).Shared(st.shared), args)
	}
	return err
}

func (x *part) pass(args *launch.Args, out, in memory.Buffer[byte], f factors, lines, ahead int) {
	add := addReals[float32]
	if x.precision == arith.Double {
		add = addReals[float64]
	}
	add(args, x.numbers)
	launch.AddBuffer(args, x.indices)
	add(args, in)
	add(args, out)
	args.AddFloats(f.sign, f.re, f.im)
	args.AddInts(lines, ahead)
}

func addReals[F float32 | float64](args *launch.Args, b memory.Buffer[byte]) {
	reals, _ := memory.Reinterpret[F](b) // it was a buffer of these, or of pairs of them
	launch.AddBuffer(args, reals)
}
