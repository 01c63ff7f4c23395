"""Follows serve.py. Checks and times neural-network layers.

A request that is a line of JSON describes a layer. After it come the run of elements that each input
repeats, and our outputs. The answer is a line of JSON with both sides' errors against float64.
"""
import math

import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

torch.backends.cudnn.benchmark_limit = 0


def attention(s, q, k, v, dout=None):
    """Returns a call of the forward pass, or with dout, of the backward one."""
    queries, keys, mask = q.shape[2], k.shape[2], None
    if s["window"] or s["causal"] and queries != keys:
        ahead = torch.arange(keys, device=device) - torch.arange(keys - queries, keys, device=device)[:, None]
        mask = (ahead <= (0 if s["causal"] else keys)) & (ahead > -(s["window"] or keys))
    order = [SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

    def forward():
        with sdpa_kernel(order, set_priority=True):
            return [F.scaled_dot_product_attention(q, k, v, mask, is_causal=bool(s["causal"]) and mask is None, enable_gqa=True)]

    if dout is None:
        return forward
    q, k, v = (x.detach().requires_grad_() for x in (q, k, v))
    out = forward()
    return lambda: torch.autograd.grad(out, (q, k, v), dout, retain_graph=True)


def conv(s, x, w, dy=None):
    stride, padding, dilation, none = ([n] * (x.dim() - 2) for n in (s["stride"], s["padding"], s["dilation"], 0))
    if dy is None:
        return lambda: [torch.convolution(x, w, None, stride, padding, dilation, False, none, s["groups"])]
    wanted = [not s["weights"], bool(s["weights"]), False]
    return lambda: [torch.ops.aten.convolution_backward(dy, x, w, None, stride, padding, dilation, False, none, s["groups"], wanted)[s["weights"]]]


LAYERS = {
    "attention": attention,
    "conv": conv,
    "softmax": lambda s, x: lambda: [torch.softmax(x, -1)],
    "layernorm": lambda s, x, w, b: lambda: [F.layer_norm(x, w.shape, w, b, 1e-5)],
    "rmsnorm": lambda s, x, w: lambda: [F.rms_norm(x, w.shape, w, 1e-5)],
}


def read(spec, dtype):
    data = bytearray(spec["Sent"] * dtype.itemsize)
    if requests.readinto(data) != len(data):
        sys.exit("an operand was cut short")
    n = math.prod(spec["Shape"])
    return torch.frombuffer(data, dtype=dtype).to(device).repeat(-(-n // spec["Sent"])).as_strided(spec["Shape"], spec["Strides"])


def exact(layer, settings, inputs):
    if layer is not attention:
        return layer(settings, *(x.double() for x in inputs))()
    items = [layer(settings, *(x[i:i + 1].double() for x in inputs))() for i in range(len(inputs[0]))]  # the scores are large
    return [torch.cat(parts) for parts in zip(*items)]


def load(request):
    layer, dtype, settings = LAYERS[request["Op"]], TYPES[request["Type"]], request["Settings"]
    inputs, ours = ([read(spec, dtype) for spec in request[side]] for side in ("Inputs", "Outputs"))
    call = layer(settings, *inputs)
    torch.backends.cudnn.benchmark = False  # searching for the reference's algorithm would only take time
    wants = exact(layer, settings, inputs)
    torch.backends.cudnn.benchmark = True
    return call, layer is not attention or len(inputs) == 3, verdict(ours, call(), wants)


serve(load)
