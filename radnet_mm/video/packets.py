"""Which packet of a video file holds which frame.

Timestamps in real files are uneven, repeated, missing or guessed, so they never identify a frame.
Each packet is stamped with its own number instead, which the decoder hands on to its frame.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

# Codecs in which a packet is exactly one frame. Others hide or split frames.
_ONE_FRAME_A_PACKET = {'h264', 'hevc', 'mpeg4', 'vp9', 'av1', 'mjpeg', 'prores', 'ffv1', 'rawvideo'}
# Containers that store when a frame is shown. For the others FFmpeg guesses.
_TIMED_CONTAINERS = ('mov', 'matroska', 'mpegts', 'flv')
# An MPEG-4 packet this small may be a placeholder that gives no frame.
_MPEG4_PLACEHOLDER_BYTES = 19
# No codec shows a frame further than this from where it is stored.
_MAX_REORDERING = 32


class Keyframe(NamedTuple):
    """A place where decoding can start. Seeking needs `timestamp` and `position` (in bytes)."""

    packet: int
    timestamp: int | None = None
    position: int | None = None


@dataclass(frozen=True)
class PacketIndex:
    """The packets of one video stream.

    Attributes:
        packets: (T,) the number of the packet that holds each frame.
        key_frames: (M,) rising frame numbers of `keyframes`; the first is the stream's start.
    """

    packets: np.ndarray
    key_frames: np.ndarray
    keyframes: list[Keyframe]

    def keyframe_before(self, frame: int) -> Keyframe:
        """The last place from which `frame` can be decoded."""
        return self.keyframes[int(self.key_frames.searchsorted(frame, side='right')) - 1]


def whole_packets(container: InputContainer, stream: VideoStream) -> Iterator[av.Packet]:
    """Yield packets from where the container stands, leaving out one that a cut has split."""
    return (packet for packet in container.demux(stream) if packet.size and not packet.is_corrupt)


def decode_numbered(
    stream: VideoStream, packets: Iterable[tuple[int, av.Packet]]
) -> Iterator[av.VideoFrame]:
    """Decode (number, packet) pairs and drain the decoder; a frame's `pts` is its packet number."""
    decoder = stream.codec_context
    for number, packet in packets:
        packet.pts = packet.dts = number
        yield from decoder.decode(packet)
    yield from decoder.decode(None)


def index_packets(
    container: InputContainer,
    stream: VideoStream,
    interlaced: bool,
    decode_all: Callable[[], Iterable[av.VideoFrame]],
) -> PacketIndex:
    """Index a freshly opened stream: from its packets where that is exact, else by `decode_all`."""
    keyframes, times, shown, smallest = [], [], [], np.inf
    for number, packet in enumerate(whole_packets(container, stream)):
        if packet.is_keyframe:
            timestamp = packet.pts if packet.dts is None else packet.dts
            keyframes.append(Keyframe(number, timestamp, packet.pos))
        times.append(packet.pts)
        shown.append(not packet.is_discard)
        smallest = min(smallest, packet.size)

    codec = stream.codec_context.codec.canonical_name
    is_regular = (
        codec in _ONE_FRAME_A_PACKET
        and not interlaced
        and not (codec == 'mpeg4' and smallest <= _MPEG4_PLACEHOLDER_BYTES)
        and (
            container.format.name.startswith(_TIMED_CONTAINERS)
            or not stream.codec_context.has_b_frames
        )
        and any(key.packet == 0 for key in keyframes[:1])
    )
    order = _order_by_time(times) if is_regular else None
    if order is None:
        packets = np.array([frame.pts for frame in decode_all()], np.int64)
    else:
        packets = order[np.array(shown)[order]]

    frame_of = dict(zip(packets.tolist(), range(len(packets)), strict=True))
    starts = {0: Keyframe(0)} | {
        frame_of[key.packet]: key for key in keyframes if frame_of.get(key.packet, 0) > 0
    }
    frames = sorted(starts)
    return PacketIndex(packets.astype(np.int32), np.array(frames), [starts[f] for f in frames])


def _order_by_time(times: list[int | None]) -> np.ndarray | None:
    """Packet numbers in the order shown, or None if the timestamps cannot be right."""
    if None in times or len(set(times)) < len(times):
        return None
    order = np.argsort(np.array(times))
    if order[0] != 0 or np.abs(order - np.arange(len(order))).max() > _MAX_REORDERING:
        return None
    return order
