package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd"
	"github.com/oxicuda-go/oxicuda/oxicuda/internal/nd/each"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/graph"
	"github.com/oxicuda-go/oxicuda/oxicuda/onnx/internal/op"
)

func init() {
	stop := func(*op.Node) { op.Fail(errControl) }
	op.Register(
		op.Spec{Name: "If", MinIn: 1, Attrs: "then_branch else_branch", Check: checkIf, Plan: stop},
		op.Spec{Name: "Loop", MaxIn: op.Many, Attrs: "body", Containers: true, Check: checkLoop, Plan: stop},
		op.Spec{
			Name: "Scan", Since: 9, MinIn: 1, MaxIn: op.Many, Check: checkScan, Plan: stop,
			Attrs: "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
		},
		op.Spec{Name: "SequenceMap", MinIn: 1, MaxIn: op.Many, Attrs: "body", Containers: true, Check: checkMap, Plan: stop},
	)
}

// checkGraph fails unless a graph has so many inputs, and enough outputs for the node's, some others and the state.
func checkGraph(n *op.Node, name string, inputs, others, state int) {
	g := n.Graph(name)
	op.Require(len(g.Inputs) == inputs, "%s has %d inputs, and should have %d", name, len(g.Inputs), inputs)
	outputs := others + max(len(n.Out), state)
	op.Require(len(g.Outputs) >= outputs, "%s has %d outputs, and should have %d", name, len(g.Outputs), outputs)
	op.Require(!slices.Contains(n.Source.Inputs[min(2*others, len(n.Source.Inputs)):], ""), "an input is left out")
}

func checkIf(n *op.Node) {
	checkGraph(n, "then_branch", 0, 0, 0)
	checkGraph(n, "else_branch", 0, 0, 0)
}

func checkLoop(n *op.Node) {
	state := max(len(n.Source.Inputs)-2, 0)
	checkGraph(n, "body", 2+state, 1, state)
}

func checkScan(n *op.Node) {
	inputs, scanned := len(n.Source.Inputs), n.Int("num_scan_inputs", 0)
	op.Require(0 < scanned && scanned <= inputs, "it scans %d of %d inputs", scanned, inputs)
	checkGraph(n, "body", inputs, 0, inputs-scanned)
}

func checkMap(n *op.Node) { checkGraph(n, "body", len(n.Source.Inputs), 0, 0) }

func branchOf(n *graph.Node, taken bool) *graph.Graph {
	if taken {
		return n.Attrs["then_branch"].(*graph.Graph)
	}
	return n.Attrs["else_branch"].(*graph.Graph)
}

// flow runs one node that has graphs. Its methods fail as planning does.
type flow struct {
	*run
	node  *op.Node // for its attributes
	outer *frame
	state []*Value   // held
	kept  [][]*Value // held: each further output of each iteration
}

func (r *run) control(n *graph.Node, f *frame) (outputs []*Value, err error) {
	in := make([]*Value, max(len(n.Inputs), 2))
	for i, name := range n.Inputs {
		if name != "" {
			in[i] = f.get(name)
		}
	}
	c := &flow{run: r, node: &op.Node{Attrs: n.Attrs}, outer: f}
	defer func() { release(append(slices.Concat(c.kept...), c.state...)...) }()
	err = op.Try(nil, func() {
		switch n.Op {
		case "If":
			c.state = op.Must(r.graph(branchOf(n, c.number(in[0]) != 0), nil, f))
		case "Loop":
			c.loop(in[0], in[1], in[2:])
		case "Scan":
			c.scan(in[:len(n.Inputs)])
		default:
			c.sequenceMap(in[:len(n.Inputs)])
		}
		outputs, c.state = c.state, nil
	})
	return outputs, err
}

func (c *flow) number(v *Value) int64 {
	_, shape := v.Describe()
	op.Require(v.Kind == graph.Tensor && nd.Count(shape) == 1, "a condition or a count has the shape %v, and should be one number", shape)
	return op.Must(v.Fetch(c.ctx, c.s)).Int(0)
}

// begin sets the state that is carried from one iteration to the next.
func (c *flow) begin(body *graph.Graph, state []*Value) {
	for _, v := range state {
		c.state = append(c.state, retain(v))
	}
	c.kept = make([][]*Value, len(body.Outputs)-len(state))
}

// iterate runs the body once. Its inputs are not constants to it, or each iteration would need a plan.
func (c *flow) iterate(body *graph.Graph, in []*Value) {
	out := op.Must(c.graph(body, in, c.outer))
	release(c.state...)
	c.state = out[:len(c.state):len(c.state)]
	for i, v := range out[len(c.state):] {
		c.kept[i] = append(c.kept[i], v)
	}
}

