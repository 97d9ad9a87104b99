"""A video file, read with PyAV."""

import copy
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from itertools import chain, groupby, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from radnet_mm.errors import InputError
from radnet_mm.video.opening import open_container
from radnet_mm.video.packets import (
    Keyframe,
    PacketIndex,
    decode_numbered,
    index_packets,
    whole_packets,
)
from radnet_mm.video.picture import Display
from radnet_mm.video.source import VideoSource
from radnet_mm.video.timing import Timing

# Smaller frames decode quicker on one thread.
_THREADED_PIXELS = 640 * 360
# On opening, FFmpeg decodes a frame only to learn its format. That is a fifth of a random read.
_WITHOUT_TRIAL_DECODING = {'skip_frame': 'all', 'probesize': '32'}


class VideoFile(VideoSource):
    """The main video stream of a file. Frame n is the same picture by `read` and by `frames`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._packets: PacketIndex | None = None
        self._opens_quickly = False
        with self._open() as (container, stream):
            first = next(decode_numbered(stream, enumerate(whole_packets(container, stream))), None)
            if first is None:
                raise InputError(f'{path}: has no frame that can be decoded')
            ratio = stream.sample_aspect_ratio or 1
            aspect = Fraction(ratio.numerator, ratio.denominator)
            self._is_h264 = stream.codec_context.name == 'h264'
            self._opens_quickly = self._is_h264 and container.format.name.startswith('mov')
        self._interlaced = first.interlaced_frame
        self._display = Display(first, path)
        self.width, self.height = self._display.width, self._display.height
        self.pixel_aspect = 1 / aspect if self._display.transposed else aspect

    @property
    def num_frames(self) -> int:
        return len(self._index.packets)

    @property
    def damage(self) -> str | None:
        if self._index.is_whole:
            return None
        return f'{self.path}: is damaged or cut short; only {self.num_frames} frames can be read'

    def _own_timing(self) -> Timing:
        return self._index.timing

    @property
    def keyframe_interval(self) -> float:
        return self.num_frames / len(self._index.keyframes)

    def frames(self) -> Iterator[np.ndarray]:
        converter = VideoReformatter()
        with closing(self._decode_all()) as decoded:
            for number, packet in enumerate(self._index.packets):
                frame = next(decoded, None)
                if frame is None or frame.pts != packet:
                    raise self._damaged(number)
                yield self._display.picture(frame, converter, (self.width, self.height))

    def _read_sorted(self, indices: list[int]) -> list[np.ndarray]:
        converter = VideoReformatter()
        images = []
        for keyframe, group in groupby(indices, self._index.keyframe_before):
            numbers = {int(self._index.packets[number]): number for number in group}
            found = self._decode_quickly(keyframe, set(numbers))
            if len(found) < len(numbers):  # Such as after a keyframe that only starts a refresh.
                with closing(self._decode_all()) as decoded:
                    wanted = (frame for frame in decoded if frame.pts in numbers)
                    found = {frame.pts: frame for frame in islice(wanted, len(numbers))}
            for packet, number in numbers.items():
                if packet not in found:
                    raise self._damaged(number)
                size = self.width, self.height
                images.append(self._display.picture(found[packet], converter, size))
        return images

    def _reduced(self, size: tuple[int, int]) -> VideoSource:
        video = copy.copy(self)
        video._packets = self._index
        return video

    @property
    def _index(self) -> PacketIndex:
        # Before Python 3.12, `cached_property` would let only one video be indexed at a time.
        if self._packets is None:
            with self._open() as (container, stream):
                self._packets = index_packets(container, stream, self._interlaced, self._decode_all)
        return self._packets

    @contextmanager
    def _open(self, quickly: bool = False) -> Iterator[tuple[InputContainer, VideoStream]]:
        options = _WITHOUT_TRIAL_DECODING if quickly and self._opens_quickly else {}
        try:
            # An absolute path, because FFmpeg takes a name such as `a:b.mp4` for a protocol.
            path = str(self.path.absolute())
            with open_container(path, options=options) as container:
                stream = container.streams.best('video')
                if not isinstance(stream, VideoStream) or stream.codec_context is None:
                    raise InputError(f'{self.path}: has no video stream that can be decoded')
                stream.codec_context.thread_count = 1
                yield container, stream
        except av.FFmpegError as error:
            raise InputError(f'{self.path}: cannot be read as video ({error.strerror})') from error

    def _decode_all(self) -> Generator[av.VideoFrame, None, None]:
        with self._open() as (container, stream):
            if self._display.width * self._display.height >= _THREADED_PIXELS:
                stream.codec_context.thread_count = 0
                stream.codec_context.thread_type = 'AUTO'
            yield from decode_numbered(stream, enumerate(whole_packets(container, stream)))

    def _decode_quickly(
        self, keyframe: Keyframe, wanted: set[int]
    ) -> dict[int | None, av.VideoFrame]:
        """Decode no more than the `wanted` packets need. Some may be missing from the result."""
        with self._open(quickly=True) as (container, stream):
            if keyframe.packet:
                # The first packet names the encoder, whose known bugs the decoder works around.
                stream.codec_context.skip_frame = 'ALL' if self._is_h264 else 'DEFAULT'
                stream.codec_context.decode(next(whole_packets(container, stream)))
                stream.codec_context.flush_buffers()
            packets = zip(
                range(keyframe.packet, max(wanted) + 1),
                _packets_from(keyframe, container, stream),
                strict=False,
            )
            needed = _skipping_unneeded(stream, packets, wanted) if self._is_h264 else packets
            return {f.pts: f for f in decode_numbered(stream, needed) if f.pts in wanted}

    def _damaged(self, frame: int) -> InputError:
        return InputError(f'{self.path}: is damaged; frame {frame} cannot be decoded')


def _packets_from(
    keyframe: Keyframe, container: InputContainer, stream: VideoStream
) -> Iterator[av.Packet]:
    """The packets from `keyframe` on, or none if seeking cannot find it."""
    if keyframe.packet == 0:
        return whole_packets(container, stream)
    if keyframe.timestamp is None or keyframe.position is None:
        return islice(whole_packets(container, stream), keyframe.packet - 1, None)
    try:
        container.seek(keyframe.timestamp, stream=stream)
    except av.FFmpegError:
        return iter(())
    packets = whole_packets(container, stream)
    for packet in packets:
        if packet.pos == keyframe.position and packet.is_keyframe:
            return chain([packet], packets)
        if packet.pos is not None and packet.pos > keyframe.position:
            break
    return iter(())


def _skipping_unneeded(
    stream: VideoStream, packets: Iterable[tuple[int, av.Packet]], wanted: set[int]
) -> Iterator[tuple[int, av.Packet]]:
    """Have the decoder pass over frames that are neither wanted nor referred to."""
    for number, packet in packets:
        stream.codec_context.skip_frame = 'DEFAULT' if number in wanted else 'NONREF'
        yield number, packet
