"""Any MMAction2 recogniser and its test pipeline, as a function of a video."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from mmaction.models import Recognizer2D
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import DefaultScope
from torch import Tensor, nn

from radnet_mm.errors import InputError
from radnet_mm.models.backbones.loading import load_all, tensors_in
from radnet_mm.registry import MODELS
from radnet_mm.video import VideoSource
from radnet_mm.weights import load_exactly, read_checkpoint

FRAME_FOLDER_FPS = 30.0


class VideoRecognizer(nn.Module):
    """It stays frozen, and in evaluation mode.

    Args:
        model: Config of a `Recognizer2D` or `Recognizer3D`, with its `data_preprocessor`.
        pipeline: Its test pipeline. The steps that open and decode a file are left out.
    """

    def __init__(self, model: dict, pipeline: Sequence[dict]) -> None:
        super().__init__()
        settings = {'_scope_': 'mmaction', **copy.deepcopy(model)}
        if settings.get('cls_head'):
            settings['cls_head']['average_clips'] = 'prob'
        steps = [dict(step) for step in pipeline if not step['type'].endswith(('Init', 'Decode'))]
        samplers = [place for place, step in enumerate(steps) if 'Sample' in step['type']]
        if not samplers:
            raise InputError("A recogniser's pipeline needs a step that samples frames")
        with DefaultScope.overwrite_default_scope('mmaction'):
            self._sample = Compose(steps[: samplers[0] + 1])
            self._prepare = Compose(steps[samplers[0] + 1 :])
        self.model = MODELS.build(settings).requires_grad_(False)
        self.eval()

    def train(self, mode: bool = True) -> 'VideoRecognizer':
        return super().train(False)

    def load(self, source: str) -> None:
        """Read the recogniser's weights. With no head, its backbone's are enough."""
        if self.model.with_cls_head:
            load_exactly(self.model, read_checkpoint(source), source)
        else:
            load_all(self.model.backbone, source, 'backbone.')

    @torch.no_grad()
    def probabilities(self, video: VideoSource) -> np.ndarray:
        """The (C,) output of its head."""
        (result,) = self.model.test_step(self._batch(video)[0])
        return result.pred_score.float().cpu().numpy()

    @torch.no_grad()
    def features(self, video: VideoSource) -> tuple[np.ndarray, np.ndarray]:
        """Its backbone's (C,) mean output, and the (C,) trend of that from start to end."""
        batch, sampled = self._batch(video)
        inputs = self.model.data_preprocessor(batch, training=False)['inputs']
        outputs, _ = self.model.extract_feat(inputs, stage='backbone')
        is_2d = isinstance(self.model, Recognizer2D)
        steps = [_over_time(each.float(), sampled if is_2d else 0) for each in tensors_in(outputs)]
        return (
            np.concatenate([each.mean(0) for each in steps]),
            np.concatenate([trend(each) for each in steps]),
        )

    def _batch(self, video: VideoSource) -> tuple[dict, int]:
        """The pipeline's output, and the number of frames that it sampled."""
        facts = dict(total_frames=video.num_frames, avg_fps=video.fps or FRAME_FOLDER_FPS)
        with _own_random_numbers():
            sample = self._sample(dict(facts, start_index=0, modality='RGB', label=-1))
            numbers = np.ravel(sample['frame_inds'])
            size = video.height, video.width
            sample.update(imgs=list(video.read(numbers)), img_shape=size, original_shape=size)
            return pseudo_collate([self._prepare(sample)]), len(numbers)


def trend(values: np.ndarray) -> np.ndarray:
    """The (C,) least-squares slope of (T, C) values, for each half of their duration."""
    times = np.linspace(-1, 1, len(values)) if len(values) > 1 else np.zeros(1)
    return times @ values / max(times @ times, 1)


def _over_time(output: Tensor, frames: int) -> np.ndarray:
    """(T, C) means of a 2D backbone's output for crops of `frames`, or else of a 3D one's."""
    if frames and len(output) % frames == 0:
        steps = output.reshape(-1, frames, output.shape[1], output[0, 0].numel()).mean((0, 3))
    else:
        length = output.shape[2] if output.ndim == 5 else 1
        steps = output.reshape(*output.shape[:2], length, -1).mean((0, 3)).t()
    return steps.cpu().numpy()


@contextmanager
def _own_random_numbers() -> Iterator[None]:
    """Some test samplers draw numbers, or seed NumPy. A result must depend on the video alone."""
    state = np.random.get_state()
    np.random.seed(0)
    try:
        yield
    finally:
        np.random.set_state(state)
