"""Frames that arrive one by one, at their own pace."""

import time
from array import array
from bisect import bisect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Thread

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.video.in_memory import as_rgb
from radnet_mm.video.sampling import faded, samples_per_frame
from radnet_mm.video.timing import ASSUMED_FPS, Timing, timing_of

_POLL_SECONDS = 0.05
_CLOSING_SECONDS = 2.0
# Frames reach a clock in bursts, so their rate is taken over this many.
_SMOOTHED_FRAMES = 8


class LiveFeed:
    """Reads frames on a thread, and samples them by time as `at_rate` does a file's.

    Iterating starts the reading, and gives each frame with its number in the source. Where
    the source is cut, it gives one None. The outage counts as a frame, which has no picture.

    Args:
        frames: Seconds from any origin, or None if unknown, each with its RGB frame; or None
            while the source is cut.
        fps: If given, it replaces those times.
        model_fps: The rate to sample at. Frames that this leaves out do not count as dropped.
        max_waiting: The most frames that are held, which bounds both memory and delay.
        can_wait: Whether the source is held up when that many are. If not, the oldest is dropped.

    Attributes:
        num_frames, dropped: How many frames have arrived, and how many wanted ones were lost.
        times: The seconds from 0 of each frame that has arrived; empty if they are unknown.
        arrivals: When each frame arrived, in seconds since the Unix epoch.
    """

    def __init__(
        self,
        frames: Iterable[tuple[float | None, np.ndarray] | None],
        fps: float | None = None,
        model_fps: float | None = None,
        max_waiting: int = 8,
        can_wait: bool = False,
    ) -> None:
        if max_waiting < 1:
            raise InputError(f'max_waiting is 1 or more, not {max_waiting}')
        self._fps, self._model_fps, self._can_wait = fps, model_fps, can_wait
        self.num_frames = self.dropped = 0
        self.times, self.arrivals = array('d'), array('d')
        self._outages: list[int] = []  # The frames that stand for them.
        self._connected_at = 0
        self._origin = self._owed = 0.0
        self._waiting: Queue[tuple[int, np.ndarray, int]] = Queue(max_waiting)
        self._stopped = False
        self._error: Exception | None = None
        self._reader = Thread(target=self._read, args=(frames,), daemon=True)

    def timing(self, num_frames: int) -> Timing:
        """The times of the first frames."""
        return timing_of(np.array(self.times[:num_frames]), self._fps)

    def end_of_pictures(self, frame: int) -> int:
        """The number of the first outage after a frame, or else of the frames so far."""
        later = self._outages[bisect(self._outages, frame) :]
        return later[0] if later else self.num_frames

    def __iter__(self) -> Iterator[tuple[int, np.ndarray] | None]:
        self._reader.start()
        last, told = None, 0
        while not self._stopped and (self._reader.is_alive() or not self._waiting.empty()):
            if told < (count := len(self._outages)) and self._waiting.empty():
                last, told = None, count
                yield None
            with suppress(Empty):
                number, frame, samples = self._waiting.get(timeout=_POLL_SECONDS)
                if told < (count := bisect(self._outages, number)):
                    last, told = None, count
                    yield None
                if last is not None and last[1].shape == frame.shape:
                    for step in range(1, samples):
                        yield last[0], faded(last[1], frame, step / samples)
                last = number, frame
                yield last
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

    def _read(self, frames: Iterable[tuple[float | None, np.ndarray] | None]) -> None:
        try:
            for timed in frames:
                if self._stopped:
                    return
                if timed is None:
                    self._add_outage()
                    continue
                number, (seconds, frame) = self.num_frames, timed
                self._add_frame(seconds)
                if samples := self._samples():
                    own = np.array(frame) if self._can_wait else frame  # It may be filled again.
                    self._offer((number, as_rgb(own), samples))
        except Exception as error:  # Raised again on the thread that iterates.
            self._error = error

    def _add_frame(self, seconds: float | None) -> None:
        if self._fps or seconds is not None:
            self._add_time(self.num_frames / self._fps if self._fps else seconds or 0.0)
        self.arrivals.append(time.time())
        self.num_frames += 1

    def _add_outage(self) -> None:
        """It takes a frame's number, so that the last picture does not seem to last through it."""
        if self.num_frames > self._connected_at:
            interval = self._interval()
            self._add_frame(self._origin + self.times[-1] + interval if self.times else None)
            self.arrivals[-1] = self.arrivals[-2] + interval
            self._outages.append(self.num_frames - 1)
            self._connected_at = self.num_frames

    def _add_time(self, seconds: float) -> None:
        if not self.times:
            self._origin = seconds
        elif seconds - self._origin <= self.times[-1]:  # The stream's clock has started again.
            self._origin = seconds - self.times[-1] - self._interval()
        self.times.append(seconds - self._origin)

    def _interval(self) -> float:
        recent = self.times[max(len(self.times) - _SMOOTHED_FRAMES - 1, self._connected_at) :]
        return (recent[-1] - recent[0]) / (len(recent) - 1) if len(recent) > 1 else 1 / ASSUMED_FPS

    def _samples(self) -> int:
        """How many pictures the model is due, of which the newest frame is the last."""
        if not self._model_fps or len(self.times) < self._connected_at + 2:
            return 1
        self._owed += float(samples_per_frame(self._interval(), self._model_fps))
        samples = int(self._owed + 1e-4)
        self._owed -= samples
        return samples

    def _offer(self, item: tuple[int, np.ndarray, int]) -> None:
        if self._waiting.full() and not self._can_wait:
            with suppress(Empty):
                self._waiting.get_nowait()
                self.dropped += 1
        while not self._stopped:
            with suppress(Full):
                return self._waiting.put(item, timeout=_POLL_SECONDS)
