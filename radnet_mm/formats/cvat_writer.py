"""Writes "CVAT for video 1.1", so that detections can be corrected and read back as labels."""

import re
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output
from radnet_mm.formats.reading import located
from radnet_mm.structures import Tube, TubeSet, VideoTubes

_NOT_IN_XML = re.compile('[\x00-\x1f\ud800-\udfff\ufffe\uffff]')


def cvat_paths(tube_set: TubeSet, path: Path) -> dict[str, Path]:
    """A CVAT task holds one video: `path` is its XML file, or a folder with one for each."""
    if path.suffix.lower() == '.xml':
        if len(tube_set.videos) != 1:
            raise InputError(
                f'{path}: a CVAT file holds one video, not {len(tube_set.videos)}; '
                'give a folder and --to cvat'
            )
        return dict.fromkeys(tube_set.videos, path)
    for name in tube_set.videos:
        # Windows paths split at either slash, and know drives too.
        if PureWindowsPath(name).anchor or '..' in PureWindowsPath(name).parts:
            raise InputError(f'{path}: the video name {name!r} would lead out of this folder')
    return {name: path / f'{name}.xml' for name in tube_set.videos}


def write_cvat(tube_set: TubeSet, path: Path, keyframe_step: int = 1) -> None:
    """Write a track for each tube. CVAT imports only the keyframes, and interpolates the rest."""
    for text in (*tube_set.classes, *tube_set.videos):
        if _NOT_IN_XML.search(text):
            raise InputError(f'{path}: XML cannot hold the name {text!r}')
    for name, file in cvat_paths(tube_set, path).items():
        video = tube_set.videos[name]
        root = Element('annotations')
        _add_texts(root, version='1.1')
        _add_meta(root, name, video, tube_set.classes)
        for number, tube in enumerate(video.tubes):
            label = tube_set.classes[tube.label]
            track = SubElement(root, 'track', id=str(number), label=label, source='auto')
            _add_boxes(track, tube, video.num_frames, keyframe_step)
        indent(root)
        with located(file), atomic_output(file) as partial:
            ElementTree(root).write(partial, 'utf-8', xml_declaration=True)


def _add_texts(parent: Element, **texts: object) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)


def _add_meta(root: Element, name: str, video: VideoTubes, classes: list[str]) -> None:
    task = SubElement(SubElement(root, 'meta'), 'task')
    _add_texts(task, name=name, source=name, mode='interpolation', size=video.num_frames)
    _add_texts(task, start_frame=0, stop_frame=max(video.num_frames - 1, 0))
    labels = SubElement(task, 'labels')
    for label in classes:
        _add_texts(SubElement(labels, 'label'), name=label, type='rectangle')
    if video.width and video.height:
        _add_texts(SubElement(task, 'original_size'), width=video.width, height=video.height)


def _add_boxes(track: Element, tube: Tube, num_frames: int, keyframe_step: int) -> None:
    boxes = tube.boxes.tolist()
    last = len(boxes) - 1
    # Without a box marked outside, CVAT carries a track on to the end of the video.
    for index, box in enumerate(boxes + boxes[-1:] * (tube.end < num_frames)):
        is_keyframe = index >= last or index % keyframe_step == 0
        flags = dict(frame=tube.start + index, keyframe=is_keyframe, outside=index > last)
        attributes = {key: f'{value:d}' for key, value in flags.items()}
        attributes |= {key: f'{x:.2f}' for key, x in zip(('xtl', 'ytl', 'xbr', 'ybr'), box)}
        SubElement(track, 'box', attributes, occluded='0', z_order='0')
