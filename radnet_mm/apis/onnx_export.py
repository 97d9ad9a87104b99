"""A model as a folder of ONNX graphs, checked against PyTorch before they are written."""

from pathlib import Path

from torch import nn

from radnet_mm.apis.export.bundle import bundle_of
from radnet_mm.engine.checkpoint import Description


def export_onnx(
    model: nn.Module, description: Description, folder: Path, tolerance: float = 1e-4
) -> tuple[list[Path], float]:
    """Write a model on the CPU as ONNX; return the graphs' files and their largest error.

    Each file's metadata has the key `radnet_mm`: JSON with the classes and the sampling. With
    `model.json` beside them, `RADNetInferencer` runs the folder.
    """
    bundle = bundle_of(model, description, tolerance)
    return bundle.write(folder), bundle.difference
