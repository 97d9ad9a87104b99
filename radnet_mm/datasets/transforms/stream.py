"""A whole video as one lazy test sample."""

import copy
from collections.abc import Callable, Sequence

from mmaction.structures import ActionDataSample
from mmcv.transforms import BaseTransform
from mmengine.dataset import Compose

from radnet_mm.datasets.transforms.decode import source_in
from radnet_mm.formats.shakes import read_shake
from radnet_mm.inference.frame_stream import FrameStream
from radnet_mm.inference.modality import Modality
from radnet_mm.motion.shake import ShakenVideo, seed_of
from radnet_mm.registry import TRANSFORMS
from radnet_mm.video.flow import DEFAULT_METHOD


@TRANSFORMS.register_module()
class StreamVideo(BaseTransform):
    """Pack a video for testing without decoding it.

    Reads `video` or `filename`, and `video_name`, `flow`, `gt_tubes` and `model_fps`, the rate that
    the model learnt at, if present. `inputs` is a `FrameStream`; `data_samples` holds `gt_tubes`
    and the source's metainfo `video_name`, `ori_shape`, `num_frames` and `fps`.

    Args:
        transforms: Applied to each frame and flow image, such as `mmaction.Resize`. They must
            keep the whole picture, because boxes are scaled back by the ratio of the sizes.
        modality, flow_method, flow_len: As in `DecodeClip`.
        shake: A strength of synthetic shake, or a camera path or video whose shake to replay. It
            moves `gt_tubes` too. A video's camera path depends only on its name and `shake_seed`,
            and is that of the `shake` command.
        min_size: Frames are first halved for as long as they cover this width and height, as
            `TubeDataset` halves them in training. `load_config` fills in the model's input size.
    """

    def __init__(
        self,
        transforms: Sequence[dict | Callable] = (),
        modality: str = 'rgb',
        flow_method: str = DEFAULT_METHOD,
        flow_len: int = 5,
        shake: str | float | None = None,
        shake_seed: int = 0,
        min_size: Sequence[int] | None = None,
    ) -> None:
        self.transforms, self.min_size = Compose(transforms), min_size
        self.modality = Modality(modality, flow_method, flow_len)
        self.shake, self.shake_seed = read_shake(shake or 0), shake_seed

    def transform(self, results: dict) -> dict:
        video, truth = source_in(results), results.get('gt_tubes')
        name = results.get('video_name', video.path.stem)
        if truth and not video.fps:  # Labels may know the rate of a frame folder.
            video = copy.copy(video)
            video.fps = truth.fps
        stored_flow = None if self.shake else self.modality.stored_flow(results)
        if self.shake:
            video = ShakenVideo(video, self.shake, seed_of(name, self.shake_seed))
            truth = truth and video.shake.tubes(truth)
        sample = ActionDataSample(
            metainfo={
                'video_name': name,
                'ori_shape': (video.height, video.width),
                'num_frames': video.num_frames,
                'fps': video.fps,
            }
        )
        if truth is not None:
            sample.gt_tubes = truth
        fps = results.get('model_fps')
        stream = FrameStream(video, self.transforms, self.modality, stored_flow, fps, self.min_size)
        return {'inputs': stream, 'data_samples': sample}
