"""Tubes, events and people from a live source, as they come."""

from array import array
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timezone
from itertools import chain, groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from radnet_mm.geometry.linking.events import LASTING_FRACTION, ActionEvents, Change
from radnet_mm.geometry.linking.sightings import Look, look_at, tubes_of_people
from radnet_mm.geometry.linking.windows import WINDOW_FRAMES
from radnet_mm.inference.finder import Finder
from radnet_mm.inference.pipeline import Tubelets, TubePipeline
from radnet_mm.structures import CameraPath, Tube, VideoTubes
from radnet_mm.video import video_writer
from radnet_mm.video.live import LiveFeed
from radnet_mm.video.sampling import on_source_frames
from radnet_mm.video.timing import ASSUMED_FPS

Transform = Callable[[Iterable[np.ndarray], CameraPath | None], Iterator[np.ndarray]]
Render = Callable[[Path, VideoTubes], object]

# A finder that skips frames cannot be told from one that sees nobody, until this has passed.
_LOOK_SECONDS = 0.5


class Event(NamedTuple):
    """An action's start or end.

    Attributes:
        kind: 'start' or 'end'.
        id: A number that the two events of one action share.
        label: The action's name.
        tube: Its tube so far, on the source's frames.
        times: The seconds from the first frame at which the tube starts and ends, if known.
        clocks: The same by this machine's clock, with its time zone.
    """

    kind: str
    id: int
    label: str
    tube: Tube
    times: tuple[float | None, float | None]
    clocks: tuple[datetime, datetime]

    def as_dict(self) -> dict[str, Any]:
        """For JSON. A start has no `end_...` keys."""
        tube = self.tube
        entry: dict[str, Any] = dict(event=self.kind, id=self.id, label=self.label)
        entry |= dict(actor=tube.actor, score=round(tube.score or 0, 4))
        edges = zip(('start', 'end'), (tube.start, tube.end), self.times, self.clocks)
        for edge, frame, seconds, clock in islice(edges, 1 + (self.kind == 'end')):
            entry[f'{edge}_clock'] = clock.isoformat(timespec='milliseconds')
            entry[f'{edge}_time'] = seconds and round(seconds, 3)
            entry[f'{edge}_frame'] = frame
        return entry | dict(box=[round(side, 1) for side in tube.boxes[-1].tolist()])


class Person(NamedTuple):
    """Someone who is in view.

    Attributes:
        box: (4,) x1, y1, x2, y2 in the source's pixels, on its frame `frame`.
        score: How sure the finder is that someone is there.
        actor: Their number in the tubes, once they have one.
        actions: The score of each action that is under way, best first.
    """

    box: np.ndarray
    frame: int
    score: float
    actor: int | None
    actions: dict[str, float]


class Step(NamedTuple):
    """A source frame that the model has taken, with the tubes that ended and the events."""

    frame: int
    image: np.ndarray
    tubes: list[Tube]
    events: list[Event]


class _Connection:
    """The frames from one outage to the next, which a pipeline of their own follows."""

    def __init__(self, pipeline: TubePipeline, first_actor: int, min_presence: float) -> None:
        self.pipeline, self.first_actor = pipeline, first_actor
        self.numbers = array('q')  # The source's, of each frame that the model saw.
        self.looks: deque[Look] = deque(maxlen=3 * WINDOW_FRAMES)
        self.under_way: list[Tube] = []
        self.num_starts, self.num_judged, self.num_ended = 0, -1, 0
        self._min_presence = min_presence
        pipeline.on_found = self._remember

    def _remember(self, found: Tubelets) -> None:
        for tubelets, scores, count in zip(*found):
            if count:
                rows = tubelets[:count], scores[:count]
                self.looks.append(look_at(self.num_starts, *rows, self._min_presence))
            self.num_starts += 1

    def actor_of(self, tube: Tube) -> int | None:
        return None if tube.actor is None else tube.actor + self.first_actor


