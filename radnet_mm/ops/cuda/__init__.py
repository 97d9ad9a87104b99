"""What only a GPU runs. The Triton kernels are imported when a CUDA tensor arrives."""

import warnings
from functools import cache

import torch


def has_triton(device: torch.device) -> bool:
    """Whether the kernels run here: they need a recent GPU, Triton and a C compiler."""
    return device.type == 'cuda' and _a_kernel_runs(device)


@cache
def _a_kernel_runs(device: torch.device) -> bool:
    try:
        from radnet_mm.ops.cuda.row_sums import WeightedRowSums

        one = torch.ones(1, 1, device=device)
        WeightedRowSums.apply(one, torch.zeros_like(one, dtype=torch.int32), one)
    except Exception as error:  # Each missing piece has an error of its own.
        cause = str(error).partition('\n')[0]
        warnings.warn(f'Triton does not run here, so slower code does: {cause}', stacklevel=1)
        return False
    return True
