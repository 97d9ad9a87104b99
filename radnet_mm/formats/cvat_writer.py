"""Writes "CVAT for video 1.1", so that detections can be corrected and read back as labels."""

import re
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output, check_outputs
from radnet_mm.formats.class_names import IGNORE_CLASS, class_name
from radnet_mm.formats.cvat import ACTOR_ATTRIBUTE
from radnet_mm.formats.notes import note
from radnet_mm.formats.reading import located, named_inside
from radnet_mm.structures import Tube, TubeSet, VideoTubes

_NOT_IN_XML = re.compile('[\x00-\x1f\ud800-\udfff\ufffe\uffff]')


def _paths(tube_set: TubeSet, path: Path) -> dict[str, Path]:
    """A CVAT task holds one video: `path` is its XML file, or a folder with one for each."""
    if path.suffix.lower() == '.xml':
        if len(tube_set.videos) != 1:
            raise InputError(
                f'{path}: a CVAT file holds one video, not {len(tube_set.videos)}; '
                'give a folder and --to cvat'
            )
        return dict.fromkeys(tube_set.videos, path)
    return {name: named_inside(path, f'{name}.xml') for name in tube_set.videos}


def write_cvat(tube_set: TubeSet, path: Path, keyframe_step: int = 1) -> None:
    """Write a track for each tube. CVAT imports only the keyframes, and interpolates the rest."""
    for text in (*tube_set.classes, *tube_set.videos):
        if _NOT_IN_XML.search(text):
            raise InputError(f'{path}: XML cannot hold the name {text!r}')
    if keyframe_step < 1:
        raise InputError('--keyframe-step is 1 or more')
    paths = _paths(tube_set, path)
    check_outputs(paths.values())
    for name, file in paths.items():
        video = tube_set.videos[name]
        root = Element('annotations')
        _add_texts(root, version='1.1')
        _add_meta(root, name, video, tube_set.classes + [IGNORE_CLASS] * bool(video.ignored))
        # Labels that do not know their video's size never saw it, and so guessed its length.
        length = video.num_frames if video.width and not video.length_assumed else 0
        if not length:
            note('Every track is closed where the length is unknown; give --videos', repr(name))
        if not video.tubes and video.detections is not None and len(video.detections):
            note('Detections that are in no tube were left out', repr(name))
        for number, tube in zip(_track_ids(video.everyone), video.everyone):
            label = class_name(tube, tube_set.classes)
            source = 'auto' if video.model_labelled or tube.score is not None else 'manual'
            track = SubElement(root, 'track', id=str(number), label=label, source=source)
            _add_boxes(track, tube, length, keyframe_step)
        indent(root)
        with located(file), atomic_output(file) as partial:
            ElementTree(root).write(partial, 'utf-8', xml_declaration=True)


def _track_ids(tubes: list[Tube]) -> list[int]:
    """An actor's number for its first tube. No two tracks may share an id."""
    unused = {tube.actor: tube.actor for tube in tubes if tube.actor is not None}
    spare = count(max(unused, default=-1) + 1)
    return [unused.pop(t.actor) if t.actor in unused else next(spare) for t in tubes]


def _add_texts(parent: Element, **texts: object) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)


def _add_meta(root: Element, name: str, video: VideoTubes, classes: list[str]) -> None:
    task = SubElement(SubElement(root, 'meta'), 'task')
    _add_texts(task, name=name, source=name, mode='interpolation', start_frame=0)
    if video.num_frames:
        _add_texts(task, size=video.num_frames, stop_frame=video.num_frames - 1)
    labels = SubElement(task, 'labels')
    has_actors = any(tube.actor is not None for tube in video.everyone)
    for each in classes:
        label = SubElement(labels, 'label')
        _add_texts(label, name=each, type='rectangle')
        if has_actors:
            attribute = SubElement(SubElement(label, 'attributes'), 'attribute')
            _add_texts(attribute, name=ACTOR_ATTRIBUTE, mutable=False, input_type='text')
    if video.width and video.height:
        _add_texts(SubElement(task, 'original_size'), width=video.width, height=video.height)


def _add_boxes(track: Element, tube: Tube, num_frames: int, keyframe_step: int) -> None:
    boxes = tube.boxes.tolist()
    last = len(boxes) - 1
    # Without a box marked outside, CVAT carries a track on to the end of the video.
    for index, box in enumerate(boxes + boxes[-1:] * (not 0 < num_frames <= tube.end)):
        is_keyframe = index >= last or index % keyframe_step == 0
        flags = dict(frame=tube.start + index, keyframe=is_keyframe, outside=index > last)
        attributes = {key: f'{value:d}' for key, value in flags.items()}
        attributes |= {key: f'{x:.2f}' for key, x in zip(('xtl', 'ytl', 'xbr', 'ybr'), box)}
        shape = SubElement(track, 'box', attributes, occluded='0', z_order='0')
        if tube.actor is not None:
            SubElement(shape, 'attribute', name=ACTOR_ATTRIBUTE).text = str(tube.actor)
