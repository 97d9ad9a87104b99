"""One video's way to tubes: camera, finder, linker and stages, a few frames at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from radnet_mm.geometry.actors import Actor
from radnet_mm.geometry.linking.windows import ActorJoiner, Window, WindowLinker
from radnet_mm.structures import CameraPath, Tube, VideoTubes
from radnet_mm.video.buffer import FrameBuffer

if TYPE_CHECKING:
    from radnet_mm.inference.finder import Finder

# A GPU may run this many chunks ahead of the linker.
_CHUNKS_IN_FLIGHT = 2


class Tubelets(NamedTuple):
    """What a finder offers the linker for the next S start frames."""

    boxes: np.ndarray  # (S, N, span, 4) x1, y1, x2, y2 in source pixels
    scores: np.ndarray  # (S, N, classes)
    counts: np.ndarray  # (S,) how many of the N rows are real


#: Tubelets, or a promise of them while a GPU is still at work.
Found = Sequence[Tubelets | Future[Tubelets]]


class FinderStream(Protocol):
    """A finder at work on one video."""

    def push(self, inputs: np.ndarray) -> Found:
        """Take the next (N, H, W, C) uint8 frames, as the test pipeline made them."""

    def finish(self) -> Found:
        """Return what is left at the video's end."""

    def detections(self) -> np.ndarray | None:
        """After `finish`: (D, 7) frame, class, score, x1, y1, x2, y2, if they were wanted."""


