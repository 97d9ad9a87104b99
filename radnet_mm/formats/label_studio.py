"""Label Studio's JSON export of video rectangles."""

import logging
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote

import msgspec
import numpy as np

from radnet_mm.errors import InputError, some_names
from radnet_mm.formats.limits import MAX_FRAMES, Budget
from radnet_mm.formats.reading import (
    checked_count,
    checked_frames,
    decode_json,
    located,
    read_bytes,
)
from radnet_mm.formats.tracks import enclose_rotated, tubes_from_track
from radnet_mm.formats.video_catalog import VideoCatalog, video_name
from radnet_mm.structures import Tube, TubeSet, VideoTubes

logger = logging.getLogger(__name__)

_UPLOAD_PREFIX = re.compile(r'^[0-9a-f]{8}-')
# Label Studio rounds duration times rate, so its count can be off by this much at the right rate.
_COUNT_SLACK = 2
_Bounded = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]


class _Keyframe(msgspec.Struct):
    frame: Annotated[int, msgspec.Meta(ge=1, le=MAX_FRAMES)]
    x: _Bounded
    y: _Bounded
    width: _Bounded
    height: _Bounded
    enabled: bool = True
    rotation: _Bounded | None = None
    time: _Bounded | None = None


class _Value(msgspec.Struct, rename='camel'):
    sequence: list[_Keyframe] = []
    labels: list[str] = []
    frames_count: Annotated[float, msgspec.Meta(ge=0, le=MAX_FRAMES)] | None = None
    duration: _Bounded | None = None


class _Result(msgspec.Struct):
    type: str
    id: str | int | None = None
    value: msgspec.Raw = msgspec.Raw(b'{}')


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(msgspec.Struct):
    data: dict[str, Any] | None = None
    annotations: list[_Annotation] = []


def read_label_studio(path: Path, catalog: VideoCatalog) -> TubeSet:
    """Read each task's annotation: the one marked as ground truth, or else the last."""
    classes: dict[str, int] = {}
    videos = {}
    unlabelled, disputed = [], []
    budget = Budget()
    with located(path):
        tasks = decode_json(read_bytes(path), list[_Task] | _Task)
        for number, task in enumerate(tasks if isinstance(tasks, list) else [tasks], start=1):
            with located(f'task {number}'):
                name = _find_video(task, catalog)
                finished = [each for each in task.annotations if not each.was_cancelled]
                if not finished:
                    unlabelled.append(name)
                    continue
                if name in videos:
                    raise InputError(
                        f'an earlier task is of {name!r} too; give --videos, or drop one'
                    )
                choices = [each for each in finished if each.ground_truth] or finished
                disputed += [name] * (len(choices) > 1)
                videos[name] = _build_video(choices[-1], name, catalog, classes, budget)
        if not classes:
            raise InputError('no annotation has a result of type videorectangle')
    if unlabelled:
        logger.warning('%s: left out, having no annotation: %s', path, some_names(unlabelled))
    if disputed:
        logger.warning('%s: took the last of several annotations: %s', path, some_names(disputed))
    if any(not catalog.facts(name).num_frames and not catalog.facts(name).fps for name in videos):
        logger.warning(
            "%s counts frames at its project's rate; give --videos or --fps if that may differ "
            "from the videos'.",
            path,
        )
    return TubeSet(list(classes), videos)


def _find_video(task: _Task, catalog: VideoCatalog) -> str:
    if task.data is None:
        raise InputError('it has no "data"; export the project as JSON, not JSON-MIN')
    texts = [
        value for value in [task.data.get('video'), *task.data.values()] if isinstance(value, str)
    ]
    paths = [unquote(text.rpartition('?d=')[2].partition('?')[0]) for text in texts]
    paths = [path for path in paths if video_name(path) != path] or paths[:1]
    if not paths:
        raise InputError('its "data" names no video')
    file = paths[0].replace('\\', '/').rpartition('/')[2]
    original = _UPLOAD_PREFIX.sub('', file)
    # Uploading also turns spaces into underscores.
    spellings = paths[0], file, original, original.replace('_', ' ')
    return catalog.find(*spellings) or video_name(original)


def _build_video(
    annotation: _Annotation,
    name: str,
    catalog: VideoCatalog,
    classes: dict[str, int],
    budget: Budget,
) -> VideoTubes:
    labels_apart = {
        result.id: decode_json(result.value, _Value).labels
        for result in annotation.result
        if result.type == 'labels'
    }
    num_frames = catalog.facts(name).num_frames
    tubes = []
    for result in annotation.result:
        if result.type != 'videorectangle':
            continue
        with located(f'region {result.id!r}'):
            value = decode_json(result.value, _Value)
            labels = value.labels or labels_apart.get(result.id)
            if not labels:
                raise InputError('it has no label; give it one in Label Studio, or delete it')
            if not value.sequence:
                raise InputError('it has no keyframes')
            num_frames, stretch = _timing(value, catalog.facts(name))
            for label in dict.fromkeys(labels):
                index = classes.setdefault(label, len(classes))
                tubes += _tubes(value, index, catalog.scale(name), num_frames, stretch, budget)
    return VideoTubes(num_frames, tubes)


def _timing(value: _Value, facts: VideoTubes) -> tuple[int, float]:
    """The video's frames (0 if unknown), and how many of them one of Label Studio's lasts."""
    num_frames = facts.num_frames
    if not num_frames and facts.fps and value.duration:
        num_frames = checked_count(round(value.duration * facts.fps), 'its length', MAX_FRAMES)
    if value.frames_count and value.frames_count >= 1:
        num_frames = num_frames or round(value.frames_count)
        same_rate = abs(num_frames - value.frames_count) <= _COUNT_SLACK
        return num_frames, 1.0 if same_rate else num_frames / value.frames_count
    last = max(value.sequence, key=lambda key: key.frame)
    if facts.fps and last.time and abs(facts.fps * last.time - last.frame) > _COUNT_SLACK:
        return num_frames, facts.fps * last.time / last.frame
    return num_frames, 1.0


def _tubes(
    value: _Value, label: int, scale: tuple, num_frames: int, stretch: float, budget: Budget
) -> list[Tube]:
    keys = sorted(value.sequence, key=lambda key: key.frame)
    budget.spend(len(keys), tubes=0)
    rows = np.array([(k.x, k.y, k.x + k.width, k.y + k.height, k.rotation or 0) for k in keys])
    boxes = rows[:, :4] * scale / 100
    boxes = enclose_rotated(boxes, rows[:, 4], pivots=boxes[:, :2])
    numbers = np.array([key.frame for key in keys])
    frames = checked_frames(np.floor((numbers - 1) * stretch + 0.5))
    tubes = []
    first = 0
    for last, key in enumerate(keys):
        if key.enabled and last + 1 < len(keys):
            continue
        end = num_frames if key.enabled else int(key.frame * stretch + 0.5)
        run = [*range(first, last + 1), last]
        run_frames = np.append(frames[first : last + 1], max(end - 1, frames[last]))
        if num_frames and frames[first] >= num_frames + _COUNT_SLACK:
            raise InputError(f'keyframe {keys[first].frame} is past the end of the video')
        run_frames = np.minimum(run_frames, (num_frames or MAX_FRAMES) - 1)
        # At a lower rate than Label Studio's, keyframes can fall on one frame.
        run_frames, once = np.unique(run_frames, return_index=True)
        tubes += tubes_from_track(label, run_frames, boxes[run][once], budget, MAX_FRAMES)
        first = last + 1
    return tubes
