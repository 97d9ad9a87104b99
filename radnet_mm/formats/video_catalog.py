"""Finds the video that a label file means, and the facts that the file leaves out."""

import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from radnet_mm.errors import InputError, some_names
from radnet_mm.structures import VideoTubes
from radnet_mm.video import find_videos, open_video
from radnet_mm.video.locate import VIDEO_SUFFIXES

logger = logging.getLogger(__name__)


def video_name(path: str) -> str:
    """A video's path as a name: with forward slashes and no extension."""
    path = path.strip().replace('\\', '/')
    suffix = PurePosixPath(path).suffix
    return path.removesuffix(suffix) if suffix.lower() in VIDEO_SUFFIXES else path


def _parts(name: str) -> list[str]:
    return normalize('NFC', name).casefold().split('/')


class VideoCatalog:
    """The user's videos.

    Args:
        folder: Where they are, if they are at hand.
        size, fps: (width, height) and rate to assume for any that is not.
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
        self._facts: dict[str, VideoTubes] = {}
        self._by_last_part = defaultdict(list)
        for name in self.paths:
            self._by_last_part[_parts(name)[-1]].append(name)

    def find(self, *spellings: str) -> str | None:
        """The name of the video that the first spelling to fit any means.

        A spelling fits if either path ends in the other, whatever the letter case.
        """
        for spelling in map(video_name, spellings):
            if spelling in self.paths:
                return spelling
            wanted = _parts(spelling)
            fitting = [
                name
                for name in self._by_last_part.get(wanted[-1], ())
                if all(a == b for a, b in zip(reversed(wanted), reversed(_parts(name))))
            ]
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
        logger.warning('The labels do not name their video; taking it to be %r (see --name).', name)
        return name

    def facts(self, name: str) -> VideoTubes:
        """A video's length, size and rate, with no tubes. An unknown length is 0."""
        if name not in self._facts:
            self._facts[name] = self._assumed
            if name in self.paths:
                try:
                    video = open_video(self.paths[name])
                    fps = video.fps or self._assumed.fps
                    self._facts[name] = VideoTubes(
                        video.num_frames, [], video.width, video.height, fps
                    )
                except InputError as error:
                    logger.warning('%s', error)
        return self._facts[name]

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
        """Fill in what the labels do not state. With no video, the last box marks the end."""
        facts = self.facts(name)
        if not (video.width and video.height):
            video = replace(video, width=facts.width, height=facts.height)
        last = max((tube.end for tube in video.tubes), default=0)
        num_frames = video.num_frames or max(facts.num_frames, last)
        return replace(video, num_frames=num_frames, fps=video.fps or facts.fps)
