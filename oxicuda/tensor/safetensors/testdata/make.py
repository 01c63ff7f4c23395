"""Writes types.safetensors with the reference implementation: 0, 1, 2, 3, 4, 6 as a 2×3 matrix of every type."""
import pathlib

import torch
from safetensors.torch import save_file

NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 float8_e4m3fn float8_e5m2"
matrix = torch.tensor([[0, 1, 2], [3, 4, 6]])
tensors = {name.removeprefix("float8_").removesuffix("fn"): matrix.to(getattr(torch, name)).clone() for name in NAMES.split()}
tensors |= {"scalar": torch.tensor(2.5), "empty": torch.zeros(3, 0)}
save_file(tensors, pathlib.Path(__file__).with_name("types.safetensors"), {"format": "pt"})
