"""ONNX graphs of a model, checked against PyTorch before they are written."""

import inspect
import io
import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from radnet_mm.engine.checkpoint import Description
from radnet_mm.errors import InputError
from radnet_mm.files import write_whole
from radnet_mm.geometry.clip_cameras import reference_frame
from radnet_mm.models import ClipPreprocessor, TubeDetector
from radnet_mm.models.layout import Maps
from radnet_mm.models.localizers import DAPs
from radnet_mm.models.portable_copy import portable_copy

FORMAT_VERSION = 1
_OPSET = 17
_CHECKED_BATCH_SIZES = (1, 2)
# A batch of 1 would be traced as a constant, and one of 2 could be mistaken for the clip.
_TRACED_BATCH_SIZE = 3


@dataclass(frozen=True)
class _Export:
    """Graphs by file name, what their user must know, and their error at a batch size."""

    graphs: dict[str, bytes]
    facts: dict[str, Any]
    difference: Callable[[int], float]


@torch.no_grad()
def export_onnx(
    model: nn.Module, description: Description, folder: Path, tolerance: float = 1e-4
) -> tuple[list[Path], float]:
    """Write a model on the CPU as ONNX; return the files and their largest error.

    A detector gives `frame_features.onnx` and `clip_head.onnx`; DAPs gives `proposals.onnx`.
    Each file's metadata has the key `radnet_mm`: JSON with the classes and the sampling.
    """
    if isinstance(model, TubeDetector):
        export = _export_detector(model, description)
    elif isinstance(model, DAPs) and model.visual_encoder is None:
        export = _export_proposer(model, description)
    else:
        raise InputError(
            f'Cannot export this {type(model).__name__}: only tubelet detectors, and proposal '
            'models that read features'
        )
    difference = float(np.max([export.difference(size) for size in _CHECKED_BATCH_SIZES]))
    if not difference <= tolerance:
        raise InputError(
            f'ONNX Runtime differs from PyTorch by {difference:.1e}, more than the tolerance of '
            f'{tolerance:.1e}, so nothing was written'
        )
    for name, graph in export.graphs.items():
        stored = onnx.load_from_string(graph)
        facts = json.dumps({'version': FORMAT_VERSION, **export.facts})
        onnx.helper.set_model_props(stored, {'radnet_mm': facts})
        write_whole(folder / name, stored.SerializeToString())
    return [folder / name for name in export.graphs], difference


class _FrameFeatures(nn.Module):
    """(B, H, W, C) uint8 frames at the input size to a (B, C, H, W) map for each level."""

    def __init__(self, detector: TubeDetector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, frames: Tensor) -> Maps:
        maps = self.detector.frame_features(frames.float().permute(0, 3, 1, 2).unsqueeze(2))
        return tuple(level[:, :, 0] for level in maps)


class _ClipHead(nn.Module):
    """(B, K, C, H, W) maps to scores (B, A, classes) and (B, A, K, 4) shares of the frame."""

    def __init__(self, detector: TubeDetector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, *maps: Tensor) -> tuple[Tensor, Tensor]:
        scores, tubelets = self.detector.score_clips(tuple(level.transpose(1, 2) for level in maps))
        return scores, _as_shares(tubelets, self.detector)


class _GuidedClipHead(_ClipHead):
    """The same, after (B or 1, K, 2, 3) matrices of the camera; see `models.guidance`."""

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        *maps, camera = inputs
        clips = tuple(level.transpose(1, 2) for level in maps)
        camera = camera.expand(maps[0].shape[0], *map(int, camera.shape[1:]))
        scores, tubelets = self.detector.score_guided(clips, camera)
        return scores, _as_shares(tubelets, self.detector)


def _with_default(graph: bytes, name: str, value: np.ndarray) -> bytes:
    """Make an input optional."""
    model = onnx.load_from_string(graph)
    (given,) = (each for each in model.graph.input if each.name == name)
    given.type.tensor_type.shape.dim[0].dim_param = f'{name}s'
    model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    return model.SerializeToString()


def _as_shares(tubelets: Tensor, detector: TubeDetector) -> Tensor:
    return (tubelets / torch.tensor(detector.input_size * 2)).clamp(0, 1)


