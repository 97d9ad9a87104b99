"""Links boxes into tubes by following each actor, whatever its class, under a moving camera."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radnet_mm.errors import InputError
from radnet_mm.geometry.linking.actor_tubes import ActorTubes, Hits
from radnet_mm.geometry.linking.association import TRACK, Rules, associate, merge_duplicates
from radnet_mm.geometry.linking.tubelets import LinkSettings
from radnet_mm.structures import CameraPath, Tube

_USUAL_FPS = 30.0
_NEVER = 2**62
# `track_actors` spreads the scores of this many frames over the classes at once.
_CHUNK = 1024
_SURE_FRACTION = 0.7


@dataclass(frozen=True)
class ActorLinkSettings:
    """How actors are followed. A tubelet's score is the sum of its classes' scores, at most 1.

    Attributes:
        strong_score: Tubelets that score this much are matched first, and may begin a track.
        weak_score: Those that score this much may continue the tracks that are left.
        nms_threshold: Tubelets that overlap by more are one, with each class's best score.
        max_start_overlap: No track begins on a box that overlaps another track's by more.
        min_hits: A track is confirmed once it has had this many tubelets in a row.
        max_gap_seconds: How long a lost actor is remembered. Make it longer than the time from one
            frame with boxes to the next.
        smoothing_seconds: Where the finder skips no frame and the camera's motion is known, a box
            is smoothed with those this near. With 0, boxes stay as they were found.
        min_score, min_length: What a tube must reach. A shorter video lowers `min_length`.
        trim, trim_threshold, trim_cost, trim_fraction: As in `LinkSettings`.
        rescue_overlap: A track and a strong box that are left over are matched if they overlap by
            more. That suits a finder that skips frames, between which an actor may swerve.
    """

    strong_score: float = 0.55
    weak_score: float = 0.05
    nms_threshold: float = 0.8
    max_start_overlap: float = 0.5
    min_hits: int = 2
    max_gap_seconds: float = 1.0
    smoothing_seconds: float = 0.2
    min_score: float = LinkSettings.min_score
    min_length: int = 1
    trim: bool = False
    trim_threshold: float = LinkSettings.trim_threshold
    trim_cost: float = LinkSettings.trim_cost
    trim_fraction: float = LinkSettings.trim_fraction
    rescue_overlap: float = 1.0

    def __post_init__(self) -> None:
        for name, least in (
            ('min_hits', 1),
            ('max_gap_seconds', 0),
            ('smoothing_seconds', 0),
            ('min_length', 1),
        ):
            if not getattr(self, name) >= least:
                raise InputError(
                    f"The linker's {name} is {getattr(self, name)}; use {least} or more"
                )

    @cached_property
    def actions(self) -> LinkSettings:
        """The rules by which one actor's frames become tubes."""
        shared = ('min_score', 'min_length', 'trim', 'trim_threshold', 'trim_cost', 'trim_fraction')
        return LinkSettings(top_k=1, min_overlap=0, **{key: getattr(self, key) for key in shared})

    def is_idle(self, score: float, best: float) -> bool:
        """Whether trimming takes `score` for background, in a link that has scored `best`."""
        return self.actions.is_idle(score, best)

    def start(
        self,
        num_classes: int,
        span: int,
        fps: float | None = None,
        camera: CameraPath | None = None,
    ) -> 'OnlineActorLinker':
        """A linker for one video whose tubelets cover `span` consecutive frames.

        Args:
            fps: 30 if it is not known.
            camera: It may still be growing, but must cover each tubelet that is pushed.
        """
        return OnlineActorLinker(self, num_classes, span, fps or _USUAL_FPS, camera or CameraPath())


