"""An export in int8 for timing, which takes no measure of its accuracy."""

from dataclasses import replace
from pathlib import Path

from radnet_mm.apis import RADNetInferencer
from radnet_mm.apis.export.bundle import bundle_of
from radnet_mm.apis.export.calibration import recorded_inputs
from radnet_mm.apis.export.quantizing import quantized
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.video import VideoSource


def export_int8(checkpoint: Path | str, video: VideoSource, folder: Path) -> Path:
    bundle = bundle_of(*load_model(checkpoint), 1e-4)
    bundle.write(folder)
    samples = recorded_inputs(RADNetInferencer(folder), [video])
    graphs = {name: quantized(graph, samples[name]) for name, graph in bundle.graphs.items()}
    replace(bundle, graphs=graphs).write(folder)
    return folder
