// Copies or clears bytes at any offsets, a word of the destination at a time.
// The function `source`, which returns a word of the source, is added to this.

struct Args {
    to: u32,
    origin: u32,
    size: u32,
    keep: u32, // the bits of the source that are kept: all of them, or none
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read_write> dst: array<u32>;

// The count bytes of the source that start at byte `at`, in the low bits.
fn gather(at: u32, count: u32) -> u32 {
    let skip = at % 4u;
    var bytes = source(at / 4u) >> (8u * skip);
    if skip + count > 4u {
        bytes |= source(at / 4u + 1u) << (32u - 8u * skip);
    }
    return bytes & args.keep;
}

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
    let end = args.to + args.size;
    for (var w = args.to / 4u + id.x; 4u * w < end; w += 128u * grid.x) {
        let first = max(4u * w, args.to);
        let count = min(4u * w + 4u, end) - first;
        let bytes = gather(args.origin + (first - args.to), count);
        if count == 4u {
            dst[w] = bytes;
        } else {
            dst[w] = insertBits(dst[w], bytes, 8u * (first % 4u), 8u * count);
        }
    }
}
