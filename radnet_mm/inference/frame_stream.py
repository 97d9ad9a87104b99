"""A video's frames as a network's input."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat

import cv2
import numpy as np

from radnet_mm.inference.modality import Modality, resized_flow, stack_channels
from radnet_mm.structures import CameraPath, VideoTubes
from radnet_mm.video import VideoSource
from radnet_mm.video.flow import with_flow
from radnet_mm.video.halving import halved
from radnet_mm.video.sampling import SampledVideo, at_rate
from radnet_mm.video.timing import state_assumed_rate


def resized(image: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """What MMAction2's `Resize` makes of an image, at this width and height."""
    return cv2.resize(image, tuple(size), interpolation=cv2.INTER_LINEAR)


class FrameStream:
    """A video that is decoded and transformed only as it is read. It can be pickled.

    Attributes:
        source: The video as it was given.
        video: Its frames as the model sees them, at `model_fps` if that is given.
    """

    def __init__(
        self,
        video: VideoSource,
        transform: Callable[[dict], dict],
        modality: Modality | None = None,
        stored_flow: VideoSource | None = None,
        model_fps: float | None = None,
        min_size: Sequence[int] | None = None,
    ) -> None:
        self._min_size = min_size
        self.source, self.transform, self.modality = video, transform, modality or Modality()
        if model_fps and not video.fps:
            state_assumed_rate('shown to the model', model_fps)
        self.video = at_rate(video, model_fps) if model_fps and video.fps else video
        # Stored flow is the motion between the source's frames.
        self.stored_flow = stored_flow if self.video is video else None

    def on_source_frames(self, found: VideoTubes) -> VideoTubes:
        """Turn results on the frames of `video` into results on those of `source`."""
        if isinstance(self.video, SampledVideo) and self.video is not self.source:
            return self.video.on_source_frames(found)
        return self.source.with_tubes(found.tubes, found.detections)

    def small_frames(self) -> Iterator[np.ndarray]:
        """The (H, W, 3) RGB frames of `video`, no larger than the transform and a camera need."""
        return self.video.reduced(None if self.modality.has_flow else self._min_size).frames()

    def chunks(
        self,
        size: int,
        frames: Iterable[np.ndarray] | None = None,
        camera: CameraPath | None = None,
    ) -> Iterator[np.ndarray]:
        """Yield the transformed frames in order, as (at most `size`, H, W, C) uint8.

        A caller that reads the `frames` of `video` anyway passes them on, so they are decoded once.
        """
        if self.stored_flow and not camera:
            inputs = self._stacked(self._with_stored_flow(self.stored_flow, frames))
        else:
            inputs = self.transformed(frames or self.small_frames(), camera)
        while chunk := list(islice(inputs, size)):
            yield np.stack(chunk)

    def transformed(
        self, frames: Iterable[np.ndarray], camera: CameraPath | None = None
    ) -> Iterator[np.ndarray]:
        """Turn (H, W, 3) RGB frames into inputs one by one. Any flow is without the `camera`'s."""
        if self.modality.has_flow:
            stored = self.stored_flow.frames() if self.stored_flow else ()
            return self._stacked(with_flow(frames, self.modality.flow_method, stored, camera))
        return map(self._colours, frames)

    def _colours(self, frame: np.ndarray) -> np.ndarray:
        return self._apply(halved(frame, self._min_size))

    def _apply(self, image: np.ndarray) -> np.ndarray:
        results = {'imgs': [image], 'img_shape': image.shape[:2], 'modality': 'RGB'}
        return self.transform(results)['imgs'][0]

    def _with_stored_flow(
        self, stored: VideoSource, frames: Iterable[np.ndarray] | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if frames or self.modality.has_rgb:
            frames = frames or self.video.frames()
        else:  # Only their size is needed.
            blank = np.empty((self.video.height, self.video.width, 0), np.uint8)
            frames = repeat(blank, self.video.num_frames)
        last = stored.read([stored.num_frames - 1])[0]
        return zip(frames, chain(stored.frames(), repeat(last)))

    def _stacked(self, pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator[np.ndarray]:
        """Give each frame the flow from there on. Every image is transformed once."""
        length = self.modality.flow_len
        colours: deque[list[np.ndarray]] = deque()
        flows: deque[np.ndarray] = deque(maxlen=length)
        for frame, flow in pairs:
            colours.append([self._colours(frame)] if self.modality.has_rgb else [])
            flows.append(self._apply(resized_flow(flow, frame.shape[:2])))
            if len(colours) == length:
                yield stack_channels(colours.popleft(), flows)
        while colours:
            rest = list(flows)[-len(colours) :]
            yield stack_channels(colours.popleft(), rest + rest[-1:] * (length - len(rest)))
