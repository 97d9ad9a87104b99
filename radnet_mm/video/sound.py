"""A video file's sound, carried over to a copy with other pictures."""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import cast

import av
import av.filter
from av.container import InputContainer, OutputContainer

from radnet_mm.video.file import VideoFile
from radnet_mm.video.opening import open_container
from radnet_mm.video.source import VideoSource

_RATE = 48_000
# FFmpeg 9.1's default coder can loop for ever on a tone after silence.
AAC_OPTIONS: dict = {'aac_coder': 'twoloop'}
# How much longer or shorter than its file a video may last, and still fit the sound.
_MAX_DRIFT_SECONDS = 0.1
_SEEK_MARGIN_SECONDS = 1

logger = logging.getLogger(__name__)


def sound_file(video: VideoSource) -> Path | None:
    """The video's file, if that has sound and the video still shows all of it at its own pace."""
    if not video.path.is_file():
        return None
    with _opened(video.path) as container:
        if not any(stream.codec_context for stream in container.streams.audio):
            return None
    drift = VideoFile(video.path).times[-1] - video.times[-1]
    return video.path if abs(drift) <= _MAX_DRIFT_SECONDS else None


@contextmanager
def sound_writer(
    container: OutputContainer, source: Path, start: float = 0.0
) -> Iterator[Callable[[float], None]]:
    """Add a stream of AAC, and yield a function that writes `source`'s sound up to a time."""
    stream = container.add_stream('aac', _RATE, AAC_OPTIONS, layout='stereo')
    written, samples = 0.0, stream.codec_context.format
    assert samples
    with closing(_frames(source, samples.name, start)) as frames:

        def write_until(seconds: float) -> None:
            nonlocal written
            while written < seconds and (frame := next(frames, None)) is not None:
                written = (frame.time or 0) + frame.samples / _RATE
                container.mux(stream.encode(frame))

        yield write_until
    container.mux(stream.encode(None))


def _opened(path: Path) -> InputContainer:
    return open_container(str(path.absolute()))


def _frames(path: Path, sample_format: str, start: float) -> Generator[av.AudioFrame, None, None]:
    """The sound from `start` seconds on. Gaps become silence, so that it stays in step."""
    with _opened(path) as container:
        pictures, sound = container.streams.best('video'), container.streams.best('audio')
        assert pictures is not None and isinstance(sound, av.AudioStream)
        origin = start + float((pictures.start_time or 0) * (pictures.time_base or 0))
        if start > _SEEK_MARGIN_SECONDS:
            container.seek(int((origin - _SEEK_MARGIN_SECONDS) * av.time_base))
        graph = av.filter.Graph()
        try:
            graph.link_nodes(
                graph.add_abuffer(template=sound),
                graph.add('asetpts', f'PTS-({origin})/TB'),
                graph.add('atrim', 'start=0'),
                graph.add('aresample', f'{_RATE}:async=1:first_pts=0'),
                graph.add('aformat', f'sample_fmts={sample_format}:channel_layouts=stereo'),
                graph.add('abuffersink'),
            ).configure()
            for frame in chain(container.decode(sound), [None]):
                graph.push(frame)
                with suppress(av.BlockingIOError, av.EOFError):
                    while True:
                        yield cast(av.AudioFrame, graph.pull())
        except av.FFmpegError as error:
            logger.warning('%s: some of its sound cannot be read (%s)', path, error.strerror)
