"""Tubes for many videos, or for a camera, as files."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from radnet_mm.apis import RADNetInferencer
from radnet_mm.apis.gating import detect_within
from radnet_mm.errors import InputError, some_names
from radnet_mm.files import file_hash, remove_partials
from radnet_mm.formats import read_labels, read_tubes, write_tube_file
from radnet_mm.formats.activitynet import read_results
from radnet_mm.formats.camera_paths import camera_file, camera_for
from radnet_mm.formats.tube_csv import write_event_csv, write_tube_csv
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.video import VideoSource, open_video
from radnet_mm.video.batch import Batch, Job


def detect_videos(
    batch: Batch,
    inferencer: RADNetInferencer,
    model_key: Any,
    out: Path,
    csv: Path | None = None,
    render: Path | None = None,
    classes: Sequence[str] | None = None,
    min_score: float | None = None,
    fps: float | None = None,
    segments: Mapping[str, np.ndarray] | None = None,
    show: Callable[[str, VideoTubes], None] | None = None,
    boxes: Mapping[str, VideoTubes] | None = None,
    camera_paths: Path | None = None,
    events: Path | None = None,
) -> Mapping[str, VideoTubes]:
    """Write the tube file and the table, and only then draw each video into `render`.

    Args:
        model_key: Data that changes whenever the inferencer's weights or settings do.
        classes, min_score, fps: See `RADNetInferencer.detect`.
        segments: For each video, (N, 2) starts and ends in seconds of the only parts to look at.
        show: Gets each video's tubes as they are found.
        boxes: Each video's people, in place of a person detector.
        camera_paths: The file with the one video's camera path, or a folder with one for each.
        events: A table with a row for each tube that is shown.
    """
    detect = partial(inferencer.detect, classes=classes, pred_score_thr=min_score)
    times, people = segments or {}, boxes or {}
    if boxes is not None:
        if times:
            raise InputError('give either boxes or proposals, not both')
        if absent := [name for name in batch.names if name not in people]:
            raise InputError(f'the file of boxes has no entry for {some_names(absent)}')

    cameras = _camera_files(camera_paths, batch.names)

    def inputs(name: str) -> tuple:
        return times.get(name), people.get(name), cameras and file_hash(cameras[name])

    def find(name: str, video: VideoSource) -> VideoTubes:
        if cameras:
            video.camera = camera_for(video, cameras[name])
        if times:
            return detect_within(detect, video, times[name])
        return detect(video, boxes=people.get(name))

    def opened(name: str) -> VideoSource:
        return open_video(batch.paths[name], fps)

    job = partial(Job, open=opened, threaded=False)
    write = partial(
        write_detections,
        inferencer=inferencer,
        out=out,
        csv=csv,
        events=events,
        min_score=min_score,
    )
    settings = ('detect', model_key, classes, min_score, fps)
    found = batch.run(
        job('Detecting', find, settings, inputs, VideoTubes, out=out, write=write), show
    )
    if render:

        def output(name: str) -> Path:
            return render / f'{name}.mp4'

        def draw(name: str, video: VideoSource) -> None:
            inferencer.render(video, found[name], output(name), min_score)

        batch.run(job('Drawing', draw, settings, found.get, output=output))
    return found


def _camera_files(given: Path | None, names: Sequence[str]) -> dict[str, Path]:
    if given is None or not given.is_file():
        return {name: camera_file(given, name) for name in names} if given else {}
    if len(names) > 1:
        raise InputError(f'{given}: is one path for {len(names)} videos; give a folder of paths')
    return dict.fromkeys(names, given)


def write_detections(
    found: Mapping[str, VideoTubes],
    inferencer: RADNetInferencer,
    out: Path,
    csv: Path | None,
    events: Path | None = None,
    min_score: float | None = None,
) -> None:
    """Write a model's tubes as a tube file and, if they are given, as the tables."""
    tube_set = TubeSet(inferencer.classes, found, threshold=inferencer.threshold)
    write_tube_file(tube_set, out)
    remove_partials(filter(None, [csv, events]))
    if csv:
        write_tube_csv(tube_set, csv)
    if events:
        write_event_csv(tube_set, events, min_score)


def read_boxes(path: Path, videos: Mapping[str, Path]) -> Mapping[str, VideoTubes]:
    """Each named video's people, from a tube file or from labels of any format, such as MOT."""
    if path.suffix.lower() in ('.json', '.pkl', '.pickle'):
        return read_tubes(path).videos
    place = os.path.commonpath([each.absolute() for each in videos.values()])
    found = read_labels(path, videos=place, assume_lengths=False).videos
    # Such files seldom name their video.
    return dict(zip(videos, found.values())) if len(found) == len(videos) == 1 else found


def best_segments(proposals: Path, names: Sequence[str], count: int) -> dict[str, np.ndarray]:
    """The (count, 2) seconds of each video's best proposals, from a file that `propose` wrote."""
    videos = read_results(proposals).videos
    if absent := [name for name in names if name not in videos]:
        raise InputError(f'{proposals}: has no proposals for {some_names(absent)}')
    return {name: videos[name].best_first().times[:count] for name in names}
