"""Computes the table of operations with PyTorch, in float64, for torch.json.

    go test ./oxicuda/tensor -run Operations -python python3
"""

import json
import sys

import torch
import torch.nn.functional as F


def sdpa(*args, **options):
    return F.scaled_dot_product_attention(*args, enable_gqa=True, **options)


def band(mask, lowest, highest):
    return mask.masked_fill(torch.ones_like(mask).triu(lowest).tril(highest) == 0, -torch.inf)


def rotary(x, positions, base):
    a, b = x.chunk(2, -1)
    angles = positions[:, None, :, None] * base ** -(torch.arange(a.shape[-1], dtype=x.dtype) / a.shape[-1])
    return torch.cat([a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1)


def flat(*parts):
    return torch.cat([p.flatten() for p in parts])


def numbers(x):
    return [float(f"{n:.7g}") for n in x.double().flatten().tolist()]


def reference(case):
    inputs = [
        torch.tensor(x["Values"], dtype=getattr(torch, x["Type"].replace("float32", "float64")))
        .reshape(x["Shape"] or [])
        .requires_grad_(x["Learnt"])
        for x in case["Inputs"]
    ]
    y = eval(case["Torch"], globals() | dict(zip("abcdefg", inputs)))
    result = {"Type": str(y.dtype)[6:].replace("float64", "float32"), "Shape": list(y.shape), "Values": numbers(y)}
    if y.requires_grad:
        dy = torch.arange(1, y.numel() + 1, dtype=torch.float64).sin().reshape(y.shape)
        result["Gradients"] = [numbers(g) for g in torch.autograd.grad(y, [x for x in inputs if x.requires_grad], dy)]
    return json.dumps(case["Name"]) + ":" + json.dumps(result, separators=(",", ":"))


print("{\n" + ",\n".join(map(reference, json.load(sys.stdin))) + "\n}")
