package wgsl

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oxicuda-go/oxicuda/internal/ir"
)

// module prints the whole text. The body comes first, as it decides which helpers are declared.
func (p *printer) module() string {
	for in := range p.kernel.Body.All() {
		for _, a := range in.Args {
			p.used[a] = true
		}
	}
	fields := p.arguments()
	var globals strings.Builder
	for _, s := range p.stores {
		switch {
		case s.space == ir.Local:
			p.line("%s", s.declaration())
		case s.carried:
			fields = append(fields, s.declaration())
		default:
			fmt.Fprintln(&globals, s.declaration())
		}
	}
	p.block(p.kernel.Body)

	var out strings.Builder
	fmt.Fprintf(&out, "// %s\n\n", comment(p.kernel.Name))
	if p.hasSubgroups() && !p.target.Naga {
		// The builder's rule, that every lane takes part, is more than a compiler can prove.
		out.WriteString("enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n\n")
	}
	fmt.Fprintf(&out, "struct Args {\n\t%s,\n}\n\n@group(0) @binding(0) var<uniform> args: Args;\n", strings.Join(fields, ",\n\t"))
	out.WriteString(globals.String())
	for _, h := range slices.Sorted(maps.Keys(p.helpers)) {
		fmt.Fprintf(&out, "\n%s\n", h)
	}
	fmt.Fprintf(&out, "\n%s {\n%s}\n", p.signature(), p.body.String())
	return out.String()
}

// arguments names the parameters, and returns the fields that [Program.AppendArgs] fills.
func (p *printer) arguments() []string {
	fields := []string{"first_block: vec4<i32>", "grid: vec4<i32>"}
	params, offsets := p.kernel.Params[:len(p.program.params)], p.kernel.Params[len(p.program.params):]
	for i, param := range params {
		switch {
		case param.Kind == ir.BufferParam:
			fields = append(fields, fmt.Sprintf("len%d: i32", i), fmt.Sprintf("offset%d: i32", i))
			p.names[offsets[0].Value], offsets = fmt.Sprintf("args.offset%d", i), offsets[1:]
		case param.Type == ir.Bool:
			fields = append(fields, fmt.Sprintf("@size(%d) arg%d: u32", paramBytes, i))
			p.define(param.Value, fmt.Sprintf("args.arg%d != 0u", i))
		default:
			fields = append(fields, fmt.Sprintf("@size(%d) arg%d: %s", paramBytes, i, typeOf(param.Type)))
			p.names[param.Value] = fmt.Sprintf("args.arg%d", i)
		}
	}
	return fields
}

func (p *printer) length(a *ir.Array) string {
	return fmt.Sprintf("args.len%d", slices.Index(p.kernel.Params, a.Param))
}

func (p *printer) signature() string {
	size := p.kernel.Block
	inputs := []string{
		"@builtin(workgroup_id) block: vec3<u32>",
		"@builtin(local_invocation_id) thread: vec3<u32>",
	}
	if p.hasSubgroups() {
		size = [3]int{size[0] * size[1] * size[2], 1, 1}
		inputs = append(inputs, "@builtin(subgroup_invocation_id) lane: u32", "@builtin(subgroup_size) lanes: u32")
	}
	return fmt.Sprintf("@compute @workgroup_size(%d, %d, %d)\nfn %s(\n\t%s,\n)", size[0], size[1], size[2], Entry, strings.Join(inputs, ",\n\t"))
}
