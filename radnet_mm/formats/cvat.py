"""Reads "CVAT for video 1.1": a task, job or project, as XML or its zip."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from radnet_mm.errors import InputError, some_names
from radnet_mm.formats.limits import MAX_FRAMES, MAX_PIXELS, Budget
from radnet_mm.formats.reading import (
    checked_boxes,
    checked_frames,
    located,
    parse_count,
    parse_number,
)
from radnet_mm.formats.tracks import enclose_rotated, tubes_from_track
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.formats.xml_stream import top_elements
from radnet_mm.structures import TubeSet, VideoTubes

logger = logging.getLogger(__name__)

_ACTION_ATTRIBUTES = ('action', 'activity', 'behavior', 'behaviour')
_NO_ACTION = ('', '__undefined__', 'none', 'false')
_SPLITS = {'train': 'train1', 'training': 'train1', 'test': 'test1', 'testing': 'test1'}
_SPLITS |= dict.fromkeys(('val', 'valid', 'validation'), 'val1')


@dataclass(frozen=True)
class _Task:
    """One video. In a project its frames are numbered from `offset` up to `next_offset`."""

    id: str
    name: str
    subset: str
    step: int
    offset: int
    next_offset: int
    video: VideoTubes


def read_cvat(
    path: Path,
    catalog: VideoCatalog,
    name: str | None = None,
    action_attributes: Sequence[str] = (),
) -> TubeSet:
    """Read the rectangle tracks.

    Args:
        name: The video of a task or job, in place of the one that the file names.
        action_attributes: Attributes that give the class in place of a track's label: by their
            value, or by their own name if they are ticked boxes. By default, one called `action`.
    """
    reader = _Reader(path, catalog, name, action_attributes)
    with located(path):
        for element in top_elements(path):
            if element.tag == 'meta':
                reader.add_meta(element)
            elif element.tag == 'track':
                with located(f'track {element.get("id")}'):
                    reader.add_track(element)
            elif element.tag == 'image':
                raise InputError('this is "CVAT for images"; export as "CVAT for video 1.1"')
        return reader.finish()


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or '').strip()


class _Reader:
    def __init__(
        self, path: Path, catalog: VideoCatalog, name: str | None, action_attributes: Sequence[str]
    ) -> None:
        self._path = path
        self._catalog = catalog
        self._name = name
        self._asked = [attribute.casefold() for attribute in action_attributes]
        self._action_attributes = self._asked or _ACTION_ATTRIBUTES
        self._attributes_seen: set[str] = set()
        self._classes: dict[str, int] = {}
        self._tasks: dict[str, _Task] = {}
        self._by_name: dict[str, _Task] = {}
        self._remarks: Counter[str] = Counter()
        self._budget = Budget()

    def add_meta(self, meta: Element) -> None:
        for label in meta.iterfind('*/labels/label'):
            self._declare(label)
        elements = [*meta.iterfind('task'), *meta.iterfind('job'), *meta.iterfind('*/tasks/task')]
        if self._name and len(elements) > 1:
            raise InputError(f'--name is for one video, and this project has {len(elements)}')
        self._tasks = {}
        offsets: dict[str, int] = {}
        for element in elements or [meta]:
            subset = _text(element, 'subset')
            task = self._parse_task(element, meta, subset, offsets.get(subset, 0))
            offsets[subset] = task.next_offset
            self._tasks[task.id or task.name] = task
            # Several tasks may label parts of one video.
            earlier = self._by_name.setdefault(task.name, task).video
            if task.video.num_frames > earlier.num_frames:
                video = replace(earlier, num_frames=task.video.num_frames)
                self._by_name[task.name] = replace(task, video=video)

    def _declare(self, label: Element) -> None:
        """Keep the classes in CVAT's order, and those that no track uses."""
        names, has_action = [], False
        for attribute in label.iterfind('attributes/attribute'):
            name = _text(attribute, 'name')
            if name.casefold() in self._action_attributes:
                has_action = True
                is_ticked = _text(attribute, 'input_type') == 'checkbox'
                names += [name] if is_ticked else _text(attribute, 'values').splitlines()
        for name in map(str.strip, names if has_action else [_text(label, 'name')]):
            if name and not (has_action and name.casefold() in _NO_ACTION):
                self._classes.setdefault(name, len(self._classes))

    def _parse_task(self, element: Element, meta: Element, subset: str, offset: int) -> _Task:
        def number(path: str, most: int = MAX_FRAMES) -> int:
            return parse_count(_text(element, path) or _text(meta, path) or '0', path, most)

        filtered = re.search(r'step\s*=\s*(\S+)', _text(element, 'frame_filter'))
        step = parse_count(filtered[1], 'step', MAX_FRAMES, 1) if filtered else 1
        start, size, stop = number('start_frame'), number('size'), number('stop_frame')
        if not stop and size:
            stop = start + (size - 1) * step
        size = size or (stop - start) // step + 1
        num_frames = min(stop + 1, MAX_FRAMES) if stop or _text(element, 'size') else 0
        width, height = (
            number(f'original_size/{side}', MAX_PIXELS) for side in ('width', 'height')
        )
        if start:
            self._remarks['tasks start after frame 0; earlier frames will count as no action'] += 1
        stated = [_text(element, 'source') or _text(meta, 'source'), _text(element, 'name')]
        stated = [self._name] if self._name else list(filter(None, stated))
        if stated:
            name = self._catalog.find(*stated) or self._catalog.name_for(stated[0])
        else:
            name = self._catalog.name_for_unnamed(
                self._path.stem, self._path.absolute().parent.name
            )
        video = VideoTubes(num_frames, [], width or None, height or None)
        next_offset = offset + start + size * step
        return _Task(_text(element, 'id'), name, subset, step, offset, next_offset, video)

    def add_track(self, track: Element) -> None:
        if not self._tasks:
            self.add_meta(Element('meta'))
        shapes = track.findall('box')
        if not shapes:
            self._remarks['tracks are not rectangles, and were left out'] += 1
            return
        columns = ('frame', 'xtl', 'ytl', 'xbr', 'ybr')
        rows = np.array([[parse_number(box.get(key), key) for key in columns] for box in shapes])
        degrees = np.array([parse_number(box.get('rotation', '0'), 'rotation') for box in shapes])
        frames, boxes = checked_frames(rows[:, 0]), checked_boxes(rows[:, 1:])
        boxes = enclose_rotated(boxes, degrees, pivots=(boxes[:, :2] + boxes[:, 2:]) / 2)
        task = self._task_of(track, int(frames.min()))
        order = np.argsort(frames, kind='stable')
        frames, boxes = checked_frames(frames[order] - task.offset), boxes[order]
        actions = [self._actions(track, shapes[row]) for row in order]
        is_shown = np.array([bool(each) for each in actions])
        if ((np.diff(frames) > task.step) & is_shown[:-1] & is_shown[1:]).any():
            self._remarks['tracks skip frames without going outside, and were split there'] += 1
        rows_by_action: dict[str, list[int]] = {}
        for row, own in enumerate(actions):
            for action in own:
                rows_by_action.setdefault(action, []).append(row)
        tubes = self._by_name[task.name].video.tubes
        for action, own_rows in rows_by_action.items():
            label = self._classes.setdefault(action, len(self._classes))
            for _, run in groupby(enumerate(own_rows), lambda pair: pair[1] - pair[0]):
                part = [row for _, row in run]
                tubes += tubes_from_track(label, frames[part], boxes[part], self._budget, task.step)

    def _task_of(self, track: Element, frame: int) -> _Task:
        if len(self._tasks) == 1:
            return next(iter(self._tasks.values()))
        if track.get('task_id') in self._tasks:
            return self._tasks[track.attrib['task_id']]
        tasks = [
            task
            for task in self._tasks.values()
            if task.offset <= frame < task.next_offset
            and track.get('subset', task.subset) == task.subset
        ]
        if len(tasks) != 1 or 'task_id' in track.attrib:
            raise InputError("its task_id names none of the project's tasks")
        return tasks[0]

    def _actions(self, track: Element, box: Element) -> list[str]:
        """The classes of one box; none if it is outside the frame."""
        outside = box.get('outside', '0').strip().casefold()
        if outside not in ('0', 'false'):
            if outside not in ('1', 'true'):
                raise InputError(f'outside must be 0 or 1, not {outside[:40]!r}')
            return []
        values: dict[str, None] = {}
        for attribute in box.iterfind('attribute'):
            name = attribute.get('name', '')
            self._attributes_seen.add(name)
            if name.casefold() in self._action_attributes:
                value = (attribute.text or '').strip()
                values[name if value.casefold() == 'true' else value] = None
        if values:
            return [value for value in values if value.casefold() not in _NO_ACTION]
        label = track.get('label', '').strip()
        if not label:
            raise InputError('it has no label')
        return [label]

    def finish(self) -> TubeSet:
        if not self._by_name:
            raise InputError('this is not a CVAT export: it has neither meta nor tracks')
        seen = sorted(self._attributes_seen)
        folded = {name.casefold() for name in seen}
        for name in self._asked:
            if name not in folded:
                raise InputError(f'no box has the attribute {name!r}; there are {seen}')
        if seen and folded.isdisjoint(self._action_attributes):
            logger.warning(
                '%s: track labels are the classes. If one of %s holds the action, '
                'give it as --action-attribute.',
                self._path,
                some_names(seen),
            )
        for remark, count in self._remarks.items():
            logger.warning('%s: %d %s.', self._path, count, remark)
        splits: dict[str, list[str]] = {}
        for name, task in self._by_name.items():
            if split := _SPLITS.get(task.subset.casefold()):
                splits.setdefault(split, []).append(name)
        videos = {name: task.video for name, task in self._by_name.items()}
        return TubeSet(list(self._classes), videos, splits)
