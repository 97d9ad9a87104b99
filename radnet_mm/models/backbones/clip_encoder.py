"""Any MMAction2 recogniser, as a function of clips or of a whole video."""

import copy
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from mmaction.models import Recognizer2D
from mmaction.structures import ActionDataSample
from mmengine.dataset import Compose, pseudo_collate
from mmengine.registry import DefaultScope
from torch import Tensor, nn

from radnet_mm.errors import InputError
from radnet_mm.inference.stages.features import mean_and_trend
from radnet_mm.models.backbones.loading import load_all, tensors_in
from radnet_mm.registry import MODELS
from radnet_mm.video import VideoSource
from radnet_mm.video.in_memory import FramesInMemory
from radnet_mm.video.timing import ASSUMED_FPS
from radnet_mm.weights import load_exactly, read_checkpoint


@MODELS.register_module()
class ClipEncoder(nn.Module):
    """Builds a recogniser, loads its weights, and averages its backbone's output.

    Args:
        recognizer: Config of a `Recognizer2D` or `Recognizer3D`, with its `data_preprocessor`.
        weights: A path, URL or `hf://` address that `init_weights` loads.
        pipeline: Its test pipeline, through which it judges whole videos, and then stays frozen.
            Without one it takes clips and can be trained, and its neck and head are not built.
    """

    def __init__(
        self, recognizer: dict, weights: str | None = None, pipeline: Sequence[dict] | None = None
    ) -> None:
        super().__init__()
        settings = {'_scope_': 'mmaction', **copy.deepcopy(recognizer)}
        if pipeline is None:
            settings = {key: settings[key] for key in settings if key not in ('neck', 'cls_head')}
        else:
            self._sample, self._prepare = _split_at_decoding(pipeline)
        if settings.get('cls_head'):
            settings['cls_head']['average_clips'] = 'prob'
        self.weights, self.pipeline, self._is_frozen = weights, pipeline, pipeline is not None
        self.recognizer = MODELS.build(settings)
        if self._is_frozen:
            self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> 'ClipEncoder':
        return super().train(mode and not self._is_frozen)

    def init_weights(self) -> None:
        if self.weights is None:
            self.recognizer.init_weights()
        else:
            self.load(self.weights)

    def load(self, source: str) -> None:
        """Read the recogniser's weights. With no head, its backbone's are enough."""
        if self.recognizer.with_cls_head:
            load_exactly(self.recognizer, read_checkpoint(source), source)
        else:
            load_all(self.recognizer.backbone, source)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """Our first checkpoints with a second stage call the recogniser `model`."""
        for name in [name for name in state if name.startswith(f'{prefix}model.')]:
            state[name.replace(f'{prefix}model.', f'{prefix}recognizer.', 1)] = state.pop(name)
        super()._load_from_state_dict(state, prefix, *rest)

    def weights_hash(self) -> str:
        """The SHA-256 of its parameters, which stored features record."""
        digest = hashlib.sha256()
        for tensor in dict.fromkeys(self.state_dict(keep_vars=True).values()):
            if isinstance(tensor, nn.Parameter):
                digest.update(tensor.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def forward(self, clips: Tensor) -> Tensor:
        """Return (B, C) features of (B, T, H, W, 3) RGB clips of 0 to 255."""
        inputs = self._inputs(clips)
        return torch.cat([steps.mean(1) for steps in self._over_time(inputs, clips.shape[1])], 1)

    @torch.no_grad()
    def features(self, video: VideoSource) -> tuple[np.ndarray, np.ndarray]:
        """Its backbone's (C,) mean output, and the (C,) trend of that from start to end."""
        batch, frames = self._batch(video)
        inputs = self.recognizer.data_preprocessor(batch, training=False)['inputs']
        return mean_and_trend([each[0].cpu().numpy() for each in self._over_time(inputs, frames)])

    @contextmanager
    def sampling(self, clip_len: int | None) -> Iterator[None]:
        """Meanwhile its pipeline takes this many frames, if a number is given."""
        usual = self._sample
        if clip_len:
            self._sample = copy.deepcopy(usual)
            self._sample.transforms[-1].clip_len = clip_len
        try:
            yield
        finally:
            self._sample = usual

    @property
    def feature_width(self) -> int:
        """The C of `features`. A backbone that does not state it is shown a blank video."""
        stated = getattr(self.recognizer.backbone, 'feature_width', None)
        return stated or len(self.features(FramesInMemory(np.zeros((8, 32, 32, 3), np.uint8)))[0])

    @torch.no_grad()
    def probabilities(self, video: VideoSource) -> np.ndarray:
        """The (classes,) output of its head."""
        (result,) = self.recognizer.test_step(self._batch(video)[0])
        return result.pred_score.float().cpu().numpy()

    def outputs(self, frames: Tensor) -> tuple[Tensor, ...]:
        """Behind `probabilities` or else `features`: the network, on (T, H, W, 3) RGB frames."""
        inputs = self._inputs(frames[None])
        if not self.recognizer.with_cls_head:
            return tuple(each[0] for each in self._over_time(inputs, len(frames)))
        (result,) = self.recognizer.predict(inputs, [ActionDataSample()])
        return (result.pred_score,)

    def frames_of(self, num_frames: int) -> list[int]:
        """The frames that its pipeline picks from a video of this length."""
        with _own_random_numbers():
            return np.ravel(self._sampled(num_frames, ASSUMED_FPS)['frame_inds']).tolist()

    def _sampled(self, num_frames: int, fps: float) -> dict:
        facts = dict(total_frames=num_frames, avg_fps=fps)
        return self._sample(dict(facts, start_index=0, modality='RGB', label=-1))

    def _inputs(self, clips: Tensor) -> Tensor:
        """(B, T, H, W, 3) RGB clips as the recogniser takes them."""
        inputs = self._normalised(clips).permute(0, 1, 4, 2, 3)
        is_2d = isinstance(self.recognizer, Recognizer2D)
        return inputs if is_2d else inputs.transpose(1, 2)[:, None]

    def _over_time(self, inputs: Tensor, frames: int) -> Iterator[Tensor]:
        """Yield each output of the backbone as (B, T, C), averaged over space and over crops."""
        outputs, _ = self.recognizer.extract_feat(inputs, stage='backbone')
        for output in tensors_in(outputs):
            views, channels = len(output) // len(inputs), output.shape[1]
            if isinstance(self.recognizer, Recognizer2D) and views % frames == 0:
                steps = output.reshape(len(inputs), views // frames, frames, channels, -1)
            else:
                length = output.shape[2] if output.ndim == 5 else 1
                steps = output.reshape(len(inputs), views, channels, length, -1).transpose(2, 3)
            yield steps.mean((1, 4), dtype=torch.float32)

    def _normalised(self, clips: Tensor) -> Tensor:
        """As the recogniser's preprocessor, but keeping the channels last in memory."""
        preprocessor = self.recognizer.data_preprocessor
        pixels = (clips.flip(-1) if preprocessor.to_rgb else clips).to(torch.float32, copy=True)
        if hasattr(preprocessor, 'mean'):
            width = clips.shape[3]
            rows = pixels.flatten(3)
            rows = rows.sub_(preprocessor.mean.flatten().repeat(width))
            return rows.div_(preprocessor.std.flatten().repeat(width)).view_as(pixels)
        return pixels

    def _batch(self, video: VideoSource) -> tuple[dict, int]:
        """The pipeline's output, and the number of frames that it sampled."""
        with _own_random_numbers():
            sample = self._sampled(video.num_frames, video.fps or ASSUMED_FPS)
            numbers = np.ravel(sample['frame_inds'])
            size = video.height, video.width
            sample.update(imgs=list(video.read(numbers)), img_shape=size, original_shape=size)
            return pseudo_collate([self._prepare(sample)]), len(numbers)


def _split_at_decoding(pipeline: Sequence[dict]) -> tuple[Compose, Compose]:
    """The steps that choose frames, and those that prepare them. None opens or decodes a file."""
    steps = [dict(step) for step in pipeline if not step['type'].endswith(('Init', 'Decode'))]
    ends = [index + 1 for index, step in enumerate(steps) if 'Sample' in step['type']]
    if not ends:
        raise InputError("A recogniser's pipeline needs a step that samples frames")
    with DefaultScope.overwrite_default_scope('mmaction'):
        return Compose(steps[: ends[0]]), Compose(steps[ends[0] :])


@contextmanager
def _own_random_numbers() -> Iterator[None]:
    """Some test samplers draw numbers, or seed NumPy. A result must depend on the video alone."""
    state = np.random.get_state()
    np.random.seed(0)
    try:
        yield
    finally:
        np.random.set_state(state)
