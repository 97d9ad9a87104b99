"""Reads "CVAT for video 1.1": a task, job or project, as XML or its zip."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.formats.class_names import ACTION_ATTRIBUTES, NO_ACTION
from radnet_mm.formats.limits import MAX_FRAMES, MAX_PIXELS, Budget
from radnet_mm.formats.notes import note, skip
from radnet_mm.formats.reading import (
    checked_boxes,
    checked_frames,
    located,
    parse_count,
    parse_number,
    record,
)
from radnet_mm.formats.splits import by_split
from radnet_mm.formats.tracks import enclose_rotated, join_tubes, video_from_rows
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.formats.xml_stream import top_elements
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.structures.combining import merge

#: Says which tracks are of one actor. CVAT gives each its own id, and numbers them anew on import.
ACTOR_ATTRIBUTE = 'actor'

_OLD_DECLARATION = re.compile(r'[~@](\w+)=([^:]+):(.*)')
_CORNERS = ('xtl', 'ytl', 'xbr', 'ybr')


@dataclass
class _Task:
    """One video, or part of one. In a project its frames run from `offset` up to `next_offset`.

    Attributes:
        shapes: (N, 7) class, actor, frame and box, for each track that is a single box.
    """

    id: str
    title: str
    source: str
    subset: str
    start: int
    step: int
    offset: int
    next_offset: int
    video: VideoTubes
    name: str = ''
    shapes: list[np.ndarray] = field(default_factory=list)

    @property
    def claim(self) -> tuple:
        return self.title, self.start, (self.video.num_frames, self.video.width, self.video.height)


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
            'label' keeps the tracks' labels.
    """
    reader = _Reader(path, catalog, name, action_attributes)
    with located(path):
        for element in top_elements(path):
            if element.tag == 'meta':
                reader.add_meta(element)
            elif element.tag == 'track':
                reader.add_track(element)
            elif element.tag == 'image':
                raise InputError('this is "CVAT for images"; export as "CVAT for video 1.1"')
            elif element.tag != 'version':
                note('Elements other than tracks were left out', element.tag)
        return reader.finish()


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or '').strip()


def _parse_task(element: Element, meta: Element, offsets: dict[str, int]) -> _Task:
    def number(path: str, most: int = MAX_FRAMES) -> int:
        return parse_count(_text(element, path) or _text(meta, path) or '0', path, most)

    filtered = re.search(r'step\s*=\s*(\S+)', _text(element, 'frame_filter'))
    step = parse_count(filtered[1], 'step', MAX_FRAMES, 1) if filtered else 1
    start, size, stop = number('start_frame'), number('size'), number('stop_frame')
    if not stop and size:
        stop = start + (size - 1) * step
    size = size or (stop - start) // step + 1
    num_frames = min(stop + 1, MAX_FRAMES) if stop or _text(element, 'size') else 0
    width, height = (number(f'original_size/{side}', MAX_PIXELS) for side in ('width', 'height'))
    if start:
        note('Frames before a task or job starts count as no action, unless another has them')
    id_, title, subset = (_text(element, tag) for tag in ('id', 'name', 'subset'))
    source = _text(element, 'source') or _text(meta, 'source')
    offset = offsets.get(subset, 0)
    video = VideoTubes(num_frames, [], width or None, height or None)
    next_offset = offset + start + size * step
    return _Task(id_, title, source, subset, start, step, offset, next_offset, video)


