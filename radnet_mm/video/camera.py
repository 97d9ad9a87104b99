"""Cameras and streams, as frames with the times at which they were taken."""

import logging
import re
import time
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from radnet_mm.errors import InputError
from radnet_mm.video.locate import open_video
from radnet_mm.video.opening import open_container
from radnet_mm.video.packets import is_raw
from radnet_mm.video.picture import Display
from radnet_mm.video.source import VideoSource

#: Seconds from any origin, and a (H, W, 3) RGB frame.
TimedFrame = tuple[float, np.ndarray]

#: For how long a source that was cut is tried again.
RECONNECT_SECONDS = 60.0
_SILENT_SECONDS = 10.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 1.5

logger = logging.getLogger(__name__)


class _CutError(InputError):
    """A source that has no end has stopped."""


def open_camera(
    source: int | str | Path, reconnect: float = RECONNECT_SECONDS
) -> Iterator[TimedFrame | None]:
    """Open a camera's number, a device, a pipe or a stream's address.

    A video file is played at its own pace, as a camera would deliver it. Only it and a pipe have
    an end. Any other source that stops is opened again, with a None before each try, and after
    `reconnect` seconds without a frame raises an `InputError`. Frames keep their first size, and
    their times go on by the clock.
    """
    if not reconnect >= 0:
        raise InputError(f'The time to reconnect is 0 seconds or more, not {reconnect}')
    return _reconnecting(_connect(str(source)), str(source), reconnect)


def _reconnecting(
    frames: Iterator[TimedFrame], name: str, patience: float
) -> Iterator[TimedFrame | None]:
    size, last, seen_at, is_cut = None, 0.0, 0.0, False
    pause, deadline, shift = _FIRST_PAUSE, 0.0, 0.0
    while True:
        try:
            for seconds, frame in _connect(name) if is_cut else frames:
                if is_cut:
                    logger.warning('camera %s: is back.', _without_password(name))
                    shift, is_cut = last + time.monotonic() - seen_at - seconds, False
                size, last, seen_at = size or frame.shape[1::-1], seconds + shift, time.monotonic()
                yield last, frame if frame.shape[1::-1] == size else cv2.resize(frame, size)
            if not is_cut:
                return
        except InputError as error:
            if not is_cut:
                if not (isinstance(error, _CutError) and patience):
                    raise
                logger.warning('camera %s: stopped sending; reconnecting.', _without_password(name))
                is_cut, pause, deadline = True, _FIRST_PAUSE, time.monotonic() + patience
        if time.monotonic() > deadline:
            raise _cut(name)
        yield None
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


def _without_password(name: str) -> str:
    return re.sub(r'(?<=://)([^/:@]*):[^/]*@', r'\1:***@', name)


def _connect(name: str) -> Iterator[TimedFrame]:
    if not name.isdecimal() and Path(name).is_file():
        return _played(open_video(name))
    failure = (
        f'camera {_without_password(name)}: cannot be opened. Is it connected, and not in use?'
    )
    if name.isdecimal() or Path(name).is_char_device():
        capture = cv2.VideoCapture(int(name) if name.isdecimal() else name)
        if not capture.isOpened():
            raise InputError(failure)
        return _captured(capture, name)
    timeout = None if Path(name).is_fifo() else _SILENT_SECONDS
    try:
        # Frames that are read ahead to guess a rate would all seem to arrive at once.
        container = open_container(name, options={'fpsprobesize': '0'}, timeout=timeout)
    except av.FFmpegError as error:
        raise InputError(f'{failure} ({error.strerror})') from error
    return _streamed(container, name)


def _played(video: VideoSource) -> Iterator[TimedFrame]:
    start = time.monotonic()
    for seconds, frame in zip(video.times.tolist(), video.frames()):
        time.sleep(max(start + seconds - time.monotonic(), 0))
        yield seconds, frame
    if video.damage:
        raise InputError(video.damage)


def _captured(capture: cv2.VideoCapture, name: str) -> Iterator[TimedFrame]:
    try:
        while (frame := capture.read()[1]) is not None:
            yield time.monotonic(), cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
    finally:
        capture.release()
    raise _cut(name)


def _streamed(container: InputContainer, name: str) -> Iterator[TimedFrame]:
    converter, display = VideoReformatter(), None
    with container:
        if (stream := container.streams.best('video')) is None:
            raise InputError(f'camera {_without_password(name)}: has no video')
        # FFmpeg makes up 25 frames a second for a stream that has no times, such as MJPEG.
        is_timed, has_end = not is_raw(container), container.duration or Path(name).is_fifo()
        try:
            for packet in container.demux(stream):
                try:
                    frames = packet.decode()
                except av.InvalidDataError:  # A network loses packets, and the stream recovers.
                    continue
                for frame in frames:
                    assert isinstance(frame, av.VideoFrame)
                    display = display or Display(frame, name)
                    # A frame with no timestamp is placed by `LiveFeed`, after the one before.
                    seconds = (frame.time or 0.0) if is_timed else time.monotonic()
                    yield seconds, display.picture(frame, converter)
        except av.FFmpegError as error:
            raise _cut(name, InputError if has_end else _CutError) from error
    if not has_end:
        raise _cut(name)


def _cut(name: str, kind: type[InputError] = _CutError) -> InputError:
    advice = 'Check its connection, and start again.'
    return kind(f'camera {_without_password(name)}: stopped sending. {advice}')
