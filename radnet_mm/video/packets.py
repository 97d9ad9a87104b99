"""Which packet of a video file holds which frame, and when that is shown.

Timestamps in real files are uneven, repeated, missing or guessed, so they never identify a frame.
Each packet is stamped with its own number instead, which the decoder hands on to its frame.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from radnet_mm.video.opening import open_container
from radnet_mm.video.timing import Timing, timing_of

# Codecs in which a packet is exactly one frame. Others hide or split frames.
_ONE_FRAME_A_PACKET = {'h264', 'hevc', 'mpeg4', 'vp9', 'av1', 'mjpeg', 'prores', 'ffv1', 'rawvideo'}
# Containers that store when a frame is shown. For the others FFmpeg guesses.
_TIMED_CONTAINERS = ('mov', 'matroska', 'mpegts', 'flv')
# An MPEG-4 packet this small may be a placeholder that gives no frame.
_MPEG4_PLACEHOLDER_BYTES = 19
# No codec shows a frame further than this from where it is stored.
_MAX_REORDERING = 32
_NO_TIMESTAMPS = 0x80  # FFmpeg's AVFMT_NOTIMESTAMPS.
# A header may claim this much more than a whole file holds, and two frames besides.
_DURATION_SLACK_SECONDS = 0.25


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
        is_whole: Whether the file holds all that its header promises.
    """

    packets: np.ndarray
    key_frames: np.ndarray
    keyframes: list[Keyframe]
    timing: Timing
    is_whole: bool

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
    times: list[int | None] = []
    keyframes, decode_times, shown = [], [], []
    smallest, end, is_whole = np.inf, 0, True
    for packet in container.demux(stream):
        is_whole &= not packet.is_corrupt
        if packet.is_corrupt or not packet.size:
            continue
        if packet.is_keyframe:
            timestamp = packet.pts if packet.dts is None else packet.dts
            keyframes.append(Keyframe(len(times), timestamp, packet.pos))
        times.append(packet.pts)
        decode_times.append(packet.dts)
        end = max(end, _end_of(packet))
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

    # Some containers put several small frames in one block, whose position then names none of them.
    sharing = Counter(key.position for key in keyframes)
    keyframes = [key if sharing[key.position] == 1 else Keyframe(key.packet) for key in keyframes]
    frame_of = dict(zip(packets.tolist(), range(len(packets)), strict=True))
    starts = {0: Keyframe(0)} | {
        frame_of[key.packet]: key for key in keyframes if frame_of.get(key.packet, 0) > 0
    }
    frames = sorted(starts)
    timing = _timing(stream, np.array(times, float), np.array(decode_times, float), packets)
    is_whole = is_whole and _lasts_as_promised(container, stream, end, timing)
    return PacketIndex(
        packets.astype(np.int32), np.array(frames), [starts[f] for f in frames], timing, is_whole
    )


def _timing(stream: VideoStream, pts: np.ndarray, dts: np.ndarray, packets: np.ndarray) -> Timing:
    """The times of the frames in `packets`, from every packet's timestamps, NaN where missing."""
    if is_raw(stream.container) and not stream.codec_context.framerate:
        return Timing()
    stamps = pts[packets]
    if not (np.diff(stamps) > 0).all():  # Guessed or missing. Frames are decoded at the same pace.
        stamps = np.where(np.isnan(dts), pts, dts)[np.sort(packets)]
    known = np.flatnonzero(np.isfinite(stamps) & (np.diff(stamps, prepend=np.nan) != 0))
    rate = stream.guessed_rate
    # Where it knows no better, FFmpeg's guess is the clock's tick, such as a millisecond.
    nominal = float(rate) if rate and rate < 1000 else None
    steps = np.diff(stamps[known]) / np.diff(known) * float(stream.time_base or 0)
    if not (steps > 0).any():
        return Timing(nominal)
    # The clock may start again where two recordings were joined.
    usual = np.median(steps[steps > 0])
    each = np.full(len(packets) - 1, usual)
    each[known[0] : known[-1]] = np.where(steps > 0, steps, usual).repeat(np.diff(known))
    return timing_of(np.append(0, each.cumsum()), nominal)


def is_raw(container: av.container.Container) -> bool:
    """Whether the file is a bare stream, whose only times are those that its codec states."""
    return bool(container.format.flags & _NO_TIMESTAMPS)


def _end_of(packet: av.Packet) -> int:
    return (packet.pts or packet.dts or 0) + (packet.duration or 0)


def _lasts_as_promised(
    container: InputContainer, stream: VideoStream, end: int, timing: Timing
) -> bool:
    """Whether any stream lasts as long as the header says. The video's `end` is in its ticks."""
    if is_raw(container) or not stream.time_base:
        return True
    # A frame takes at least a tick, and in AVI exactly one.
    promised = max(
        (container.duration or 0) / av.time_base, float(stream.frames * stream.time_base)
    )
    least = promised - _DURATION_SLACK_SECONDS - 2 / (timing.fps or 1)
    if end * stream.time_base >= least:
        return True
    with open_container(container.name) as again:  # Sound may go on.
        return any(p.size and _end_of(p) * p.time_base >= least for p in again.demux())


def _order_by_time(times: list[int | None]) -> np.ndarray | None:
    """Packet numbers in the order shown, or None if the timestamps cannot be right."""
    if None in times or len(set(times)) < len(times):
        return None
    order = np.argsort(np.array(times))
    if order[0] != 0 or np.abs(order - np.arange(len(order))).max() > _MAX_REORDERING:
        return None
    return order