def _export_detector(model: TubeDetector, description: Description) -> _Export:
    if model.stages.enabled:
        raise InputError(
            "An ONNX export cannot hold this model's stages. Set model.recognizer.weight=0, or "
            'model.stages.enabled=False, to export its finder alone.'
        )
    width, height = model.input_size
    streams = [part for part in model.children() if isinstance(part, TubeDetector)] or [model]
    preprocessors: list[ClipPreprocessor] = [stream.data_preprocessor for stream in streams]
    shape = model.clip_len, height, width, sum(each.num_channels for each in preprocessors)
    plain, rng = portable_copy(model), np.random.default_rng(0)

    frames = torch.zeros(_TRACED_BATCH_SIZE, *shape[1:], dtype=torch.uint8)
    maps = _FrameFeatures(plain)(frames)
    names = [f'level{number}' for number in range(len(maps))]
    features = _trace(_FrameFeatures(plain), [frames], ['frames'], names)
    clips = [torch.stack([level] * model.clip_len, 1) for level in maps]
    still, outputs = (
        np.tile(np.eye(2, 3, dtype=np.float32), (1, model.clip_len, 1, 1)),
        ['scores', 'tubelets'],
    )
    if model.camera:
        example = [*clips, torch.from_numpy(still.repeat(_TRACED_BATCH_SIZE, 0))]
        head = _trace(_GuidedClipHead(plain), example, [*names, 'camera'], outputs)
        head = _with_default(head, 'camera', still)
    else:
        head = _trace(_ClipHead(plain), clips, names, outputs)
    run_features, run_head = _runner(features), _runner(head)

    def difference(batch_size: int) -> float:
        pixels = rng.integers(0, 256, (batch_size, *shape), np.uint8)
        by_frame = [run_features(pixels[:, k]) for k in range(model.clip_len)]
        levels = [np.stack(level, 1) for level in zip(*by_frame)]
        features = model.frame_features(torch.from_numpy(pixels).permute(0, 4, 1, 2, 3))
        if model.camera and batch_size > 1:
            camera = still + rng.normal(0, 0.05, (batch_size, *still.shape[1:])).astype(np.float32)
            camera[:, reference_frame(model.clip_len)] = np.eye(2, 3)
            found = run_head(*levels, camera=camera)
            scores, tubelets = model.score_guided(features, torch.from_numpy(camera))
        else:
            found, (scores, tubelets) = run_head(*levels), model.score_clips(features)
        return _largest_difference(found, [scores, _as_shares(tubelets, model)])

    facts = {key: getattr(model, key) for key in ('clip_len', 'frame_interval', 'input_size')}
    facts |= {'classes': description.classes, 'fps': description.fps}
    return _Export({'frame_features.onnx': features, 'clip_head.onnx': head}, facts, difference)


def _export_proposer(model: DAPs, description: Description) -> _Export:
    rng = np.random.default_rng(0)

    def windows(count: int) -> Tensor:
        return torch.from_numpy(rng.random((count, model.window, model.in_channels), np.float32))

    example = [windows(_TRACED_BATCH_SIZE)]
    graph = _trace(portable_copy(model), example, ['rows'], ['segments', 'scores'])
    run = _runner(graph)

    def difference(batch_size: int) -> float:
        rows = windows(batch_size)
        segments, scores = run(rows.numpy())
        wanted_segments, wanted_scores = model(rows, mode='tensor')
        # A head that ranks its proposals may order ties otherwise, or keep another at the cut.
        gaps = np.abs(segments[:, :, None] - wanted_segments.numpy()[:, None]).max(3)
        tied = np.isclose(scores[:, :, None], scores[:, None], rtol=1e-4, atol=0)
        moved = np.where(tied, gaps, np.inf).min(2)[~tied[:, :, -1]].max(initial=0)
        return np.maximum(moved, _largest_difference([scores], [wanted_scores]))

    facts = {key: getattr(model, key) for key in ('window', 'window_stride')}
    facts['seconds_per_row'] = description.metainfo.get('seconds_per_row')
    return _Export({'proposals.onnx': graph}, facts, difference)


class _UnflattenAsReshape(TorchFunctionMode):
    """The exporter takes the result of `unflatten` to have the traced batch size for ever."""

    def __torch_function__(
        self, func: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if func is not Tensor.unflatten:
            return func(*args, **(kwargs or {}))
        tensor, axis, sizes = args
        axis %= tensor.ndim
        return tensor.reshape(*tensor.shape[:axis], *sizes, *tensor.shape[axis + 1 :])


class _Traced(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, *inputs: Tensor) -> Any:
        with _UnflattenAsReshape():
            return self.module(*inputs)


def _trace(
    module: nn.Module, example: Sequence[Tensor], inputs: list[str], outputs: list[str]
) -> bytes:
    # The tracing exporter is the one that every supported PyTorch has.
    has_choice = 'dynamo' in inspect.signature(torch.onnx.export).parameters
    graph: Any = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')  # Tracing warns of what might differ; we measure it.
        torch.onnx.export(
            _Traced(module).eval(),
            tuple(example),
            graph,
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={name: {0: 'batch'} for name in inputs + outputs},
            opset_version=_OPSET,
            **({'dynamo': False} if has_choice else {}),  # type: ignore[arg-type]
        )
    return graph.getvalue()


def _runner(graph: bytes) -> Callable[..., list[np.ndarray]]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # It would warn of an optional input.
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(graph, options, providers=['CPUExecutionProvider'])
    names = [each.name for each in session.get_inputs()]
    return lambda *arrays, **named: session.run(None, dict(zip(names, arrays, strict=True)) | named)


def _largest_difference(found: Sequence[np.ndarray], wanted: Sequence[Tensor]) -> float:
    pairs = list(zip(found, wanted, strict=True))
    if any(ours.shape != theirs.shape for ours, theirs in pairs):
        return np.inf
    return np.max([np.abs(ours - theirs.numpy()).max() for ours, theirs in pairs])
