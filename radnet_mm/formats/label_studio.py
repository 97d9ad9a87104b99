"""Label Studio's JSON export of video rectangles."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote

import msgspec
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.class_names import ACTION_ATTRIBUTES, NO_ACTION
from radnet_mm.formats.limits import MAX_FPS, MAX_FRAMES, Budget
from radnet_mm.formats.notes import note, skip
from radnet_mm.formats.reading import checked_frames, decode_json, located, read_bytes, record
from radnet_mm.formats.splits import by_split
from radnet_mm.formats.tracks import enclose_rotated, tubes_from_track
from radnet_mm.formats.video_catalog import VideoCatalog, video_name
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.video.timing import ROUNDING_SECONDS

_UPLOAD_PREFIX = re.compile(r'^[0-9a-f]{8}-')
# Label Studio rounds duration times rate, so its count can be off by this much at the right rate.
_COUNT_SLACK = 2
_DEFAULT_RATE = 24.0
# Labels that say who is there, and so leave the action to another control.
_ACTORS = {'person', 'people', 'human', 'actor', 'player', 'pedestrian', 'subject', 'animal'}
_LABELLING = ('videorectangle', 'labels')
_Bounded = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
_Frame = Annotated[int, msgspec.Meta(ge=1, le=MAX_FRAMES)]


class _Keyframe(msgspec.Struct):
    frame: _Frame
    x: _Bounded
    y: _Bounded
    width: _Bounded
    height: _Bounded
    enabled: bool = True
    rotation: _Bounded | None = None
    time: _Bounded | None = None


class _Range(msgspec.Struct):
    start: _Frame
    end: _Frame


class _Value(msgspec.Struct, rename='camel'):
    sequence: list[_Keyframe] = []
    labels: list[str] = []
    choices: list[str] = []
    taxonomy: list[Annotated[list[str], msgspec.Meta(min_length=1)]] = []
    timelinelabels: list[str] = []
    ranges: list[_Range] = []
    start: float | None = None
    end: float | None = None
    frames_count: Annotated[float, msgspec.Meta(ge=0, le=MAX_FRAMES)] | None = None
    duration: _Bounded | None = None

    @property
    def actions(self) -> list[str]:
        names = self.choices + self.timelinelabels + [path[-1] for path in self.taxonomy]
        return [name for name in names or self.labels if name.casefold() not in NO_ACTION]


class _Result(msgspec.Struct):
    type: str
    id: str | int | None = None
    from_name: str = ''
    value: msgspec.Raw = msgspec.Raw(b'{}')

    def __post_init__(self) -> None:
        self.from_name = self.from_name or self.type


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(msgspec.Struct):
    id: str | int | None = None
    data: dict[str, Any] | None = None
    annotations: list[_Annotation] = []


_Results = list[tuple[_Result, _Value]]


def read_label_studio(
    path: Path, catalog: VideoCatalog, action_attributes: Sequence[str] = ()
) -> TubeSet:
    """Read each task's annotation: the one marked as ground truth, or else the last.

    Args:
        action_attributes: Controls whose choices or timeline labels give the class in place of a
            rectangle's label. By default one called `action`, or any if all rectangles are people.
    """
    with located(path):
        tasks, subsets = read_tasks(path, catalog)
        controls = _action_controls(
            [r for _, own in tasks.values() for r in own], action_attributes
        )
        classes: dict[str, int] = {}
        videos, budget = {}, Budget()
        for name, (place, results) in tasks.items():
            with located(place):
                videos[name] = _build_video(results, controls, name, catalog, classes, budget)
        if not classes:
            skip('no annotation has a labelled result of type videorectangle')
        return TubeSet(list(classes), videos, by_split(subsets))


def read_tasks(
    path: Path, catalog: VideoCatalog
) -> tuple[dict[str, tuple[str, _Results]], dict[str, str]]:
    """By video: its task's place in the file and its results; and its subset."""
    tasks: dict[str, tuple[str, _Results]] = {}
    subsets, files = {}, set()
    content = read_bytes(path)
    is_list = content.lstrip().startswith(b'[')
    entries = decode_json(content, list[msgspec.Raw]) if is_list else [content]
    for number, entry in enumerate(entries, start=1):
        task = None
        with record(f'entry {number}'):
            task = decode_json(entry, _Task)
        if task is None:
            continue
        place = f'task {number if task.id is None else task.id}'
        with record(place):
            file = _video_file(task)
            if (results := _results(task)) is None:
                continue
            if file in files:
                raise InputError(f'an earlier task is of {file!r} too; delete one of them')
            files.add(file)
            name = _find_video(file, catalog, tasks)
            tasks[name] = place, results
            data = task.data or {}
            subsets[name] = str(data.get('split') or data.get('subset') or '')
    return tasks, subsets