func asData(values []*Value) []*Value { return (&Value{Items: values}).data().Items }

func (c *flow) loop(limit, condition *Value, state []*Value) {
	body, count := c.node.Graph("body"), int64(math.MaxInt64)
	if limit != nil {
		count = c.number(limit)
	}
	yes := &Value{Host: new(nd.HostOf([]bool{true})), constant: true}
	checked := condition != nil || limit == nil
	if condition == nil {
		condition = yes
	}
	c.begin(body, append([]*Value{condition}, state...))
	for i := int64(0); i < count && (!checked || c.number(c.state[0]) != 0); i++ {
		c.iterate(body, append([]*Value{{Host: new(nd.HostOf([]int64{i}))}, yes}, asData(c.state[1:])...))
	}
	c.stackAll(body, nil, nil)
	release(c.state[0])
	c.state = c.state[1:]
}

func (c *flow) scan(in []*Value) {
	body, first := c.node.Graph("body"), len(in)-c.node.Int("num_scan_inputs", 0)
	axes, backwards := c.node.Ints("scan_input_axes"), c.node.Ints("scan_input_directions")
	c.begin(body, in[:first])
	var scanned []nd.Array // along dimension 0
	for i, v := range in[first:] {
		v = op.Must(v.onDevice(c.s))
		defer release(v)
		scanned = append(scanned, v.Array.Permute(toFront(op.Must(nd.Axis(at(axes, i), v.Array.Rank())), v.Array.Rank())...))
		op.Require(scanned[i].Shape[0] == scanned[0].Shape[0], "it scans lengths of %d and %d", scanned[0].Shape[0], scanned[i].Shape[0])
	}
	for count, step := scanned[0].Shape[0], 0; step < count; step++ {
		operands := asData(c.state)
		for i, a := range scanned {
			if at(backwards, i) == 0 {
				operands = append(operands, &Value{Array: a.Pick(0, step)})
			} else {
				operands = append(operands, &Value{Array: a.Pick(0, count-1-step)})
			}
		}
		c.iterate(body, operands)
	}
	c.stackAll(body, c.node.Ints("scan_output_axes"), c.node.Ints("scan_output_directions"))
	for i, v := range c.state[:first] { // one may be a slice of what is about to be released
		if v.holds == nil && !v.Array.Absent() {
			c.state[i] = owning(op.Must(v.clone(c.s)))
		}
	}
}

func (c *flow) sequenceMap(in []*Value) {
	op.Require(in[0].Kind == graph.Sequence, "its first input is not a sequence")
	body := c.node.Graph("body")
	c.begin(body, nil)
	for step := range in[0].Items {
		operands := slices.Clone(in)
		for i, v := range in {
			if v.Kind == graph.Sequence {
				op.Require(len(v.Items) == len(in[0].Items), "its sequences have %d and %d items", len(in[0].Items), len(v.Items))
				operands[i] = v.Items[step].data()
			}
		}
		c.iterate(body, operands)
	}
	for _, items := range c.kept {
		c.state = append(c.state, retain(&Value{Kind: graph.Sequence, Items: items}))
	}
}

// stackAll appends to the state each further output, with its iterations along a new dimension.
func (c *flow) stackAll(body *graph.Graph, axes, backwards []int) {
	for i, items := range c.kept {
		declared := body.Outputs[len(c.state)]
		t, shape := cmp.Or(declared.Type, nd.Float32), make([]int, len(declared.Shape))
		for dim, d := range declared.Shape {
			shape[dim] = max(d.Size, 0)
		}
		if len(items) > 0 {
			t, shape = items[0].Describe()
		}
		axis := op.Must(nd.Axis(at(axes, i), len(shape)+1))
		all := op.Must(nd.New(c.s, t, slices.Insert(slices.Clone(shape), axis, len(items))...))
		c.state = append(c.state, owning(all))
		if at(backwards, i) != 0 {
			slices.Reverse(items)
		}
		for step, v := range items {
			of, is := v.Describe()
			op.Require(of == t && slices.Equal(is, shape), "output %q is %v%v in one iteration, and %v%v in another", declared.Name, t, shape, of, is)
			v = op.Must(v.onDevice(c.s))
			err := each.Copy(c.s, all.Pick(axis, step), v.Array)
			release(v)
			op.Fail(err)
		}
	}
}

// at returns an element of a list that defaults to zeros.
func at(list []int, i int) int {
	if i < len(list) {
		return list[i]
	}
	return 0
}

func toFront(axis, rank int) []int {
	return append([]int{axis}, slices.Delete(nd.RowMajor(rank), axis, axis+1)...)
}
