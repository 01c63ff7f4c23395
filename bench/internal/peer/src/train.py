"""Usage: train.py DEVICE. Checks and times a training step of GPT-2 for the process at the other end of its pipes.

The first request is a line of JSON with the model's sizes, two safetensors files, and our losses before and
after one step. One file has the weights and the batch, and the other our gradients. The answer is a line of
JSON with both sides' errors against float32. A line with a count is answered with the milliseconds that so
many steps took.
"""
import json
import os
import sys
import time

# Whatever a library prints must not get among the answers.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import nn

device = torch.device(sys.argv[1])
if device.type == "cuda":
    torch.cuda.set_device(device)


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.norm1, self.norm2 = heads, nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, heads)  # for its parameters: the calls below copy less than its own
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        a = self.attention
        joined = F.linear(self.norm1(x), a.in_proj_weight, a.in_proj_bias)
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in joined.chunk(3, -1))
        x = x + a.out_proj(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norm2(x)), approximate="tanh"))


class GPT(nn.Module):
    def __init__(self, Vocabulary, Length, Width, Heads, Layers, **_):
        super().__init__()
        self.tokens, self.places = nn.Embedding(Vocabulary, Width), nn.Embedding(Length, Width)
        self.blocks, self.norm = nn.Sequential(*(Block(Width, Heads) for _ in range(Layers))), nn.LayerNorm(Width)

    def forward(self, ids, targets):
        x = self.norm(self.blocks(self.tokens(ids) + self.places.weight))
        return F.cross_entropy(F.linear(x, self.tokens.weight).flatten(0, 1), targets.flatten())


def start(request, dtype):
    """Returns the step, and the gradients and losses that are compared."""
    weights = load_file(request["Weights"], str(device))
    ids, targets = weights.pop("ids").long(), weights.pop("targets").long()
    with device:
        model = GPT(**request)
    model.load_state_dict(weights)
    optimizer = torch.optim.AdamW(model.parameters(), request["Rate"], fused=True)

    def step():
        optimizer.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == "bf16"):
            loss = model(ids, targets)
        loss.backward()
        optimizer.step()
        return loss.detach()

    results = {"loss": step()} | {name: p.grad.clone() for name, p in model.named_parameters()}
    return step, results | {"next loss": step()}


def errors(got, want):
    """Returns each result's root-mean-square error, over its root mean square. NaN becomes a huge number."""
    return {name: ((got[name].double() - x).norm() / x.double().norm()).nan_to_num(1e30, 1e30).item() for name, x in want.items()}


def timed(step, count):
    if device.type != "cuda":
        began = time.perf_counter()
        for _ in range(count):
            step()
        return (time.perf_counter() - began) * 1000
    began, ended = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    step()  # not timed: it wakes the device, and lets Python get ahead of it
    began.record()
    for _ in range(count):
        step()
    ended.record()
    ended.synchronize()
    return began.elapsed_time(ended)


request = json.loads(sys.stdin.readline())
ours = load_file(request["Gradients"], str(device))
ours["loss"], ours["next loss"] = torch.tensor(request["Losses"], device=device)
exact = start(request, "f32")[1]
step, theirs = start(request, request["Type"])
verdict = {"Version": f"PyTorch {torch.__version__}", "Ours": errors(ours, exact), "Theirs": errors(theirs, exact)}
del ours, theirs, exact
print(json.dumps(verdict), file=answers, flush=True)
for line in sys.stdin:
    print(timed(step, int(line)), file=answers, flush=True)
