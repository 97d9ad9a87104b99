"""The motion that a trained RADNet aligns one clip by: what is measured, and what is learned."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope
from torch import Tensor

from radnet_mm.engine.checkpoint import load_model
from radnet_mm.errors import InputError
from radnet_mm.geometry.clip_cameras import clip_cameras
from radnet_mm.models import OffsetPyramidNeck, RADNet
from radnet_mm.models.guidance import align_maps, cell_positions
from radnet_mm.models.task_modules.offset_motion import offsets_as_motion
from radnet_mm.registry import SCOPE


@dataclass(frozen=True)
class ClipOffsets:
    """How far the first frame is read from where the last is, as the mean over the nine taps.

    Each list has an (H, W, 2) array for each level: x and y in input pixels.

    Attributes:
        frames: (K, H, W, 3) the clip as the network saw it.
        measured: What the camera's estimate contributes; empty for a model without one.
        raw, refined: What the learned offsets add, before and after refinement.
        known: The same motion as added shake caused it; empty without shake.
    """

    frames: np.ndarray
    measured: list[np.ndarray]
    raw: list[np.ndarray]
    refined: list[np.ndarray]
    known: list[np.ndarray]


@torch.no_grad()
def clip_offsets(
    checkpoint: str | Path, video: str | Path, start: int = 0, shake: str | float | None = None
) -> ClipOffsets:
    """Run the alignment of an RGB checkpoint on the clip that begins at frame `start`."""
    model, description = load_model(checkpoint)
    if not (
        isinstance(model, RADNet)
        and isinstance(neck := next(iter(model.neck), None), OffsetPyramidNeck)
        and model.data_preprocessor.num_channels == 3
    ):
        raise InputError(f'{checkpoint} is no RGB RADNet whose first neck is an OffsetPyramidNeck')
    with DefaultScope.overwrite_default_scope(SCOPE):
        pipeline = Compose([{**description.test_pipeline[0], 'shake': shake}])
    stream = pipeline(dict(filename=str(video)))['inputs']
    source, end = stream.video, start + model.span
    if start < 0 or end > source.num_frames:
        raise InputError(
            f'{video} has {source.num_frames} frames, so no clip of {model.span} starts at {start}'
        )
    frames = np.concatenate(list(islice(stream.chunks(1), start, end, model.frame_interval)))
    features = model.frame_features(torch.from_numpy(frames).permute(3, 0, 1, 2)[None])
    cameras: dict[str, Tensor] = {}
    if model.camera:
        path = model.camera.measure(islice(source.frames(), start, end))
        numbers = np.arange(0, model.span, model.frame_interval)
        found = clip_cameras(path, (source.width, source.height), range(1), numbers)
        cameras['measured'] = torch.from_numpy(found.matrices)
        features = align_maps(features, cameras['measured'])
    if hasattr(source, 'shake'):
        size = np.array([source.width, source.height, 1])
        poses = source.shake.matrices(np.array([start, end - 1])) * (size / size[:, None])
        cameras['known'] = torch.from_numpy(poses @ np.linalg.inv(poses[0]))[None, :, :2]
    maps, pixels = model.clip_maps(features), torch.tensor(model.input_size)
    motions = {
        name: [cell_positions(camera, *level.shape[3:]) * pixels for level in maps]
        for name, camera in cameras.items()
    }
    for name, refine in (('raw', False), ('refined', True)):
        motions[name] = list(offsets_as_motion(neck.offsets(maps, refine), model.input_size))
    rows = (motions.get(name, []) for name in ('measured', 'raw', 'refined', 'known'))
    return ClipOffsets(frames, *([(x[0, 0] - x[0, -1]).numpy() for x in row] for row in rows))