class OnlineActorLinker:
    """Follows one video's actors. It keeps only the live ones, and returns each tube as it ends."""

    def __init__(
        self,
        settings: ActorLinkSettings,
        num_classes: int,
        span: int,
        fps: float,
        camera: CameraPath,
    ) -> None:
        self._settings, self._num_classes, self._camera = settings, num_classes, camera
        self._rules = Rules(
            int(span),
            1 / float(fps),
            max(round(min(settings.max_gap_seconds * fps, _NEVER)), 1),
            float(settings.nms_threshold),
            float(settings.strong_score),
            float(settings.max_start_overlap),
            int(settings.min_hits),
            float(settings.rescue_overlap),
        )
        self._smoothing = round(settings.smoothing_seconds * fps)
        self._tracks = np.empty(0, TRACK)
        self._actors: dict[int, ActorTubes] = {}
        self._next_actor = self._next_start = self._resume = 0
        # The last start frame with boxes, and the least distance between two such frames.
        self._last_look, self._stride = -_NEVER, _NEVER
        self._is_watched = False

    def push(self, boxes: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> list[Tube]:
        """Take the next S start frames, and return the tubes that ended.

        Args:
            boxes: (S, N, span, 4) x1, y1, x2, y2 in pixels.
            scores: (S, N, C) from 0 to 1; -inf counts as 0.
            counts: (S,), how many of each start frame's N rows are valid; 0 if it was skipped.
        """
        leading = (len(counts), boxes.shape[1])
        expected = (*leading, self._rules.span, 4), (*leading, self._num_classes)
        if (boxes.shape, scores.shape) != expected or counts.max(initial=0) > boxes.shape[1]:
            raise ValueError(
                f'Expected boxes and scores of shapes {expected} and counts up to {leading[1]}; '
                f'got {boxes.shape}, {scores.shape} and {counts}'
            )
        rows = np.nonzero(np.arange(boxes.shape[1]) < counts[:, None])
        return self.push_rows(self._next_start + rows[0], boxes[rows], scores[rows], len(counts))

    def push_rows(
        self, starts: np.ndarray, tubelets: np.ndarray, scores: np.ndarray, count: int
    ) -> list[Tube]:
        """`push`, for (M,) start frames among the next `count`, (M, span, 4) and (M, C)."""
        rules, first = self._rules, self._next_start
        self._next_start += count
        hits = self._candidates(starts, tubelets, scores)
        # A tubelet is followed by its middle box, which is its best.
        middle, live = rules.span // 2, len(self._tracks)
        tracks = np.empty(live + len(hits.starts), TRACK)
        tracks[:live] = self._tracks
        actors, live, self._next_actor = associate(
            rules,
            tracks,
            live,
            self._next_actor,
            first,
            hits.starts.searchsorted(np.arange(first, self._next_start + 1)),
            np.ascontiguousarray(hits.tubelets[:, middle]),
            np.minimum(hits.scores.sum(axis=1, dtype=np.float64), 1),
            *self._camera.steps(first + middle, self._next_start + middle),
        )
        self._tracks = tracks[:live].copy()
        self._hand_out(hits, actors)
        tubes, alive = [], set(self._tracks['actor'].tolist())
        for number in list(self._actors):
            actor = self._actors[number] if number in alive else self._actors.pop(number)
            if actor.num_hits >= rules.min_hits:
                is_alive = number in alive
                tubes += (
                    actor.advance(self._is_watched) if is_alive else actor.finish(_NEVER, _NEVER)
                )
        return tubes

    def under_way(self, min_score: float) -> list[Tube]:
        """The tubes from `min_score` on that have not ended, up to `smoothing_seconds` ago.

        From the first call on, each push settles its frames at once. That changes no tube.
        """
        self._is_watched = True
        return [tube for actor in self._actors.values() for tube in actor.under_way(min_score)]

    def finish(self, num_frames: int) -> list[Tube]:
        """End all tubes, dropping frames from `num_frames` on.

        More start frames may follow. The actors then keep their numbers, and begin new tubes.
        """
        tubes, self._resume = [], self._next_start
        for actor in self._actors.values():
            is_confirmed = actor.num_hits >= min(self._rules.min_hits, self._next_start)
            # An actor that is not yet confirmed has no tube here, but must not reach back later.
            ended = actor.finish(int(num_frames), self._resume)
            tubes += ended if is_confirmed else []
        return tubes

    def _candidates(self, starts: np.ndarray, tubelets: np.ndarray, scores: np.ndarray) -> Hits:
        """One tubelet for each actor, by start frame and then best first."""
        scores = np.fmax(scores, 0, dtype=np.float32)
        totals = np.minimum(scores.sum(axis=1, dtype=np.float64), 1)
        order = np.argsort((starts << 25) - (totals * 2**24).astype(np.int64), kind='stable')
        starts, scores = starts[order].astype(np.int64), scores[order]
        tubelets = np.ascontiguousarray(tubelets[order], np.float32)
        may_lead = totals[order] >= min(self._settings.weak_score, self._settings.strong_score)
        kept = merge_duplicates(self._rules, starts, tubelets.reshape(-1, 4), scores, may_lead)
        return Hits(starts[kept], tubelets[kept], scores[kept], self._skipped(starts)[kept])

    def _skipped(self, starts: np.ndarray) -> np.ndarray:
        """For (M,) rising start frames, the fewest frames between two tubelets up to there."""
        distances = starts - np.concatenate([[self._last_look], starts[:-1]])
        strides = np.minimum.accumulate(np.where(distances, distances, _NEVER))
        strides = np.minimum(strides, self._stride)
        if len(starts):
            self._last_look, self._stride = starts[-1], strides[-1]
        return np.where(strides > self._rules.max_gap, 0, np.maximum(strides - self._rules.span, 0))

    def _hand_out(self, hits: Hits, actors: np.ndarray) -> None:
        order = np.argsort(actors, kind='stable')[np.count_nonzero(actors < 0) :]
        hits, actors = Hits(*(values[order] for values in hits)), actors[order]
        changes = (np.flatnonzero(actors[1:] != actors[:-1]) + 1).tolist()
        for start, stop in pairwise([0, *changes, len(order)] if len(order) else []):
            number = int(actors[start])
            if number not in self._actors:
                shared = self._settings.actions, self._camera, self._smoothing
                self._actors[number] = ActorTubes(number, *shared, self._resume)
            self._actors[number].push(hits.part(start, stop))


def track_actors(
    detections: ArrayLike,
    num_frames: int,
    fps: float | None,
    camera: CameraPath | ArrayLike | None = None,
    **settings: Any,
) -> list[Tube]:
    """Follow the actors through one video's boxes, and return a tube for each of their classes.

    Only confirmed tracks count. A tube has its `actor`, and a box on every frame that it spans.

    Example:
        >>> tubes = track_actors(detections, 300, 30, camera=read_camera_path('gyro.txt'))

    Args:
        detections: (N, 7) frame, class, score, x1, y1, x2, y2, on all frames or only some.
        camera: Its path in the boxes' pixels, or (T, 3, 3) matrices, each from the frame before.
        settings: Those of `ActorLinkSettings`. An actor is remembered for a second, or for longer
            if the frames with boxes are further apart. `strong_score` falls if all scores are low.
    """
    rows = checked_detections(detections, num_frames)
    if fps is not None and not 0 < fps < np.inf:
        raise InputError(f'fps is {fps}; give the frames a second, or None')
    if camera is not None and not isinstance(camera, CameraPath):
        camera = CameraPath(camera)
    if camera is not None and len(camera) < num_frames:
        raise InputError(
            f'The camera has {len(camera)} matrices; give one for each of {num_frames} frames'
        )
    frames, labels = rows[:, 0].astype(np.int64), rows[:, 1].astype(np.int64)
    settings = suited_settings(rows, fps) | settings
    num_classes = int(labels.max(initial=0)) + 1
    linker = ActorLinkSettings(**settings).start(num_classes, 1, fps, camera)
    tubes = []
    for first in range(0, num_frames, _CHUNK):
        part = slice(*frames.searchsorted([first, first + _CHUNK]))
        scores = np.where(labels[part, None] == np.arange(num_classes), rows[part, 2:3], 0)
        count = min(_CHUNK, num_frames - first)
        tubes += linker.push_rows(frames[part], rows[part, None, 3:], scores, count)
    return sorted(tubes + linker.finish(num_frames), key=lambda t: (t.actor, t.start, t.label))


def suited_settings(detections: np.ndarray, fps: float | None) -> dict[str, Any]:
    """The `ActorLinkSettings` that an unknown detector's (N, 7) rows, sorted by frame, call for."""
    settings, distances = {}, np.diff(detections[:, 0])
    if len(distances := np.sort(distances[distances > 0])) > 1:
        seconds = 2 * distances[(len(distances) - 1) // 2] / (fps or _USUAL_FPS)
        settings['max_gap_seconds'] = max(seconds, ActorLinkSettings.max_gap_seconds)
    if len(detections):  # Some detectors never score high.
        sure = detections[:, 2].max() * _SURE_FRACTION
        settings['strong_score'] = min(ActorLinkSettings.strong_score, sure)
    return settings


def checked_detections(detections: ArrayLike, num_frames: int) -> np.ndarray:
    """(N, 7) float64 rows, sorted by frame."""
    rows = np.asarray(detections, np.float64)
    rows = rows if rows.size else rows.reshape(0, 7)
    if rows.ndim != 2 or rows.shape[1] != 7:
        raise InputError(
            f'Detections are (N, 7) frame, class, score, x1, y1, x2, y2, not {rows.shape}'
        )
    frames, labels, scores, x1, y1, x2, y2 = np.ascontiguousarray(rows.T)
    for holds, rule in (
        (np.isfinite(x1 + y1 + x2 + y2) & (x2 >= x1) & (y2 >= y1), 'a box is x1, y1, x2, y2'),
        (
            (frames >= 0) & (frames < num_frames) & (np.floor(frames) == frames),
            f'a frame is a whole number from 0 to {num_frames - 1}',
        ),
        ((labels >= 0) & (np.floor(labels) == labels), 'a class is a whole number from 0'),
        ((scores >= 0) & (scores <= 1), 'a score is from 0 to 1'),
    ):
        if not holds.all():
            raise InputError(
                f'Detection {holds.argmin()} is {rows[holds.argmin()].tolist()}; {rule}'
            )
    return rows if (np.diff(frames) >= 0).all() else rows[frames.argsort(kind='stable')]