class LiveDetection:
    """Iterate to get tubes as they end, or over `events()` or `steps()`; `finish` returns them all.

    See `RADNetInferencer.live`. Frame numbers are the source's, so dropped frames shift no time.

    Args:
        transform: Turns RGB frames into the model's input.
        classes, labels: The model's class names, and the indices of those to report.
        threshold: The score from which an action has events.
        render: If given, the frames that the model saw are recorded, and `finish` calls this with
            the recording and the tubes on it.

    Attributes:
        result: What `finish` returns. It is set before the drawing, which could fail.
    """

    def __init__(
        self,
        model: Finder,
        transform: Transform,
        feed: LiveFeed,
        classes: Sequence[str],
        labels: Collection[int],
        threshold: float,
        render: Render | None = None,
        model_fps: float | None = None,
    ) -> None:
        self._model, self._transform, self._feed = model, transform, feed
        self._classes, self._labels, self._threshold = classes, labels, threshold
        self._render, self._model_fps = render, model_fps
        self._connection: _Connection | None = None
        self._events = ActionEvents(threshold)
        self._tubes: list[Tube] = []
        self._image = np.empty((0, 0, 3), np.uint8)
        self._num_frames = self._num_actors = 0
        self.result: VideoTubes | None = None
        self._recording, self._recorded = ExitStack(), array('q')
        self._record: Callable[..., None] | None = None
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

    def clock(self, frame: int) -> datetime:
        """When a frame arrived, by this machine's clock."""
        arrival = self._feed.arrivals[min(frame, len(self._feed.arrivals) - 1)]
        return datetime.fromtimestamp(arrival, timezone.utc).astimezone()

    def __iter__(self) -> Iterator[Tube]:
        return (tube for step in self.steps() for tube in step.tubes)

    def events(self) -> Iterator[Event]:
        """Yield an event as each action starts, and another as it ends."""
        return (event for step in self.steps() for event in step.events)

    def steps(self) -> Iterator[Step]:
        """Yield after each frame that the model takes, and again when its source ends or is cut."""
        try:
            for is_connected, numbered in groupby(self._feed, bool):
                if is_connected:
                    yield from self._follow(self._frames(filter(None, numbered)))
                    yield from self._disconnect()
        except Exception:  # Whoever was told of a start must hear of its end.
            yield from self._disconnect()
            raise
        self.finish()

    def current(self) -> list[Person]:
        """The people on the newest frame that the finder has looked at. Any thread may ask."""
        if (connection := self._connection) is None or not (looks := list(connection.looks)):
            return []
        look = looks[-1]
        if connection.num_starts - look.frame > _LOOK_SECONDS * (self._model_fps or ASSUMED_FPS):
            return []
        frame = connection.numbers[min(look.frame, len(connection.numbers) - 1)]
        found = zip(look.boxes, look.scores.tolist(), tubes_of_people(looks, connection.under_way))
        return [
            Person(
                box, frame, score, connection.actor_of(own[0]) if own else None, self._named(own)
            )
            for box, score, own in found
        ]

    def stop(self) -> None:
        """End the iteration after the current frame. Any thread or signal handler may call this."""
        self._feed.stop()

    def finish(self) -> VideoTubes:
        """Let go of the source, end the tubes that are under way, and return all tubes so far."""
        if self.result is None:
            self._feed.close()
            self._disconnect()
            fps, uneven = self._feed.timing(self._num_frames)
            height, width = (side or None for side in self._image.shape[:2])
            self.result = VideoTubes(
                self._num_frames, self._tubes, width, height, fps, times=uneven
            )
            self._recording.close()
            if self._render and self._folder:
                with self._folder as folder:
                    if self._recorded:
                        self._render(Path(folder, 'live.mp4'), self._on_recording())
        return self.result

    close = finish

    def _frames(self, numbered: Iterable[tuple[int, np.ndarray]]) -> Iterator[np.ndarray]:
        for number, self._image in numbered:
            if self._connection is None:
                pipeline = self._model.stream(*self._image.shape[1::-1], self._model_fps)
                presence = getattr(self._model.linker, 'strong_score', self._threshold)
                self._connection = _Connection(pipeline, self._num_actors, presence)
            self._add_to_recording(number, self._image)
            self._connection.numbers.append(number)
            yield from self._connection.pipeline.watch([self._image])

    def _follow(self, frames: Iterator[np.ndarray]) -> Iterator[Step]:
        first = next(frames)  # It starts the pipeline, which has the camera's path.
        connection = self._connection
        assert connection is not None
        pipeline = connection.pipeline
        for inputs in self._transform(chain([first], frames), pipeline.camera):
            ended, changes = pipeline.push(inputs[None], wait=True), []
            if pipeline.num_judged > connection.num_judged:
                connection.num_judged = pipeline.num_judged
                connection.under_way = pipeline.under_way(LASTING_FRACTION * self._threshold)
                known = self._wanted(ended), self._wanted(connection.under_way)
                changes = self._events.push(*known, connection.num_judged)
            yield self._step(connection, ended, changes)

    def _disconnect(self) -> list[Step]:
        """End all tubes and events, if there is a connection."""
        connection, self._connection = self._connection, None
        if connection is None:
            return []
        ended = connection.pipeline.finish().tubes[connection.num_ended :]
        changes = self._events.push(self._wanted(ended), [], len(connection.numbers))
        return [self._step(connection, ended, changes)]

    def _step(self, connection: _Connection, ended: list[Tube], changes: list[Change]) -> Step:
        # The last picture stands for as many of the source's frames as the one before it did.
        before, last = connection.numbers[-2:][0], connection.numbers[-1]
        self._num_frames = min(last + max(last - before, 1), self._feed.end_of_pictures(last))

        def on_source(tube: Tube) -> Tube:
            actor = connection.actor_of(tube)
            self._num_actors = max(self._num_actors, 0 if actor is None else actor + 1)
            return replace(
                on_source_frames(tube, connection.numbers, self._num_frames), actor=actor
            )

        tubes = list(map(on_source, self._wanted(ended)))
        self._tubes += tubes
        connection.num_ended += len(ended)
        events = [self._event(kind, number, on_source(tube)) for kind, number, tube in changes]
        return Step(last, self._image, tubes, events)

    def _event(self, kind: str, number: int, tube: Tube) -> Event:
        times = self.seconds(tube.start), self.seconds(tube.end)
        clocks = self.clock(tube.start), self.clock(tube.end)
        return Event(kind, number, self._classes[tube.label], tube, times, clocks)

    def _wanted(self, tubes: Iterable[Tube]) -> list[Tube]:
        return [tube for tube in tubes if tube.label in self._labels]

    def _named(self, best_first: list[Tube]) -> dict[str, float]:
        actions: dict[str, float] = {}
        for tube in self._wanted(best_first):
            if tube.score and tube.score >= self._threshold:
                actions.setdefault(self._classes[tube.label], tube.score)
        return actions

    def _add_to_recording(self, number: int, image: np.ndarray) -> None:
        if self._folder is None or number in self._recorded[-1:]:
            return
        times = self._feed.times
        if self._record is None:
            path, fps = Path(self._folder.name, 'live.mp4'), ASSUMED_FPS if times else None
            writer = video_writer(path, fps, preset='ultrafast')
            self._record = self._recording.enter_context(writer)
        self._record(image, times[number] if times else None)
        self._recorded.append(number)

    def _on_recording(self) -> VideoTubes:
        numbers, tubes = np.array(self._recorded), []
        for tube in self._tubes:
            first, end = numbers.searchsorted([tube.start, tube.end]).tolist()
            tubes.append(
                replace(tube, start=first, boxes=tube.boxes[numbers[first:end] - tube.start])
            )
        return VideoTubes(len(numbers), tubes)
