"""Usage: first_gemm.py ORDINAL ORDER. Prints the last element of a product of ones."""
import sys

import torch

device, order = f"cuda:{sys.argv[1]}", int(sys.argv[2])
a = torch.ones(order, order, dtype=torch.bfloat16).to(device)
print(int((a @ a.T).cpu()[-1, -1]), "PyTorch", torch.__version__, flush=True)
