"""The two graphs of a tubelet detector."""

from dataclasses import asdict

import numpy as np
import onnx
import torch
from torch import Tensor

from radnet_mm.apis.export.tracing import (
    CHECKED_BATCH_SIZES,
    TRACED_BATCH_SIZE,
    Traced,
    largest_difference,
    trace,
)
from radnet_mm.geometry.clip_cameras import reference_frame
from radnet_mm.inference.exported.graph import Graph
from radnet_mm.models import ClipPreprocessor, TubeDetector
from radnet_mm.models.layout import Maps


def trace_detector(model: TubeDetector, plain: TubeDetector) -> Traced:
    """`plain` is the model's `portable_copy`."""
    width, height = model.input_size
    streams = [part for part in model.children() if isinstance(part, TubeDetector)] or [model]
    preprocessors: list[ClipPreprocessor] = [stream.data_preprocessor for stream in streams]
    shape = model.clip_len, height, width, sum(each.num_channels for each in preprocessors)
    still = np.tile(np.eye(2, 3, dtype=np.float32), (1, model.clip_len, 1, 1))

    def frame_features(frames: Tensor) -> Maps:
        maps = plain.frame_features(frames.float().permute(0, 3, 1, 2).unsqueeze(2))
        return tuple(level[:, :, 0] for level in maps)

    def clip_head(*inputs: Tensor) -> tuple[Tensor, Tensor]:
        clips = tuple(level.transpose(1, 2) for level in inputs[: len(names)])
        if not model.camera:
            return as_shares(*plain.score_clips(clips))
        camera = inputs[-1].expand(inputs[0].shape[0], *still.shape[1:])
        return as_shares(*plain.score_guided(clips, camera))

    def as_shares(scores: Tensor, tubelets: Tensor) -> tuple[Tensor, Tensor]:
        return scores, (tubelets / torch.tensor(model.input_size * 2)).clamp(0, 1)

    frames = torch.zeros(TRACED_BATCH_SIZE, *shape[1:], dtype=torch.uint8)
    maps = frame_features(frames)
    names = [f'level{number}' for number in range(len(maps))]
    features = trace(frame_features, plain, {'frames': frames}, names)
    clips = {name: torch.stack([level] * model.clip_len, 1) for name, level in zip(names, maps)}
    if model.camera:
        clips['camera'] = torch.from_numpy(still.repeat(TRACED_BATCH_SIZE, 0))
    head = trace(clip_head, plain, clips, ['scores', 'tubelets'])
    graphs = {
        'frame_features': features,
        'clip_head': _with_default(head, 'camera', still) if model.camera else head,
    }
    run_features, run_head = (Graph(graph, f'{name}.onnx') for name, graph in graphs.items())
    rng = np.random.default_rng(0)

    def difference(batch_size: int) -> float:
        pixels = rng.integers(0, 256, (batch_size, *shape), np.uint8)
        by_frame = [run_features.outputs(pixels[:, k]) for k in range(model.clip_len)]
        levels = [np.stack(level, 1) for level in zip(*by_frame)]
        features = model.frame_features(torch.from_numpy(pixels).permute(0, 4, 1, 2, 3))
        if model.camera and batch_size > 1:
            camera = still + rng.normal(0, 0.05, (batch_size, *still.shape[1:])).astype(np.float32)
            camera[:, reference_frame(model.clip_len)] = np.eye(2, 3)
            found = run_head(*levels, camera=camera)
            wanted = model.score_guided(features, torch.from_numpy(camera))
        else:
            found, wanted = run_head(*levels), model.score_clips(features)
        return largest_difference(found, as_shares(*wanted))

    decoding = {key: value for key, value in asdict(model.decoding).items() if key != 'precision'}
    settings = dict(type='TubeDetector', frame_interval=model.frame_interval, test_cfg=decoding)
    return Traced(graphs, settings, np.max([*map(difference, CHECKED_BATCH_SIZES)]))


def _with_default(graph: bytes, name: str, value: np.ndarray) -> bytes:
    """Make an input optional."""
    model = onnx.load_from_string(graph)
    (given,) = (each for each in model.graph.input if each.name == name)
    given.type.tensor_type.shape.dim[0].dim_param = f'{name}s'
    model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    return model.SerializeToString()
