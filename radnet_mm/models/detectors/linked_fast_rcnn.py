"""MMAction2's per-frame action detector, with its frames linked into tubes."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from mmaction.structures import ActionDataSample
from mmdet.models import FastRCNN
from mmengine.structures import InstanceData
from torch import Tensor

from radnet_mm.errors import InputError
from radnet_mm.registry import MODELS, TASK_UTILS
from radnet_mm.structures import VideoTubes

_CHUNK_FRAMES = 16


@MODELS.register_module()
class LinkedFastRCNN(FastRCNN):
    """The `FastRCNN` of MMAction2's AVA and MultiSports configs, on a `TubeDataset`.

    It adds no weights, so their checkpoints load as they are. It trains on the middle frame of a
    clip. In a test video it classifies the boxes of `LoadPersonBoxes` on every frame.

    Args:
        clip_len, frame_interval: The clip around each frame.
        linker: Config of the `TubeLinker`.
        backbone, roi_head, train_cfg, test_cfg, neck: As for `FastRCNN`.
    """

    def __init__(
        self,
        backbone: dict,
        roi_head: dict,
        train_cfg: dict,
        test_cfg: dict,
        clip_len: int,
        frame_interval: int,
        linker: dict | None = None,
        neck: dict | None = None,
        data_preprocessor: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(backbone, roi_head, train_cfg, test_cfg, neck, data_preprocessor, init_cfg)
        self.clip_len, self.frame_interval = clip_len, frame_interval
        self.linker = TASK_UTILS.build({'type': 'radnet_mm.TubeLinker', **(linker or {})})
        self._first_class = int(self.roi_head.bbox_head.background_class)
        self.num_classes = self.roi_head.bbox_head.num_classes - self._first_class

    def extract_feat(self, batch_inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        """RoIAlign has no bfloat16."""
        maps = super().extract_feat(batch_inputs)
        return maps.float() if isinstance(maps, Tensor) else tuple(each.float() for each in maps)

    def loss(self, batch_inputs: Tensor, batch_data_samples: Sequence[Any]) -> dict:
        """Take `PackClip`'s samples; the true boxes are the proposals."""
        samples = []
        for sample in batch_data_samples:
            truth = sample.gt_instances
            boxes, actor = truth.tubelets[:, self.clip_len // 2].unique(dim=0, return_inverse=True)
            labels = boxes.new_zeros(len(boxes), self._first_class + self.num_classes)
            labels[actor, self._first_class + truth.labels] = 1
            samples.append(
                ActionDataSample(
                    gt_instances=InstanceData(bboxes=boxes, labels=labels),
                    proposals=InstanceData(bboxes=boxes),
                )
            )
        return super().loss(batch_inputs, samples)

    def test_step(self, data: dict) -> list:
        """Set `pred_tubes` on the sample of each whole video."""
        for stream, sample in zip(data['inputs'], data['data_samples'], strict=True):
            if 'person_boxes' not in sample:
                raise InputError('LinkedFastRCNN needs LoadPersonBoxes in the test pipeline')
            rows = self._detect(chain.from_iterable(stream.chunks(_CHUNK_FRAMES)), sample)
            tubes = self.linker.link_detections(rows, self.num_classes, sample.num_frames)
            height, width = sample.ori_shape
            sample.pred_tubes = VideoTubes(
                sample.num_frames, tubes, width, height, sample.fps, rows
            )
        return data['data_samples']

    val_step = test_step

    def _detect(self, frames: Iterable[np.ndarray], sample: ActionDataSample) -> np.ndarray:
        """Return (D, 7) frame, class, score, x1, y1, x2, y2: a row for each person and class."""
        persons, rows = sample.person_boxes, [np.empty((0, 7), np.float32)]
        bounds = np.searchsorted(persons[:, 0], np.arange(sample.num_frames + 1))
        for number, clip in enumerate(self._clips(frames)):
            boxes = persons[bounds[number] : bounds[number + 1], 1:]
            if len(boxes):
                found = np.empty((len(boxes), self.num_classes, 7), np.float32)
                found[..., 0], found[..., 1] = number, np.arange(self.num_classes)
                found[..., 2] = self._classify(np.stack(clip), boxes, sample.ori_shape)
                found[..., 3:] = boxes[:, None]
                rows.append(found.reshape(-1, 7))
        return np.concatenate(rows)

    def _classify(self, clip: np.ndarray, boxes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Return (N, classes) scores of (N, 4) boxes on frames of `shape`, by the stock step."""
        scale = np.divide(clip.shape[2:0:-1] * 2, shape[::-1] * 2, dtype=np.float32)
        sample = ActionDataSample(
            metainfo={'img_shape': clip.shape[1:3]},
            proposals=InstanceData(bboxes=torch.from_numpy(boxes * scale)),
        )
        inputs = torch.from_numpy(clip).permute(3, 0, 1, 2)
        (result,) = super().test_step({'inputs': [inputs], 'data_samples': [sample]})
        return result.pred_instances.scores[:, self._first_class :].float().cpu().numpy()

    def _clips(self, frames: Iterable[np.ndarray]) -> Iterator[list[np.ndarray]]:
        """Yield the clip around each frame; the first and last frames repeat past the ends."""
        span = (self.clip_len - 1) * self.frame_interval + 1
        before = self.clip_len // 2 * self.frame_interval
        window: deque[np.ndarray] = deque(maxlen=span)

        def padded() -> Iterator[np.ndarray]:
            for number, frame in enumerate(frames):
                yield from [frame] * (1 if number else before + 1)
            yield from [window[-1]] * (span - 1 - before)

        for frame in padded():
            window.append(frame)
            if len(window) == span:
                yield list(window)[:: self.frame_interval]
