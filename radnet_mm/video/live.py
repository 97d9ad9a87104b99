"""Frames that arrive at their own pace, whether or not anyone is ready for them."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue
from threading import Thread

import cv2
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.video.in_memory import as_rgb
from radnet_mm.video.locate import open_video
from radnet_mm.video.writer import DEFAULT_FPS

_POLL_SECONDS = 0.05
_CLOSING_SECONDS = 2.0


def open_camera(source: int | str | Path) -> tuple[Iterator[np.ndarray], float | None]:
    """Return the (H, W, 3) RGB frames and the rate of a camera's number, a device or a stream.

    A video file is played at its own rate, as a camera would deliver it.
    """
    name = str(source)
    if not name.isdecimal() and Path(name).is_file():
        video = open_video(name)
        return _paced(video.frames(), video.fps or DEFAULT_FPS), video.fps
    capture = cv2.VideoCapture(int(name) if name.isdecimal() else name)
    if not capture.isOpened():
        raise InputError(f'camera {name}: cannot be opened. Is it connected, and not in use?')
    fps = capture.get(cv2.CAP_PROP_FPS)
    # Streams that do not know their rate report 0, or their clock's 90,000.
    return _captured(capture), fps if 0 < fps < 1000 else None


def _captured(capture: cv2.VideoCapture) -> Iterator[np.ndarray]:
    try:
        while (frame := capture.read()[1]) is not None:
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
    finally:
        capture.release()


def _paced(frames: Iterable[np.ndarray], fps: float) -> Iterator[np.ndarray]:
    start = time.monotonic()
    for number, frame in enumerate(frames):
        time.sleep(max(start + number / fps - time.monotonic(), 0))
        yield frame


class LiveFeed:
    """Reads frames on a thread. If too many are waiting, the oldest is dropped.

    Iterating starts the reading, and gives each frame with its number in the source.

    Args:
        step: Only every `step`-th frame is wanted; the others do not count as dropped.
        max_waiting: The most frames that are held, which bounds both memory and delay.

    Attributes:
        num_frames, dropped: How many frames have arrived, and how many wanted ones were lost.
    """

    def __init__(self, frames: Iterable[np.ndarray], step: int = 1, max_waiting: int = 8) -> None:
        if max_waiting < 1:
            raise InputError(f'max_waiting is 1 or more, not {max_waiting}')
        self.step = step
        self.num_frames = self.dropped = 0
        self._waiting: Queue[tuple[int, np.ndarray]] = Queue(max_waiting)
        self._stopped = False
        self._error: Exception | None = None
        self._reader = Thread(target=self._read, args=(frames,), daemon=True)

    def __iter__(self) -> Iterator[tuple[int, np.ndarray]]:
        self._reader.start()
        while not self._stopped and (self._reader.is_alive() or not self._waiting.empty()):
            with suppress(Empty):
                yield self._waiting.get(timeout=_POLL_SECONDS)
        if self._error is not None:
            raise self._error

    def stop(self) -> None:
        """End the iteration soon. Any thread or signal handler may call this."""
        self._stopped = True

    def close(self) -> None:
        """Stop, and wait for the source to be let go, unless it hangs."""
        self.stop()
        if self._reader.is_alive():
            self._reader.join(_CLOSING_SECONDS)

    def _read(self, frames: Iterable[np.ndarray]) -> None:
        try:
            for number, frame in enumerate(frames):
                if self._stopped:
                    return
                self.num_frames = number + 1
                if number % self.step == 0:
                    self._offer(number, as_rgb(frame))
        except Exception as error:  # Raised again on the thread that iterates.
            self._error = error

    def _offer(self, number: int, frame: np.ndarray) -> None:
        if self._waiting.full():
            with suppress(Empty):
                self._waiting.get_nowait()
                self.dropped += 1
        self._waiting.put((number, frame))
