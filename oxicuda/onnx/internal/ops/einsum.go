package ops

import (
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	op.Register(op.Spec{Name: "Einsum", MinIn: 1, MaxIn: op.Many, Attrs: "equation", Check: checking(equation), Plan: einsum})
}

// label names a dimension: it is a letter, or below zero it counts back from the end of an ellipsis.
type label = rune

const ellipsis = "*" // as terms are kept

// equation returns the terms of the inputs, and then that of the output.
func equation(n *op.Node) []string {
	n.Needs("equation")
	text := n.Text("equation", "")
	op.Require(!strings.Contains(text, ellipsis), "%q is not an equation", text)
	left, right, explicit := strings.Cut(strings.NewReplacer(" ", "", "...", ellipsis).Replace(text), "->")
	letter := func(c rune) bool { return 'A' <= c && c <= 'Z' || 'a' <= c && c <= 'z' }
	if !explicit {
		right = ellipsis
		for c := 'A'; c <= 'z'; c++ {
			if letter(c) && strings.Count(left, string(c)) == 1 {
				right += string(c)
			}
		}
	}
	terms := append(strings.Split(left, ","), right)
	for _, term := range terms {
		op.Require(strings.TrimFunc(strings.Replace(term, ellipsis, "", 1), letter) == "", "%q is not an equation", text)
	}
	return terms
}

// labels returns those of a term whose ellipsis, if it has one, stands for that many dimensions.
func labels(term string, hidden int) []label {
	before, after, found := strings.Cut(term, ellipsis)
	all := []label(before)
	for i := hidden; found && i > 0; i-- {
		all = append(all, label(-i))
	}
	return append(all, []label(after)...)
}

// factor is a value with a different label on each dimension. None has size one, so nothing is left to broadcast.
type factor struct {
	*op.Value
	labels []label
}

// contraction multiplies factors from left to right, as matrices.
type contraction struct {
	*op.Node
	sizes map[label]int
}

func einsum(n *op.Node) {
	in, terms := variadic(n), equation(n)
	op.Require(len(terms) == len(in)+1, "its equation has %d inputs, and it has %d", len(terms)-1, len(in))
	numbers.check(in[0].Type)
	c, factors, hidden := contraction{n, map[label]int{}}, make([]factor, len(in)), 0
	for i, v := range in {
		more := v.Rank() - len(labels(terms[i], 0))
		all := labels(terms[i], more)
		op.Require(len(all) == v.Rank(), "term %d of its equation does not fit %v", i, v)
		factors[i], hidden = c.factor(v, all), max(hidden, more)
	}
	wanted := labels(terms[len(in)], hidden)
	for i, l := range wanted {
		_, known := c.sizes[l]
		op.Require(known && !slices.Contains(wanted[:i], l), "the output's label %c must be in an input, and there once", l)
	}
	result := factors[0]
	for i, f := range factors[1:] {
		needed := slices.Clone(wanted)
		for _, later := range factors[i+2:] {
			needed = append(needed, later.labels...)
		}
		result = c.multiply(c.sum(result, slices.Concat(needed, f.labels)), c.sum(f, slices.Concat(needed, result.labels)), needed)
	}
	result = c.sum(result, wanted)
	order, _ := sift(wanted, result.labels)
	n.Set(0, c.arrange(result, order, c.shape(wanted)))
}

// sift parts labels into those that are among others, and the rest.
func sift(all, others []label) (among, rest []label) {
	for _, l := range all {
		if slices.Contains(others, l) {
			among = append(among, l)
		} else {
			rest = append(rest, l)
		}
	}
	return among, rest
}

func (c contraction) shape(all []label) []int {
	shape := make([]int, len(all))
	for i, l := range all {
		shape[i] = c.sizes[l]
	}
	return shape
}

// factor notes an input's sizes, and returns the view of its diagonal along any label that repeats.
func (c contraction) factor(v *op.Value, all []label) factor {
	var f factor
	for dim, l := range all {
		size := v.Shape[dim]
		known, ok := c.sizes[l]
		op.Require(size == v.Shape[slices.Index(all, l)] && (!ok || known == size || known == 1 || size == 1),
			"dimension %d of %v differs from another with its label", dim, v)
		if !ok || size != 1 {
			c.sizes[l] = size
		}
		if size != 1 && !slices.Contains(f.labels, l) {
			f.labels = append(f.labels, l)
		}
	}
	shape := c.shape(f.labels)
	if nd.Count(shape) == v.Len() {
		f.Value = c.Reshaped(v, shape...)
		return f
	}
	moves := make([][]int, len(all))
	for dim, l := range all {
		if moves[dim] = make([]int, len(shape)); v.Shape[dim] != 1 {
			moves[dim][slices.Index(f.labels, l)] = 1
		}
	}
	f.Value = restrided(c.Node, v, shape, moves)
	return f
}

// sum adds along every label that is not needed.
func (c contraction) sum(f factor, needed []label) factor {
	kept, gone := sift(f.labels, needed)
	if gone == nil {
		return f
	}
	return factor{c.Emit("ReduceSum", op.Attrs{"keepdims": 0}, f.Value, op.Ints(f.dims(gone)...)), kept}
}

func (f factor) dims(all []label) []int {
	dims := make([]int, len(all))
	for i, l := range all {
		dims[i] = slices.Index(f.labels, l)
	}
	return dims
}

// arrange returns a factor with its labels in that order, in a shape of as many elements.
func (c contraction) arrange(f factor, order []label, shape []int) *op.Value {
	return c.Reshaped(c.Permuted(f.Value, f.dims(order)...), shape...)
}

func (c contraction) multiply(a, b factor, needed []label) factor {
	shared, rows := sift(a.labels, b.labels)
	_, columns := sift(b.labels, a.labels)
	batch, inner := sift(shared, needed)
	matrices := func(f factor, down, across []label) *op.Value {
		return c.arrange(f, slices.Concat(batch, down, across), append(c.shape(batch), nd.Count(c.shape(down)), nd.Count(c.shape(across))))
	}
	product := "MatMul"
	if inner == nil {
		product = "Mul"
	}
	all := slices.Concat(batch, rows, columns)
	return factor{c.Reshaped(c.Emit(product, nil, matrices(a, rows, inner), matrices(b, inner, columns)), c.shape(all)...), all}
}