class TubePipeline:
    """Finds the tubes of one video. It holds a bounded number of frames, and the results so far.

    Example:
        >>> pipeline = model.stream(width=1280, height=720)
        >>> for frame in pipeline.watch(frames):
        ...     ended = pipeline.push(resize(frame)[None])
        >>> video = pipeline.finish()

    Args:
        model: The finder, with the parts that its config gave it.
        width, height: Size in pixels of the source frames, which the boxes will refer to.
        fps: The rate of those frames.
        camera: Their path, if it is known. It stands in for the model's estimate.
        facts: Whatever else the finder needs to know of the video.

    Attributes:
        camera: The path so far, or None if the model uses none. The finder gets it as a fact.
        num_judged: The frames that the linker, and any stages, have dealt with.
        on_found: If set, it gets the finder's tubelets on their way to the linker.
    """

    def __init__(
        self,
        model: 'Finder',
        width: int,
        height: int,
        fps: float | None,
        camera: CameraPath | None = None,
        **facts: Any,
    ) -> None:
        self._model, self._size, self._fps = model, (width, height), fps
        self._stages = model.stages if model.stages.enabled else None
        self._tracker = model.camera.start(width, height) if model.camera and not camera else None
        self.camera: CameraPath | None = self._tracker.path if self._tracker else camera
        # Tubes that stages have changed replace the frame detections.
        facts |= dict(camera=self.camera, fps=fps)
        self._finder = model.start(width, height, not self._stages, **facts)
        settings, num_classes = self._linking()
        video = num_classes, model.span, fps, self.camera
        self._linker: Any = (
            WindowLinker(settings, self._stages.actor_iou, *video)
            if self._stages
            else settings.start(*video)
        )
        self._frames = FrameBuffer(width, height, fps)
        self._joiner: Any = ActorJoiner(model.linker, self.camera)
        self._link_thread = ThreadPoolExecutor(1)
        self._in_flight: deque[Future] = deque()
        self._num_frames = self.num_judged = 0
        self.on_found: Callable[[Tubelets], None] | None = None
        self._tubes: list[Tube] = []

    @property
    def needs_frames(self) -> bool:
        """Whether the source frames must pass through `watch`."""
        return bool(self._stages or self._tracker)

    def watch(self, frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Show the camera and the stages each (H, W, 3) RGB source frame on its way to `push`."""
        for frame in frames:
            if self._tracker:
                self._tracker.push(frame)
            if self._stages:
                self._frames.push(frame)
            yield frame

    def push(self, inputs: np.ndarray, wait: bool = False) -> list[Tube]:
        """Take the finder's next (N, H, W, C) uint8 frames, and return the tubes that ended.

        On a GPU a tube may come two calls later, unless the call is to `wait` for its own frames.
        """
        self._num_frames += len(inputs)
        with self._model.running():
            self._start_linking(self._finder.push(inputs))
        # On a CPU the network fills every core, and other threads would only get in its way.
        return self._collect(leave=0 if wait or self._model.on_cpu else _CHUNKS_IN_FLIGHT)

    def under_way(self, min_score: float) -> list[Tube]:
        """After a `push` that waited: the open tubes. Those below `min_score` may be left out."""
        tubes = self._joiner.under_way() if self._stages else self._linker.under_way(min_score)
        return list(map(self._reported, tubes))

    def finish(self) -> VideoTubes:
        """End all links, and return every tube and frame detection of the video."""
        with self._model.running():
            self._start_linking(self._finder.finish())
        self._in_flight.append(self._link_thread.submit(self._linker.finish, self._num_frames))
        self._collect(leave=0)
        self._link_thread.shutdown()
        detections = self._finder.detections()
        return VideoTubes(self._num_frames, self._tubes, *self._size, self._fps, detections)

    def run(self, chunks: Iterable[np.ndarray]) -> VideoTubes:
        """Push every chunk, and finish."""
        for inputs in chunks if self._model.on_cpu else _read_ahead(chunks):
            self.push(inputs)
        return self.finish()

    def _linking(self) -> tuple[Any, int]:
        """The linker's settings, and the number of classes that the finder scores."""
        return self._model.linker, self._model.num_classes

    def _reported(self, tube: Tube) -> Tube:
        """A tube as the user gets it."""
        return tube

    def _start_linking(self, found: Found) -> None:
        self._in_flight += [self._link_thread.submit(self._link, each) for each in found]

    def _link(self, found: Tubelets | Future[Tubelets]) -> list:
        found = found.result() if isinstance(found, Future) else found
        if self.on_found:
            self.on_found(found)
        self.num_judged += 0 if self._stages else len(found.counts)
        return self._linker.push(found.boxes, found.scores, found.counts)

    def _collect(self, leave: int) -> list[Tube]:
        """Take the tubes of finished chunks, waiting until at most `leave` chunks remain."""
        ended: list[Tube] = []
        while self._in_flight and (len(self._in_flight) > leave or self._in_flight[0].done()):
            for linked in self._in_flight.popleft().result():
                ended += self._after_stages(linked) if self._stages else [linked]
                self.num_judged = linked.end if self._stages else self.num_judged
        ended = list(map(self._reported, ended))
        self._tubes += ended
        return ended

    def _after_stages(self, window: Window) -> list[Tube]:
        apply = self._on_held_frames(window.end)
        actors = [apply(self._model.stages, actor) for actor in window.actors]
        self._frames.drop_before(window.next_start or window.end)
        return self._joiner.push(window._replace(actors=actors))

    def _on_held_frames(self, end: int) -> Callable[[Callable, Actor], Actor]:
        """A function that applies a stage to an actor, on the frames that are held before `end`."""
        first, frames = self._frames.first, self._frames.until(end)
        if self.camera:
            part = self.camera.on_frames(range(first, end))
            frames.camera = part.resized(frames.width, frames.height)
        zoom = np.divide((frames.width, frames.height) * 2, self._size * 2, dtype=np.float32)

        def apply(stage: Callable, actor: Actor) -> Actor:
            with self._model.running():
                return stage(frames, actor.moved(-first, zoom)).moved(first, 1 / zoom)

        return apply


def _read_ahead(chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Decode each chunk while the caller works on the one before."""
    remaining = iter(chunks)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, remaining, None)
        while (chunk := coming.result()) is not None:
            coming = thread.submit(next, remaining, None)
            yield chunk
