"""Turning proposals into temporal detections with any MMAction2 recogniser."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import MODELS, DefaultScope

from radnet_mm.apis.feature_extractor import recognizer_parts
from radnet_mm.engine.checkpoint import load_exactly, without_pretrained
from radnet_mm.engine.config import load_config, reporting_mistakes, resolve_references
from radnet_mm.errors import InputError
from radnet_mm.hardware import checked_device
from radnet_mm.structures.segments import VideoSegments
from radnet_mm.video import VideoSource
from radnet_mm.weights import read_checkpoint

_FRAME_FOLDER_FPS = 30.0


class SegmentLabeler:
    """Shows each segment to a recogniser as a video of its own, through its test pipeline.

    Args:
        config, checkpoint: The recogniser's.
        classes: Its class names, in order.
    """

    def __init__(
        self, config: str | Path, checkpoint: str, classes: Sequence[str], device: str | None = None
    ) -> None:
        model, pipeline = recognizer_parts(resolve_references(load_config(config)))
        if 'cls_head' not in model or model['cls_head'].get('num_classes') != len(classes):
            raise InputError(f'{config}: its head does not have the {len(classes)} classes named')
        model['cls_head']['average_clips'] = 'prob'
        self.classes = list(classes)
        steps = [step for step in pipeline if not step['type'].endswith(('Init', 'Decode'))]
        sampled = 1 + next(place for place, step in enumerate(steps) if 'Sample' in step['type'])
        with DefaultScope.overwrite_default_scope('mmaction'), reporting_mistakes(config):
            self._sample, self._prepare = Compose(steps[:sampled]), Compose(steps[sampled:])
            self.model = MODELS.build(without_pretrained(model))
        load_exactly(self.model, read_checkpoint(checkpoint), checkpoint)
        self.model.to(checked_device(device)).eval()

    def __call__(
        self, video: VideoSource, proposals: VideoSegments, fps: float = _FRAME_FOLDER_FPS
    ) -> VideoSegments:
        """Give each proposal its likeliest class, and multiply its score by that probability.

        `fps` serves a frame folder, which has no rate of its own.
        """
        probabilities = np.array(
            [self.classify(video, start, end, video.fps or fps) for start, end in proposals.times]
        ).reshape(-1, len(self.classes))
        scores = probabilities.max(axis=1) * (1 if proposals.scores is None else proposals.scores)
        labels = probabilities.argmax(axis=1)
        return VideoSegments(proposals.times, scores, labels, proposals.duration).best_first()

    @torch.no_grad()
    def classify(self, video: VideoSource, start: float, end: float, fps: float) -> np.ndarray:
        """The (C,) class probabilities of the part from `start` to `end` seconds."""
        first = min(max(round(start * fps), 0), video.num_frames - 1)
        count = max(min(round(end * fps), video.num_frames) - first, 1)
        sample = self._sample(
            dict(total_frames=count, start_index=0, avg_fps=fps, modality='RGB', label=-1)
        )
        frames = video.read(first + np.ravel(sample['frame_inds']))
        size = frames.shape[1:3]
        sample.update(imgs=list(frames), img_shape=size, original_shape=size)
        (result,) = self.model.test_step(pseudo_collate([self._prepare(sample)]))
        return result.pred_score.float().cpu().numpy()
