"""The offsets that a trained RADNet predicts for one clip."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from mmengine.dataset import Compose
from mmengine.registry import DefaultScope

from radnet_mm.engine.checkpoint import load_model
from radnet_mm.errors import InputError
from radnet_mm.models import OffsetPyramidNeck, RADNet
from radnet_mm.models.task_modules.offset_motion import camera_motion, offsets_as_motion
from radnet_mm.registry import SCOPE


@dataclass(frozen=True)
class ClipOffsets:
    """How far the first frame is read from where the last is, as the mean over the nine taps.

    Each list has an (H, W, 2) array for each level: x and y in input pixels.

    Attributes:
        frames: (K, H, W, 3) the clip as the network saw it.
        known: The same motion as added shake caused it; empty without shake.
    """

    frames: np.ndarray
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
    maps = model.clip_maps(model.frame_features(torch.from_numpy(frames).permute(3, 0, 1, 2)[None]))
    raw, refined = (
        offsets_as_motion(neck.offsets(maps, refine), model.input_size) for refine in (False, True)
    )
    known = []
    if hasattr(source, 'shake'):
        to_input = np.diag(np.divide((*model.input_size, 1), (source.width, source.height, 1)))
        matrices = to_input @ source.shake.matrices(np.array([start, end - 1]))
        camera = torch.from_numpy(matrices @ np.linalg.inv(matrices[-1]))[None, :, :2]
        known = [camera_motion(camera, level.shape[3:], model.input_size) for level in maps]
    return ClipOffsets(
        frames,
        *([(x[0, 0] - x[0, -1]).numpy() for x in levels] for levels in (raw, refined, known)),
    )
