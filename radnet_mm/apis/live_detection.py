"""Tubes from a live source, each as it ends."""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from radnet_mm.models import TubeFinder, TubePipeline
from radnet_mm.structures import CameraPath, Tube, VideoTubes
from radnet_mm.video import video_writer
from radnet_mm.video.live import LiveFeed
from radnet_mm.video.sampling import on_source_frames
from radnet_mm.video.timing import ASSUMED_FPS

Transform = Callable[[Iterable[np.ndarray], CameraPath | None], Iterator[np.ndarray]]
Render = Callable[[Path, VideoTubes], object]


class LiveDetection:
    """Iterate to get tubes as they end; `finish` returns them all. See `RADNetInferencer.live`.

    Frame numbers are the source's, so dropped frames do not shift any time.

    Args:
        transform: Turns RGB frames into the model's input.
        labels: The classes to report.
        render: If given, the frames that the model saw are recorded, and `finish` calls this with
            the recording and the tubes on it.

    Attributes:
        result: What `finish` returns. It is set before the drawing, which could fail.
    """

    def __init__(
        self,
        model: TubeFinder,
        transform: Transform,
        feed: LiveFeed,
        labels: Collection[int],
        render: Render | None = None,
        model_fps: float | None = None,
    ) -> None:
        self._model, self._transform, self._feed = model, transform, feed
        self._labels, self._render, self._model_fps = labels, render, model_fps
        self._numbers = array('q')
        self._stream: TubePipeline | None = None
        self.result: VideoTubes | None = None
        self._recording = ExitStack()
        self._folder = TemporaryDirectory(prefix='radnet-') if render else None

    @property
    def dropped(self) -> int:
        """How many frames came while the model was too far behind to take them."""
        return self._feed.dropped

    @property
    def fps(self) -> float | None:
        """The source's mean rate so far, or None if its frames have no times."""
        return self._feed.timing(self._feed.num_frames).fps

    def seconds(self, frame: int) -> float | None:
        """When a frame came, or None if the frames have no times."""
        if frame < len(self._feed.times):
            return self._feed.times[frame]
        fps, uneven = self._feed.timing(frame)
        return VideoTubes(frame, fps=fps, times=uneven).seconds(frame)

    def __iter__(self) -> Iterator[Tube]:
        reported = 0
        frames = self._frames()
        first = list(islice(frames, 1))  # It starts the pipeline, which has the camera's path.
        for frame in self._transform(chain(first, frames), self._stream and self._stream.camera):
            assert self._stream is not None
            for tube in self._wanted(self._stream.push(frame[None])):
                reported += 1
                yield self._on_source(tube)
        yield from self.finish().tubes[reported:]

    def stop(self) -> None:
        """End the iteration after the current frame. Any thread or signal handler may call this."""
        self._feed.stop()

    def finish(self) -> VideoTubes:
        """Let go of the source, end the tubes that are under way, and return all tubes so far."""
        if self.result is None:
            self._feed.close()
            seen = self._stream.finish() if self._stream else VideoTubes(0)
            tubes = self._wanted(seen.tubes)
            on_source = [self._on_source(tube) for tube in tubes]
            fps, uneven = self._feed.timing(self._num_frames)
            size = seen.width, seen.height
            self.result = VideoTubes(self._num_frames, on_source, *size, fps, times=uneven)
            self._recording.close()
            if self._render and self._folder:
                with self._folder as folder:
                    if recorded := len(set(self._numbers)):
                        places = np.unique(self._numbers, return_inverse=True)[1]
                        drawn = [on_source_frames(tube, places, recorded) for tube in tubes]
                        self._render(Path(folder, 'live.mp4'), VideoTubes(recorded, drawn))
        return self.result

    close = finish

    def _frames(self) -> Iterator[np.ndarray]:
        record = None
        for number, frame in self._feed:
            if self._stream is None:
                self._stream = self._model.stream(frame.shape[1], frame.shape[0], self._model_fps)
                record = self._start_recording()
            if record and number not in self._numbers[-1:]:
                record(frame, self._feed.times[number] if self._feed.times else None)
            self._numbers.append(number)
            yield from self._stream.watch([frame])

    def _start_recording(self) -> Callable[..., None] | None:
        if self._folder is None:
            return None
        path, fps = Path(self._folder.name, 'live.mp4'), ASSUMED_FPS if self._feed.times else None
        return self._recording.enter_context(video_writer(path, fps, preset='ultrafast'))

    @property
    def _num_frames(self) -> int:
        """The source's frames that the model's frames stand for."""
        before, last = [-1, -1, *self._numbers[-2:]][-2:]
        return min(last + max(last - before, 1), self._feed.num_frames)

    def _wanted(self, tubes: Iterable[Tube]) -> list[Tube]:
        return [tube for tube in tubes if tube.label in self._labels]

    def _on_source(self, tube: Tube) -> Tube:
        return on_source_frames(tube, self._numbers, self._num_frames)
