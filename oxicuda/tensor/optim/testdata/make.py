"""Writes steps.safetensors: where PyTorch's optimisers take two parameters, in float64, after each of eight steps."""
import pathlib

import torch
from safetensors.torch import save_file
from torch import optim

CASES = {
    "sgd": lambda a, b: optim.SGD([a, b], 0.1),
    "momentum": lambda a, b: optim.SGD([a, b], 0.1, momentum=0.9, dampening=0.3, weight_decay=0.05),
    "nesterov": lambda a, b: optim.SGD([a, b], 0.1, momentum=0.8, nesterov=True),
    "adam": lambda a, b: optim.Adam([a, b], 0.1),
    "amsgrad": lambda a, b: optim.Adam([a, b], 0.1, (0.0, 0.5), 1e-3, weight_decay=0.05, amsgrad=True),
    "adamw": lambda a, b: optim.AdamW([a, b], 0.1),
    "rmsprop": lambda a, b: optim.RMSprop([a, b], 0.01),
    "centered": lambda a, b: optim.RMSprop([a, b], 0.01, alpha=0.9, momentum=0.5, centered=True, weight_decay=0.05),
    "adagrad": lambda a, b: optim.Adagrad([a, b], 0.1),
    "decaying": lambda a, b: optim.Adagrad([a, b], 0.1, lr_decay=0.2, weight_decay=0.05, initial_accumulator_value=0.5),
    "groups": lambda a, b: optim.AdamW([{"params": [a]}, {"params": [b], "lr": 0.3, "weight_decay": 0}], 0.1, (0.8, 0.9), weight_decay=0.2),
    "norm": lambda a, b: optim.SGD([a, b], 0.1),
    "value": lambda a, b: optim.SGD([a, b], 0.1),
}
torch.manual_seed(1)
out = {"start": torch.randn(9).double(), "gradients": torch.randn(8, 9).double()}
for name, make in CASES.items():
    a, b = (x.clone().requires_grad_() for x in out["start"].split(6))
    optimizer, path = make(a, b), []
    for step, gradient in enumerate(out["gradients"]):
        a.grad, b.grad = gradient.clone().split(6)
        if step in (0, 3):
            a.grad = None
        if step == 5:
            for group in optimizer.param_groups:
                group["lr"] = 0.02
        if name == "norm":
            torch.nn.utils.clip_grad_norm_([a, b], 2.5)
        if name == "value":
            torch.nn.utils.clip_grad_value_([a, b], 0.5)
        optimizer.step()
        path.append(torch.cat([a, b]).detach())
    out[name] = torch.stack(path)
save_file(out, pathlib.Path(__file__).with_name("steps.safetensors"))
