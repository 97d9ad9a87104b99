"""H.264 video that plays in a browser."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output
from radnet_mm.video.part import VideoPart
from radnet_mm.video.sound import sound_file, sound_writer
from radnet_mm.video.source import VideoSource
from radnet_mm.video.timing import ASSUMED_FPS, state_assumed_rate

_TICKS_A_SECOND = 90_000
_BT601_TAG = 6  # FFmpeg's AVCOL_SPC_SMPTE170M. Players guess the matrix of untagged video.


@contextmanager
def video_writer(
    path: str | os.PathLike[str],
    fps: float | None,
    crf: int = 20,
    preset: str = 'veryfast',
    keyframe_interval: int = 50,
    pixel_aspect: Fraction = Fraction(1),
    sound: Path | None = None,
    sound_start: float = 0.0,
) -> Iterator[Callable[..., None]]:
    """Yield a function that appends a (H, W, 3) uint8 RGB frame to an MP4 file.

    The function's second argument, given for all frames or for none, is the frame's time in
    seconds. The file appears when the block ends without an error. Browsers need even sides, so an
    odd side gains one repeated row or column at its end, which leaves box coordinates as they are.

    Args:
        fps: Frames a second; None means `ASSUMED_FPS`.
        crf, preset: x264's quality (lower is better) and speed.
        keyframe_interval: Most frames between keyframes. Short ones make random clips cheap.
        sound, sound_start: A video file whose sound to add, and from which second.
    """
    if not fps:
        state_assumed_rate('written', ASSUMED_FPS)
    rate = Fraction(fps or ASSUMED_FPS).limit_denominator(1001)
    with (
        atomic_output(path) as partial,
        av.open(
            str(partial.absolute()), 'w', format='mp4', options={'movflags': '+faststart'}
        ) as container,
        ExitStack() as stack,
    ):
        options = {'crf': str(crf), 'preset': preset, 'g': str(keyframe_interval)}
        stream = container.add_stream('libx264', rate=rate, options=options)
        stream.codec_context.pix_fmt = 'yuv420p'
        stream.codec_context.colorspace = _BT601_TAG
        stream.codec_context.color_range = ColorRange.MPEG
        stream.codec_context.sample_aspect_ratio = pixel_aspect
        stream.codec_context.thread_type = 'FRAME'
        converter = VideoReformatter()
        count, tick = 0, -1
        add_sound = (
            stack.enter_context(sound_writer(container, sound, sound_start)) if sound else None
        )

        def write(image: np.ndarray, seconds: float | None = None) -> None:
            nonlocal count, tick
            height, width = image.shape[:2]
            if height % 2 or width % 2:
                image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), mode='edge')
            if count == 0:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
                if seconds is not None:
                    stream.codec_context.time_base = Fraction(1, _TICKS_A_SECOND)
            elif image.shape[:2] != (stream.codec_context.height, stream.codec_context.width):
                raise InputError(f'{path}: frame {count} is not the size of the first frame')
            frame = converter.reformat(
                av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format='rgb24'),
                format='yuv420p',
                dst_colorspace=Colorspace.ITU601,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts = tick = max(tick + 1, round((seconds or 0) * _TICKS_A_SECOND))
            count += 1
            container.mux(stream.encode(frame))
            if add_sound:
                add_sound(count / float(rate) if seconds is None else seconds + 1 / rate)

        yield write
        if count == 0:
            raise InputError(f'{path}: there are no frames to write')
        container.mux(stream.encode(None))


@contextmanager
def writer_like(
    path: str | os.PathLike[str], video: VideoSource, sound: bool = False, **quality: Any
) -> Iterator[Callable[[np.ndarray], None]]:
    """A `video_writer` for a changed copy of `video`, which keeps its times and pixel aspect."""
    whole = video
    if isinstance(video, VideoPart):
        whole, quality['sound_start'] = video.source, video.start_seconds
    quality.update(pixel_aspect=video.pixel_aspect, sound=sound_file(whole) if sound else None)
    fps, uneven = video.timing
    times = iter(() if uneven is None else uneven)
    with video_writer(path, fps, **quality) as write:
        yield lambda image: write(image, next(times, None))


def write_video(
    path: str | os.PathLike[str], frames: Iterable[np.ndarray], fps: float | None
) -> None:
    """Write (H, W, 3) uint8 RGB frames with the defaults of `video_writer`."""
    with video_writer(path, fps) as write:
        for frame in frames:
            write(frame)
