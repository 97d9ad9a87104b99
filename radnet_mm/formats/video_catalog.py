"""Finds the video that a label file means, and the facts that the file leaves out."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import numpy as np

from radnet_mm.errors import InputError, some_names
from radnet_mm.formats.notes import note
from radnet_mm.structures import VideoTubes
from radnet_mm.video import FrameFolder, VideoSource, find_videos, open_video
from radnet_mm.video.locate import VIDEO_SUFFIXES
from radnet_mm.video.timing import ROUNDING_SECONDS


def video_name(path: str) -> str:
    """A video's path as a name: with forward slashes and no extension."""
    path = path.strip().replace('\\', '/')
    suffix = PurePosixPath(path).suffix
    return path.removesuffix(suffix) if suffix.lower() in VIDEO_SUFFIXES else path


def _flattened(name: str) -> str:
    """Uploading turns spaces into underscores, and flat folders of labels do so to slashes."""
    return re.sub('[/ ]', '_', normalize('NFC', name).casefold())


def _parts(name: str) -> list[str]:
    return normalize('NFC', name).casefold().split('/')


class VideoCatalog:
    """The user's videos.

    Args:
        folder: Where they are, if they are at hand.
        size, fps: (width, height) and rate to assume for any that is not, or has no rate.

    Attributes:
        claims: What the labels read so far say of each video file that they name.
    """

    def __init__(
        self,
        folder: Path | None = None,
        size: tuple[int, int] | None = None,
        fps: float | None = None,
    ) -> None:
        self.folder = folder
        self.paths = find_videos([folder]) if folder else {}
        width, height = size or (None, None)
        self._assumed = VideoTubes(0, [], width, height, fps)
        self.claims: dict[str, set[tuple]] = defaultdict(set)
        self._opened: dict[str, VideoSource | None] = {}
        self._by_last_part, self._by_flattened = defaultdict(list), defaultdict(list)
        for name in self.paths:
            self._by_last_part[_parts(name)[-1]].append(name)
            self._by_flattened[_flattened(name)].append(name)

    def fitting(self, spelling: str) -> list[str]:
        """The videos whose path ends in a spelling or is its end, whatever the letter case."""
        # FFmpeg opens more kinds of file than `video_name` knows.
        for each in (video_name(spelling), video_name(spelling).rpartition('.')[0]):
            wanted = _parts(each)
            fitting = [
                name
                for name in self._by_last_part.get(wanted[-1], ())
                if all(a == b for a, b in zip(reversed(wanted), reversed(_parts(name))))
                and (each == video_name(spelling) or self.paths[name].name in spelling)
            ]
            if fitting:
                return [each] if each in fitting else fitting
        return self._by_flattened.get(_flattened(video_name(spelling)), [])

    def find(self, *spellings: str) -> str | None:
        """The name of the video that the first spelling to fit any means."""
        for spelling in spellings:
            fitting = self.fitting(spelling)
            if len(fitting) > 1:
                raise InputError(
                    f'{spelling!r} could mean {some_names(fitting)} in {self.folder}; '
                    'give --name, or a narrower --videos'
                )
            if fitting:
                return fitting[0]
        return None

    def name_for(self, spelling: str) -> str:
        return self.find(spelling) or video_name(spelling)

    def name_for_unnamed(self, *guesses: str) -> str:
        """A name for labels that do not name their video, from the names of their file."""
        if found := self.find(*guesses):
            return found
        if len(self.paths) > 1:
            raise InputError(
                f'the labels do not name their video, and {self.folder} has none called '
                f'{guesses[0]!r}; give --name, or name the file after its video'
            )
        name = next(iter(self.paths), video_name(guesses[0]))
        note('Labels that do not name their video were given one; see --name', repr(name))
        return name

    def _open(self, name: str) -> VideoSource | None:
        if name in self.paths and name not in self._opened:
            self._opened[name] = None
            try:
                video, fps = open_video(self.paths[name]), self._assumed.fps
                if not video.fps:
                    video.fps = fps
                elif fps and abs(fps / video.fps - 1) > 0.01:
                    note('Videos that have times of their own keep them, despite --fps', repr(name))
                if video.damage:
                    note('Videos are damaged', video.damage)
                self._opened[name] = video
            except InputError as error:
                note('Videos could not be opened', str(error))
        return self._opened.get(name)

    def facts(self, name: str) -> VideoTubes:
        """A video's length, size and times, with no tubes. An unknown length is 0."""
        video = self._open(name)
        return video.with_tubes() if video else self._assumed

    def duration(self, name: str) -> float | None:
        """A video's length in seconds, if it is known."""
        facts = self.facts(name)
        return facts.seconds(facts.num_frames) or None

    def frames_at(self, name: str, seconds: np.ndarray, fps: float | None = None) -> np.ndarray:
        """The frame showing at each of (N,) times. `fps` serves where no rate is known."""
        video = self._open(name)
        if video and video.fps:
            return video.frame_at(seconds)
        if not (fps := self._assumed.fps or fps):
            raise InputError(
                f'times are in seconds, and the rate of {name!r} is unknown; give --fps'
            )
        return np.floor((seconds + ROUNDING_SECONDS) * fps).clip(0, 2**53).astype(np.int64)

    def frames_numbered(
        self, name: str, numbers: np.ndarray, first: int, are_files: bool = False
    ) -> np.ndarray:
        """The frames that (N,) numbers counting from `first` mean; -1 for a missing image.

        In a folder of frames a number means the image of that name, unless both count from the
        start in their own ways. `are_files` says that the labels are named after the images.
        """
        video = self._open(name)
        own = video.numbers if isinstance(video, FrameFolder) else None
        if own is not None and len(numbers):
            counts_from_start = own[0] <= 1 and own[-1] - own[0] < len(own)
            found = np.isin(numbers, own)
            if (found.any() and are_files and (first or not counts_from_start)) or (
                found.all() and not counts_from_start
            ):
                return np.where(found, own.searchsorted(numbers), -1)
            if own[0] != first:
                note('Frames were counted from the first image, whatever its number', repr(name))
        return numbers - first

    def scale(self, name: str) -> tuple[int, int, int, int]:
        """What turns corners from 0 to 1 into pixels."""
        facts = self.facts(name)
        if not (facts.width and facts.height):
            raise InputError(
                f'boxes are relative to the frame, whose size is unknown for {name!r}; '
                'give --videos with that video, or --size WIDTH HEIGHT'
            )
        return facts.width, facts.height, facts.width, facts.height

    def complete(self, name: str, video: VideoTubes) -> VideoTubes:
        """Fill in what the labels do not state."""
        facts = self.facts(name)
        if not (video.width and video.height):
            video = replace(video, width=facts.width, height=facts.height)
        end = max((tube.end for tube in video.everyone), default=0)
        length = video.num_frames or (facts.num_frames and max(facts.num_frames, end))
        times = facts.times if video.times is None and length == facts.num_frames else video.times
        return replace(video, num_frames=length, fps=video.fps or facts.fps, times=times)