def _video_file(task: _Task) -> str:
    if task.data is None:
        raise InputError('it has no "data"; export the project as JSON, not JSON-MIN')
    texts = [
        value for value in [task.data.get('video'), *task.data.values()] if isinstance(value, str)
    ]
    paths = [unquote(text.rpartition('?d=')[2].partition('?')[0]) for text in texts]
    paths = [path for path in paths if video_name(path) != path] or paths[:1]
    if not paths:
        raise InputError('its "data" names no video')
    return paths[0].replace('\\', '/')


def _find_video(path: str, catalog: VideoCatalog, taken: Container[str]) -> str:
    folder, _, file = path.rpartition('/')
    original = _UPLOAD_PREFIX.sub('', file)
    # Uploading also turns spaces into underscores.
    name = catalog.find(path, file, original, original.replace('_', ' ')) or video_name(original)
    if name not in taken:
        return name
    name = video_name(file if file != original else f'{folder.rpartition("/")[2]}/{file}')
    if name in taken:
        raise InputError(f'an earlier task is of {name!r} too; give --videos, or delete one')
    note('Tasks whose videos share a file name were told apart by their paths', repr(name))
    return name


def _results(task: _Task) -> _Results | None:
    finished = [each for each in task.annotations if not each.was_cancelled]
    if not finished:
        note('Tasks that have no annotation were left out', repr(video_name(_video_file(task))))
        return None
    choices = [each for each in finished if each.ground_truth] or finished
    if len(finished) > 1:
        note("Of a task's annotations, only the ground truth or else the last was read")
    results = []
    for result in choices[-1].result:
        with record(f'region {result.id!r}'):
            results.append((result, decode_json(result.value, _Value)))
    return results


def _action_controls(results: _Results, asked: Sequence[str]) -> set[str]:
    """The names of the controls that hold the actions; none if the rectangles' labels do."""
    others = {
        result.from_name
        for result, value in results
        if result.type in ('choices', 'taxonomy', 'timelinelabels')
        or (result.type in _LABELLING and result.from_name in asked)
    }
    for name in asked:
        if name.casefold() not in map(str.casefold, others):
            raise InputError(f'no control is called {name!r}; there are {sorted(others)}')
    wanted = [name.casefold() for name in asked] or ACTION_ATTRIBUTES
    controls = {name for name in others if name.casefold() in wanted}
    labels = {label.casefold() for _, value in results for label in value.labels}
    controls = controls or (others if labels <= _ACTORS else set())
    if controls:
        note("These controls give the classes, and not the rectangles' labels", *sorted(controls))
    return controls


def _build_video(
    results: _Results,
    controls: set[str],
    name: str,
    catalog: VideoCatalog,
    classes: dict[str, int],
    budget: Budget,
) -> VideoTubes:
    regions: list[tuple[_Result, list[Tube]]] = []
    clock = None
    for result, value in results:
        if result.type == 'videorectangle':
            with record(f'region {result.id!r}'):
                if not value.sequence:
                    raise InputError('it has no keyframes')
                clock = _Clock(value, name, catalog)
                tubes = _tubes(value, len(regions), catalog.scale(name), clock, budget)
                regions.append((result, tubes))
    rectangles = {result.id for result, _ in results if result.type == 'videorectangle'}
    actions: list[list[tuple[str, int, int]]] = [[] for _ in regions]
    for result, value in results:
        if not (result.from_name in controls if controls else result.type in _LABELLING):
            if result.type not in _LABELLING:
                remark = 'Results were not read; --action-attribute takes a control for the action'
                note(remark, f'{result.type} {result.from_name!r}')
            continue
        own = [n for n, region in enumerate(regions) if region[0] is result]
        if result.type != 'videorectangle':
            own = [n for n, region in enumerate(regions) if region[0].id == result.id]
        if not own and (value.sequence or result.id in rectangles):
            continue  # Its region was skipped.
        if clock is None:
            skip(f'region {result.id!r}: there is no rectangle for its action')
            continue
        spans = [
            (int(clock.starts(np.array([each.start]))[0]), clock.end(each.end))
            for each in value.ranges
        ]
        for start, end in spans or [(0, MAX_FRAMES)]:
            there = own or [
                n
                for n, (_, tubes) in enumerate(regions)
                if any(tube.start < end and start < tube.end for tube in tubes)
            ]
            if len(there) != 1:
                skip(
                    f'region {result.id!r}: its action could belong to {len(there)} rectangles; '
                    'give it to one, as a choice with perRegion="true"'
                )
                continue
            actions[there[0]] += [(action, start, end) for action in value.actions]
    labelled = []
    for (result, tubes), own_actions in zip(regions, actions):
        if not own_actions and controls:
            note('Rectangles that have no action were left out', f'region {result.id!r}')
        elif not own_actions:
            skip(f'region {result.id!r}: it has no label; give it one in Label Studio')
        for action, start, end in dict.fromkeys(own_actions):
            label = classes.setdefault(action, len(classes))
            for tube in tubes:
                first = max(start, tube.start)
                if len(boxes := tube.boxes[first - tube.start : max(end - tube.start, 0)]):
                    budget.spend(len(boxes) * (len(own_actions) > 1))
                    labelled.append(replace(tube, label=label, start=first, boxes=boxes))
    return VideoTubes(clock.num_frames if clock else 0, labelled)


