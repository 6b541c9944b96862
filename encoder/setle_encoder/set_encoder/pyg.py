"""PyTorch Geometric, importable beside any torch. Take it from here rather than by its own name.

torch 2.16 has no `torch.jit.script`, which PyG 2.8 calls on two dataclasses while it is imported. They work
as plain classes, so the function is lent for the length of the import.
"""

import torch

_lent = not hasattr(torch.jit, "script")
if _lent:
    vars(torch.jit)["script"] = lambda plain: plain
try:
    import torch_geometric
finally:
    if _lent:
        del vars(torch.jit)["script"]

__all__ = ["torch_geometric"]