class _Reader:
    def __init__(
        self, path: Path, catalog: VideoCatalog, name: str | None, action_attributes: Sequence[str]
    ) -> None:
        self._path = path
        self._catalog = catalog
        self._name = name
        self._asked = [attribute.casefold() for attribute in action_attributes]
        self._action_attributes = self._asked or ACTION_ATTRIBUTES
        self._attributes_seen: set[str] = set()
        self._declares_actors = False
        # Each name, and whether an attribute gives it. Only the end shows which kind are classes.
        self._declared: list[tuple[str, bool]] = []
        self._used: dict[tuple[str, bool], int] = {}
        self._tasks: list[_Task] = []
        self._current: list[_Task] = []
        self._budget = Budget()

    def add_meta(self, meta: Element) -> None:
        for label in meta.iterfind('*/labels/label'):
            self._declare(label)
        elements = [*meta.iterfind('task'), *meta.iterfind('job'), *meta.iterfind('*/tasks/task')]
        if self._name and len(elements) > 1:
            raise InputError(f'--name is for one video, and this project has {len(elements)}')
        self._current = []
        offsets: dict[str, int] = {}
        for element in elements or [meta]:
            task = _parse_task(element, meta, offsets)
            offsets[task.subset] = task.next_offset
            self._catalog.claims[task.source].add(task.claim)
            self._current.append(task)
        for task in self._current:
            task.name = self._video_of(task)
        self._tasks += self._current

    def _video_of(self, task: _Task) -> str:
        catalog = self._catalog
        if self._name:
            return catalog.name_for(self._name)
        if not (task.source and task.title):
            if stated := task.source or task.title:
                return catalog.name_for(stated)
            return catalog.name_for_unnamed(self._path.stem, self._path.absolute().parent.name)
        # Tasks may label parts or aspects of one video, but different videos share names too.
        title, start, shape = task.claim
        rivals = [c for c in catalog.claims[task.source] if c[0] != title and c[1] == start]
        files = catalog.fitting(task.source)
        is_in_doubt = len(files) != 1 and any(each.claim in rivals for each in self._current)
        if len(files) < 2 and not is_in_doubt and all(rival[2] == shape for rival in rivals):
            return catalog.find(task.source, title) or catalog.name_for(task.source)
        note('Tasks whose videos share a file name were told apart by their own', repr(title))
        inside = [name for name in catalog.fitting(f'{title}/{task.source}') if '/' in name]
        found = inside[0] if len(inside) == 1 else catalog.find(title)
        return found or (len(files) > 1 and catalog.find(task.source)) or catalog.name_for(title)

    def _declare(self, label: Element) -> None:
        """Keep the classes in CVAT's order, and those that no track uses."""
        if _text(label, 'type') not in ('', 'any', 'rectangle') or _text(label, 'parent'):
            return
        self._declared.append((_text(label, 'name'), False))
        for attribute in label.iterfind('attributes/attribute'):
            kind, name = _text(attribute, 'input_type'), _text(attribute, 'name')
            values = _text(attribute, 'values').splitlines()
            if old := _OLD_DECLARATION.fullmatch(_text(attribute, '.')):
                kind, name, values = old[1], old[2], old[3].split(',')
            self._declares_actors |= name == ACTOR_ATTRIBUTE
            if name.casefold() in self._action_attributes:
                for value in map(str.strip, [name] if kind == 'checkbox' else values):
                    self._declared += [(value, True)] * (value.casefold() not in NO_ACTION)

    def add_track(self, track: Element) -> None:
        if not self._current:
            self.add_meta(Element('meta'))
        with record(f'track {track.get("id")}'):
            if not (shapes := track.findall('box')):
                note('Tracks that are not rectangles were left out')
                return
            rows, hidden = [], []
            for shape in shapes:
                try:
                    frame = parse_number(shape.get('frame'), 'frame')
                    numbers = [parse_number(shape.get(key), key) for key in _CORNERS]
                    numbers.append(parse_number(shape.get('rotation', '0'), 'rotation'))
                    actions = self._actions(track, shape)
                except InputError as error:
                    skip(f'frame {shape.get("frame", "")[:20]}: {error}')
                    continue
                rows += [(action, frame, *numbers) for action in actions]
                hidden += [frame] * (not actions)
            if rows:
                self._add_boxes(track, np.array(rows), hidden)

    def _add_boxes(self, track: Element, rows: np.ndarray, hidden: list[float]) -> None:
        """`rows` are (N, 7) class, frame, box and degrees; `hidden` are frames with no action."""
        labels, frames, boxes = rows[:, 0], checked_frames(rows[:, 1]), checked_boxes(rows[:, 2:6])
        boxes = enclose_rotated(boxes, rows[:, 6], pivots=(boxes[:, :2] + boxes[:, 2:]) / 2)
        task = self._task_of(track, int(frames.min()))
        shown = np.unique(frames)
        before_gaps = shown[:-1][np.diff(shown) > task.step]
        if not set((before_gaps + task.step).tolist()).issubset(hidden):
            note('Tracks that skip frames without going outside were split there')
        frames = checked_frames(frames - task.offset)
        if track.get('source') in ('auto', 'semi-auto'):
            task.video = replace(task.video, model_labelled=True)
        stated = track.get('id', '')
        if self._declares_actors:
            stated = _text(track, f'box/attribute[@name="{ACTOR_ATTRIBUTE}"]')
        actor = int(stated) if re.fullmatch(r'\d{1,15}', stated) else None
        actors = np.full(len(frames), -1 if actor is None else actor)
        if len(shown) == 1:
            self._budget.spend(len(frames), tubes=0)
            task.shapes.append(np.column_stack([labels, actors, frames, boxes]))
            return
        one = np.zeros(len(frames))
        found = video_from_rows(labels, one, frames, boxes, self._budget, max_step=task.step)
        task.video.tubes.extend(replace(tube, actor=actor) for tube in found.tubes)

    def _task_of(self, track: Element, frame: int) -> _Task:
        if len(self._current) == 1:
            return self._current[0]
        if 'task_id' in track.attrib:
            tasks = [task for task in self._current if task.id == track.get('task_id')]
        else:
            tasks = [
                task
                for task in self._current
                if task.offset <= frame < task.next_offset
                and track.get('subset', task.subset) == task.subset
            ]
        if len(tasks) != 1:
            raise InputError("its task_id names none of the project's tasks")
        return tasks[0]

    def _actions(self, track: Element, box: Element) -> list[int]:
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
        keys = [(value, True) for value in values if value.casefold() not in NO_ACTION]
        if values and not keys:
            note('Boxes whose action is empty or "none" were left out')
        if not values:
            if not (label := track.get('label', '').strip()):
                raise InputError('it has no label')
            keys = [(label, False)]
        return [self._used.setdefault(key, len(self._used)) for key in keys]

    def finish(self) -> TubeSet:
        if not self._tasks:
            raise InputError('this is not a CVAT export: it has neither meta nor tracks')
        seen = sorted(self._attributes_seen - {ACTOR_ATTRIBUTE})
        for name in self._asked:
            if name not in ('label', *map(str.casefold, seen)):
                raise InputError(f'no box has the attribute {name!r}; there are {seen}')
        unread = [name for name in seen if name.casefold() not in self._action_attributes]
        if unread:
            note('Attributes were not read; --action-attribute takes one for the action', *unread)
        is_declared = any(kind for _, kind in self._declared)
        by_attribute = len(unread) < len(seen) or (is_declared and not self._used)
        if ignored := [name for name, kind in self._used if kind != by_attribute]:
            note('Boxes that lack the action attribute were left out', *map(repr, ignored))
        names = [name for name, kind in [*self._declared, *self._used] if kind == by_attribute]
        labels = {name: label for label, name in enumerate(dict.fromkeys(filter(None, names)))}
        new_labels = np.array([labels[n] if kind == by_attribute else -1 for n, kind in self._used])
        parts = []
        for task in self._tasks:
            if task.shapes:
                rows = np.concatenate(task.shapes)
                own, actors, frames, boxes = rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3:]
                found = video_from_rows(
                    own, actors, frames, boxes, self._budget, max_step=task.step, follow=True
                )
                task.video.tubes.extend(found.tubes)
            parts.append(TubeSet(list(labels), {task.name: task.video.relabelled(new_labels)}))
        return replace(
            merge(parts, join_tubes), splits=by_split({t.name: t.subset for t in self._tasks})
        )
