package wgsl

import (
	"fmt"
	"strings"
)

// helper is the text of a WGSL function, which a shader declares if it calls it.
type helper string

// call returns a call of h.
func (p *printer) call(h helper, args ...string) string {
	p.helpers[h] = true
	_, rest, _ := strings.Cut(string(h), "fn ")
	name, _, _ := strings.Cut(rest, "(")
	return apply(name, args...)
}

func apply(function string, args ...string) string {
	return function + "(" + strings.Join(args, ", ") + ")"
}

// identity returns a function that hides a value from the rules for constant expressions.
func identity(t scalar) helper {
	return helper(fmt.Sprintf("fn runtime_%[1]s(x: %[1]s) -> %[1]s { return x; }", t))
}

const mulHiU32 helper = `fn mul_hi_u32(a: u32, b: u32) -> u32 {
	let low = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
	let middle = (a & 0xffffu) * (b >> 16u) + (low & 0xffffu);
	return (a >> 16u) * (b >> 16u) + (low >> 16u) + (middle >> 16u);
}`

// mulHiI32 calls mulHiU32.
const mulHiI32 helper = `fn mul_hi_i32(a: i32, b: i32) -> i32 {
	return i32(mul_hi_u32(u32(a), u32(b))) - ((a >> 31u) & b) - ((b >> 31u) & a);
}`

// remI32 stands in for %, which naga hands to Vulkan, where negative operands are undefined.
const remI32 helper = `fn rem_i32(a: i32, b: i32) -> i32 { return a - a / b * b; }`

// WGSL's own conversions stop at the greatest integer that is also a float.
const (
	saturateI32 helper = `fn saturate_i32(x: f32) -> i32 {
	return select(i32(clamp(x, -2147483648f, 2147483520f)), 2147483647i, x >= 2147483648f);
}`
	saturateU32 helper = `fn saturate_u32(x: f32) -> u32 {
	return select(u32(clamp(x, 0f, 4294967040f)), 4294967295u, x >= 4294967296f);
}`
)

// roundU32 rounds once. WGSL allows either neighbour, and devices that convert
// only signed integers use that freedom above 2³¹. Halving keeps a sticky bit.
const roundU32 helper = `fn round_u32(x: u32) -> f32 {
	return select(f32(i32(x)), 2f * f32(i32((x >> 1u) | (x & 1u))), x >= 0x80000000u);
}`

// blockAny is a barrier whose result is uniform. Its variables start as zero,
// like all in the workgroup space, and take voteBytes of it.
const blockAny helper = `var<workgroup> votes: atomic<u32>;
var<workgroup> verdict: u32;

fn block_any(cond: bool, thread: vec3<u32>) -> bool {
	if cond {
		atomicStore(&votes, 1u);
	}
	workgroupBarrier();
	if all(thread == vec3<u32>()) {
		verdict = atomicExchange(&votes, 0u);
	}
	return workgroupUniformLoad(&verdict) != 0u;
}`

const voteBytes = 2 * Granule