class _Clock:
    """Turns Label Studio's frames, which count from 1 at its project's rate, into the video's.

    Attributes:
        num_frames: The video's, or 0 if that is unknown.
    """

    def __init__(self, value: _Value, name: str, catalog: VideoCatalog) -> None:
        facts, count = catalog.facts(name), value.frames_count
        last = max(value.sequence, key=lambda key: key.frame)
        duration = value.duration or facts.seconds(facts.num_frames) or 0
        # The duration may be that of longer sound, so it gives the rate and never the length.
        by_count = count / duration if count and duration > 0 else None
        by_time = last.frame / last.time if last.time and last.time > 0 else None
        # Each of these is the rate only if it fits the rounded count, or the keyframe's time.
        span = duration if by_count else last.time or 0
        stated = by_count or by_time
        rates = [r for r in (facts.fps, by_time, stated) if r]
        close = [r for r in rates if not stated or abs(r - stated) * span <= _COUNT_SLACK]
        self._rate = close[0] if close else _DEFAULT_RATE
        if not 1 / MAX_FPS <= self._rate <= MAX_FPS:
            raise InputError('its times and frames give no frame rate')
        self._fps = self._rate
        if not facts.fps and facts.num_frames and count:
            if abs(facts.num_frames - count) > _COUNT_SLACK:
                self._fps *= facts.num_frames / count
        elif not (facts.fps and stated):
            note("Frames are taken to count at the video's own rate; give --videos or --fps")
        self._name, self._catalog, self.times = name, catalog, facts.times
        self.num_frames = facts.num_frames or (self.end(round(count)) if count else 0)
        if not self.num_frames and value.duration and facts.fps:
            self.num_frames = self.end(round(value.duration * self._rate))

    def starts(self, frames: np.ndarray) -> np.ndarray:
        """The video's frames that show when (N,) of Label Studio's begin."""
        return self._frames_at((frames - 1) / self._rate)

    def end(self, frame: int) -> int:
        """One past the video's last frame that shows during one of Label Studio's."""
        return int(self._frames_at(np.array([frame / self._rate - 2 * ROUNDING_SECONDS]))[0]) + 1

    def _frames_at(self, seconds: np.ndarray) -> np.ndarray:
        return checked_frames(self._catalog.frames_at(self._name, seconds, self._fps))


def _tubes(value: _Value, actor: int, scale: tuple, clock: _Clock, budget: Budget) -> list[Tube]:
    keys = sorted(value.sequence, key=lambda key: key.frame)
    budget.spend(len(keys), tubes=0)
    rows = np.array([(k.x, k.y, k.x + k.width, k.y + k.height, k.rotation or 0) for k in keys])
    boxes = rows[:, :4] * scale / 100
    boxes = enclose_rotated(boxes, rows[:, 4], pivots=boxes[:, :2])
    frames = clock.starts(np.array([key.frame for key in keys]))
    length = clock.num_frames or MAX_FRAMES
    tubes = []
    first = 0
    for last, key in enumerate(keys):
        if key.enabled and last + 1 < len(keys):
            continue
        end = clock.num_frames if key.enabled else clock.end(key.frame)
        run = [*range(first, last + 1), last]
        run_frames = np.append(frames[first : last + 1], max(end - 1, frames[last]))
        if frames[first] >= length:
            skip(f'keyframe {keys[first].frame}: it is past the end of the video')
        else:
            # At a lower rate than Label Studio's, keyframes can fall on one frame.
            run_frames, once = np.unique(np.minimum(run_frames, length - 1), return_index=True)
            own = boxes[run][once]
            tubes += tubes_from_track(0, run_frames, own, budget, MAX_FRAMES, clock.times, actor)
        first = last + 1
    return tubes
