package ir

// Clone returns a copy of k that shares nothing that a pass may change.
func Clone(k *Kernel) *Kernel {
	c := cloner{copies[Param]{}, copies[Array]{}, copies[Var]{}, copies[Value]{}}
	out := *k
	out.Params = c.params.all(k.Params)
	for _, p := range out.Params {
		if p.Value, p.Array = c.values.of(p.Value), c.arrays.of(p.Array); p.Array != nil {
			p.Array.Param = p
		}
	}
	out.Arrays = c.arrays.all(k.Arrays)
	out.Body = c.block(k.Body)
	return &out
}

type cloner struct {
	params copies[Param]
	arrays copies[Array]
	vars   copies[Var]
	values copies[Value]
}

func (c cloner) block(b *Block) *Block {
	out := &Block{Instrs: make([]*Instr, len(b.Instrs))}
	for i, old := range b.Instrs {
		in := &Instr{
			Op: old.Op, Attr: old.Attr, Pos: old.Pos,
			Results: c.values.all(old.Results), Args: c.values.all(old.Args),
			Arrays: c.arrays.all(old.Arrays), Vars: c.vars.all(old.Vars),
		}
		for _, r := range in.Results {
			r.Def = in
		}
		for _, inner := range old.Blocks {
			in.Blocks = append(in.Blocks, c.block(inner))
		}
		switch a := in.Attr.(type) {
		case Length:
			in.Attr = Length{c.arrays.of(a.Array)}
		case Tensor:
			in.Attr = Tensor{c.params.of(a.Param), a.Multicast}
		}
		out.Instrs[i] = in
	}
	return out
}

// copies makes one shallow copy of each object that it is asked for.
type copies[T any] map[*T]*T

func (c copies[T]) of(old *T) *T {
	if old != nil && c[old] == nil {
		c[old] = new(*old)
	}
	return c[old]
}

func (c copies[T]) all(old []*T) []*T {
	out := make([]*T, len(old))
	for i, x := range old {
		out[i] = c.of(x)
	}
	return out
}
