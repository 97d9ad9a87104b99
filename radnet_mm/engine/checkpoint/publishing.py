"""Checkpoints for other people: with their frozen networks, and nothing of the training run."""

import hashlib
import io
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from radnet_mm.engine.checkpoint.frozen_parts import bundled
from radnet_mm.files import write_whole
from radnet_mm.weights import read_checkpoint


def publish(source: str | Path, out: Path, half: bool = False) -> str:
    """Write what inference needs as `.safetensors` or `.pth`, and return the file's SHA-256."""
    whole, description = bundled(read_checkpoint(source), source)
    weights = {name: _stored(tensor, half) for name, tensor in whole.items()}
    stripped: dict = {'state_dict': weights}
    description.write_into(stripped)
    if out.suffix == '.safetensors':
        content = safetensors.torch.save(weights, stripped['meta'])
    else:
        buffer = io.BytesIO()
        torch.save(stripped, buffer)
        content = buffer.getvalue()
    write_whole(out, content)
    return hashlib.sha256(content).hexdigest()


def _stored(tensor: Tensor, half: bool) -> Tensor:
    """A copy with memory of its own. Statistics and anchors need all their digits."""
    is_kernel = tensor.is_floating_point() and tensor.ndim > 2
    dtype = torch.float16 if half and is_kernel else tensor.dtype
    return tensor.to(dtype, copy=True).contiguous()
