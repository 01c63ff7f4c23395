"""The start of a script, whose argument is a device, that works for the process at the other end of its pipes."""
import json
import os
import sys

# Whatever a library prints must not get among the answers.
requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import torch

device = torch.device(sys.argv[1])
if device.type == "cuda":
    torch.cuda.set_device(device)
torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = False
TYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}


def errors(got, want):
    """Returns the root-mean-square error and the greatest, over the root mean square. NaN becomes a huge number."""
    difference, typical = (got.double() - want).abs().nan_to_num(1e30, 1e30), want.square().mean().sqrt()
    return {"Mean": (difference.square().mean().sqrt() / typical).item(), "Worst": (difference.max() / typical).item()}


def verdict(ours, theirs, wants):
    version = f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    return {"Version": version, "Ours": list(map(errors, ours, wants)), "Theirs": list(map(errors, theirs, wants))}


def batch(call, count, captured):
    """Returns a run of count calls: as a graph, whose replay spends no time in Python, unless autograd makes them."""
    def run():
        for _ in range(count):
            call()

    if not captured:
        return run
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return graph.replay


def serve(load):
    """Gives load each request that is a line of JSON. It returns a call, whether that can be captured, and the answer.

    A line with a count is answered with the milliseconds that so many of the last call took.
    """
    for line in requests:
        if line.startswith(b"{"):
            batches = {}
            call, captured, answer = load(json.loads(line))
        else:
            for count in {1, int(line)} - batches.keys():
                batches[count] = batch(call, count, captured)
            start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            batches[1]()  # not timed: it wakes the device, and hides the batch's launch
            start.record()
            batches[int(line)]()
            stop.record()
            stop.synchronize()
            answer = start.elapsed_time(stop)
        print(json.dumps(answer), file=answers, flush=True)
