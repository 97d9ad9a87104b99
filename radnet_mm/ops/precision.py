"""The number format that a layer computes in."""

import torch
from torch import Tensor


def compute_dtype(x: Tensor) -> torch.dtype:
    """Return the type that autocast gives a matrix product of `x`: its own, if autocast is off."""
    # Asking by example works on every PyTorch version; the query functions changed in 2.4.
    empty = x.new_empty(0, 0)
    return torch.mm(empty, empty).dtype
