"""A whole video as one lazy test sample."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from mmaction.structures import ActionDataSample
from mmcv.transforms import BaseTransform
from mmengine.dataset import Compose

from radnet_mm.datasets.transforms.decode import source_in
from radnet_mm.registry import TRANSFORMS
from radnet_mm.video import VideoSource


class FrameStream:
    """A video that is decoded and transformed only as it is read. It can be pickled."""

    def __init__(self, video: VideoSource, transform: Callable[[dict], dict]) -> None:
        self.video, self.transform = video, transform

    def chunks(self, size: int) -> Iterator[np.ndarray]:
        """Yield the transformed frames in order, as (at most `size`, H, W, C) uint8."""
        frames = self.transformed(self.video.frames())
        while chunk := list(islice(frames, size)):
            yield np.stack(chunk)

    def transformed(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Transform (H, W, 3) RGB frames one by one, so that full-size ones never pile up."""
        for frame in frames:
            results = {'imgs': [frame], 'img_shape': frame.shape[:2], 'modality': 'RGB'}
            yield self.transform(results)['imgs'][0]


@TRANSFORMS.register_module()
class StreamVideo(BaseTransform):
    """Pack a video for testing without decoding it.

    Reads `video` or `filename`, and `video_name` and `gt_tubes` if present. `inputs` is a
    `FrameStream`; `data_samples` holds `gt_tubes` and the metainfo `video_name`, `ori_shape`,
    `num_frames` and `fps`.

    Args:
        transforms: Applied to each frame, such as `mmaction.Resize`. They must keep the whole
            picture, because boxes are scaled back by the ratio of the sizes.
    """

    def __init__(self, transforms: Sequence[dict | Callable] = ()) -> None:
        self.transforms = Compose(transforms)

    def transform(self, results: dict) -> dict:
        video = source_in(results)
        sample = ActionDataSample(
            metainfo={
                'video_name': results.get('video_name', video.path.stem),
                'ori_shape': (video.height, video.width),
                'num_frames': video.num_frames,
                'fps': video.fps,
            }
        )
        if 'gt_tubes' in results:
            sample.gt_tubes = results['gt_tubes']
        return {'inputs': FrameStream(video, self.transforms), 'data_samples': sample}
