"""The GPU kernels' logic, on a CPU. The tests marked for CUDA run the compiled kernels."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.nn import functional as F


def test_kernels_equal_their_cpu_forms_in_tritons_interpreter():
    pytest.importorskip('triton', minversion='3.4')
    # Triton reads the switch when it is imported.
    environment = {**os.environ, 'TRITON_INTERPRET': '1'}
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, '-m', __name__], cwd=root, env=environment, check=True)


def check_row_sums():
    from radnet_mm.ops.cuda.row_sums import WeightedRowSums

    table, shares = torch.randn(9, 130, requires_grad=True), torch.rand(11, 4, requires_grad=True)
    rows, direction = torch.randint(9, (11, 4), dtype=torch.int32), torch.randn(11, 130)
    actual, expected = (
        (out, *torch.autograd.grad(out, (table, shares), direction))
        for out in (
            WeightedRowSums.apply(table, rows, shares),
            F.embedding_bag(rows, table, per_sample_weights=shares, mode='sum'),
        )
    )
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def check_nms():
    from radnet_mm.ops.cuda import nms as cuda_nms
    from radnet_mm.ops.tensors import Tensors

    cuda_nms._CANDIDATES_PER_STEP = 16  # Several steps on few candidates.
    corners = torch.rand(3, 40, 1, 2) * 14 + torch.rand(3, 40, 2, 2)
    tubelets = torch.cat([corners, corners + 20], 3)
    order = torch.stack([torch.randperm(40) for _ in range(3)])
    candidates = tubelets, order, torch.randint(2, (3, 40)), torch.tensor([40, 21, 0])
    for max_keep in (4, 30):
        actual = cuda_nms.greedy_nms_batch(*candidates, 0.45, max_keep)
        torch.testing.assert_close(actual, Tensors('cpu').greedy_nms(*candidates, 0.45, max_keep))
    assert actual[0][0].max() > 16 and actual[1][0] < 30


if __name__ == '__main__':
    torch.manual_seed(0)
    check_row_sums()
    check_nms()
