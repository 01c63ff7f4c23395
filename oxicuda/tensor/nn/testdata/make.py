"""Writes two PyTorch models' weights, and in results.safetensors what they compute from them."""
import pathlib

import torch
from safetensors.torch import save_file
from torch import nn


class Text(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(7, 8, padding_idx=2)
        self.norms = nn.ModuleList([nn.LayerNorm(8), nn.RMSNorm(8)])
        self.self_attn = nn.MultiheadAttention(8, 2, batch_first=True)
        self.cross = nn.MultiheadAttention(8, 2, batch_first=True, dropout=0.0)
        self.lm_head = nn.Linear(8, 7, bias=False)
        self.lm_head.weight = self.tokens.weight

    def forward(self, ids):
        memory = self.tokens(ids)
        x = self.norms[0](memory)
        x = self.self_attn(x, x, x, attn_mask=torch.ones(4, 4, dtype=torch.bool).triu(1))[0]
        x = self.cross(x, memory, memory, key_padding_mask=ids == 2)[0]
        return self.lm_head(self.norms[1](x))


torch.manual_seed(1)
image = nn.Sequential(
    nn.Conv2d(2, 4, (3, 2), 2, 1, groups=2, bias=False), nn.BatchNorm2d(4), nn.ReLU(),
    nn.ConvTranspose2d(4, 6, 2, 2, output_padding=1, groups=2), nn.GroupNorm(3, 6), nn.Flatten(), nn.Linear(150, 3))
folder, results = pathlib.Path(__file__).parent, {}
for name, model, x in ("image", image, torch.randn(3, 2, 4, 3)), ("text", Text(), torch.tensor([[1, 6, 0, 2], [3, 3, 5, 4]]).int()):
    for p in model.parameters():
        p.data += 0.2 * torch.randn_like(p)
    save_file({key: t.clone() for key, t in model.state_dict().items() if key != "lm_head.weight"}, folder / f"{name}.safetensors")
    wide = x.double() if x.is_floating_point() else x
    y = model.double()(wide)
    y.square().mean().backward()
    found = {"y": y, "evaluated": model.eval()(wide)} | {key: p.grad for key, p in model.named_parameters()}
    results |= {f"{name}/x": x} | {f"{name}/{key}": t.detach().contiguous() for key, t in found.items()}
save_file(results, folder / "results.safetensors")
