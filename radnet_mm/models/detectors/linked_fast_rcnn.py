"""MMAction2's per-frame action detector, with its frames linked into tubes."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from mmaction.structures import ActionDataSample
from mmdet.models import FastRCNN
from mmengine.structures import InstanceData
from torch import Tensor

from radnet_mm.errors import InputError
from radnet_mm.geometry.same_actor import distinct_actors
from radnet_mm.inference.pipeline import Tubelets
from radnet_mm.models.finder import TubeFinder
from radnet_mm.registry import MODELS


@MODELS.register_module()
class LinkedFastRCNN(TubeFinder, FastRCNN):
    """The `FastRCNN` of MMAction2's AVA and MultiSports configs, on a `TubeDataset`.

    It adds no weights, so their checkpoints load as they are. It trains on the middle frame of a
    clip. In a test video it classifies the boxes of `LoadPersonBoxes` on every frame.

    Args:
        clip_len, frame_interval: The clip around each frame.
        linker: Config of the `TubeLinker`.
        backbone, roi_head, train_cfg, test_cfg, neck: As for `FastRCNN`.
    """

    span = 1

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
        self.set_linker(linker)
        self._first_class = int(self.roi_head.bbox_head.background_class)
        self.num_classes = self.roi_head.bbox_head.num_classes - self._first_class

    def forward(self, inputs: Any, data_samples: Any = None, mode: str = 'tensor') -> Any:
        """The stock model's modes, on clips. `test_step` takes whole videos."""
        if mode == 'predict':
            return FastRCNN.predict(self, inputs, data_samples)
        return FastRCNN.forward(self, inputs, data_samples, mode)

    def extract_feat(self, batch_inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        """RoIAlign has no bfloat16."""
        maps = super().extract_feat(batch_inputs)
        return maps.float() if isinstance(maps, Tensor) else tuple(each.float() for each in maps)

    def loss(self, batch_inputs: Tensor, batch_data_samples: Sequence[Any]) -> dict:
        """Take `PackClip`'s samples; the true boxes are the proposals."""
        samples = []
        for sample in batch_data_samples:
            truth = sample.gt_instances[sample.gt_instances.labels >= 0]
            is_first, members = distinct_actors(truth.tubelets)
            boxes = truth.tubelets[is_first, self.clip_len // 2]
            actor, instance = members.nonzero().unbind(1)
            labels = boxes.new_zeros(len(boxes), self._first_class + self.num_classes)
            labels[actor, self._first_class + truth.labels[instance]] = 1
            samples.append(
                ActionDataSample(
                    gt_instances=InstanceData(bboxes=boxes, labels=labels),
                    proposals=InstanceData(bboxes=boxes),
                )
            )
        return super().loss(batch_inputs, samples)

    def facts_of(self, stream: Any, sample: Any) -> dict[str, Any]:
        numbers = None if stream.video is stream.source else stream.video.numbers
        return {'persons': sample.get('person_boxes'), 'numbers': numbers}

    def start(self, width: int, height: int, detections: bool, **facts: Any) -> '_PersonStream':
        if facts.get('persons') is None:
            raise InputError(
                "LinkedFastRCNN classifies given people, and this video's boxes are missing. Give "
                '`detect` a tube file with --boxes, or put LoadPersonBoxes in the test pipeline.'
            )
        return _PersonStream(
            self, facts['persons'], facts.get('numbers'), (height, width), detections
        )

    def classify(self, clip: np.ndarray, boxes: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Return (N, classes) scores of (N, 4) boxes on frames of `shape`, by the stock step."""
        scale = np.divide(clip.shape[2:0:-1] * 2, shape[::-1] * 2, dtype=np.float32)
        sample = ActionDataSample(
            metainfo={'img_shape': clip.shape[1:3]},
            proposals=InstanceData(bboxes=torch.from_numpy(boxes * scale)),
        )
        inputs = torch.from_numpy(clip).permute(3, 0, 1, 2)
        (result,) = FastRCNN.test_step(self, {'inputs': [inputs], 'data_samples': [sample]})
        return result.pred_instances.scores[:, self._first_class :].float().cpu().numpy()


class _PersonStream:
    """A `FinderStream` that scores (N, 5) frame and box, sorted by frame, on the clip around each.

    The first and last frames repeat past the video's ends. If the video is sampled, `numbers`
    holds the source's number of each frame, which `persons` go by.
    """

    def __init__(
        self,
        model: LinkedFastRCNN,
        persons: np.ndarray,
        numbers: np.ndarray | None,
        shape: tuple[int, int],
        detections: bool,
    ) -> None:
        self._model, self._persons, self._numbers, self._shape = model, persons, numbers, shape
        reach = (model.clip_len - 1) * model.frame_interval
        self._before = model.clip_len // 2 * model.frame_interval
        self._after = reach - self._before
        self._window: deque[np.ndarray] = deque(maxlen=reach + 1)
        self._frame = 0
        self._rows = [np.empty((0, 7), np.float32)] if detections else None

    def push(self, inputs: np.ndarray) -> list[Tubelets]:
        if not self._window:
            self._window += [inputs[0]] * self._before
        return list(self._advance(inputs))

    def finish(self) -> list[Tubelets]:
        return list(self._advance([self._window[-1]] * self._after)) if self._window else []

    def detections(self) -> np.ndarray | None:
        return None if self._rows is None else np.concatenate(self._rows)

    def _advance(self, frames: Iterable[np.ndarray]) -> Iterator[Tubelets]:
        for frame in frames:
            self._window.append(frame)
            if len(self._window) == self._window.maxlen:
                yield self._classify_next()
                self._frame += 1

    def _classify_next(self) -> Tubelets:
        number = self._frame if self._numbers is None else self._numbers[self._frame]
        first, stop = self._persons[:, 0].searchsorted(np.array([number, number + 1], np.float32))
        boxes, num_classes = self._persons[first:stop, 1:], self._model.num_classes
        scores = np.empty((0, num_classes), np.float32)
        if len(boxes):
            clip = np.stack(list(self._window)[:: self._model.frame_interval])
            scores = self._model.classify(clip, boxes, self._shape)
        if self._rows is not None:
            rows = np.empty((len(boxes), num_classes, 7), np.float32)
            rows[..., 0], rows[..., 1] = self._frame, np.arange(num_classes)
            rows[..., 2], rows[..., 3:] = scores, boxes[:, None]
            self._rows.append(rows.reshape(-1, 7))
        return Tubelets(boxes[None, :, None], scores[None], np.array([len(boxes)]))
