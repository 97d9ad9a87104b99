"""A sheet of labelled frames, to see at a glance whether the labels fit the videos."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain, islice, zip_longest

import cv2
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.structures import TubeSet
from radnet_mm.video import VideoSource
from radnet_mm.visualization.tubes import draw_frame

_TILE = (320, 240)
_COLUMNS = 6


def preview_sheet(
    annotations: TubeSet, videos: Mapping[str, VideoSource], count: int = 24
) -> np.ndarray | None:
    """An RGB sheet of the middle frames of `count` tubes, taking the classes in turn.

    The annotations state their frame sizes. Returns None if no labelled frame can be read.
    """
    by_class = defaultdict(list)
    for name, video in videos.items():
        for tube in annotations.videos[name].tubes:
            if tube.start < video.num_frames:
                by_class[tube.label].append(
                    (name, (tube.start + min(tube.end, video.num_frames)) // 2)
                )
    rng = np.random.default_rng(0)
    for samples in by_class.values():
        rng.shuffle(samples)
    in_turn = chain.from_iterable(zip_longest(*(by_class[label] for label in sorted(by_class))))

    tiles = []
    for name, number in islice(dict.fromkeys(filter(None, in_turn)), count):
        with suppress(InputError):
            tiles.append(_tile(annotations, name, videos[name], number))
    if not tiles:
        return None
    columns = min(_COLUMNS, len(tiles))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[at : at + columns]) for at in range(0, len(tiles), columns)])


def _tile(annotations: TubeSet, name: str, video: VideoSource, number: int) -> np.ndarray:
    shown = float(video.width * video.pixel_aspect), video.height
    scale = min(_TILE[0] / shown[0], _TILE[1] / shown[1])
    width, height = (max(round(side * scale), 1) for side in shown)
    frame = cv2.resize(video.read([number])[0], (width, height), interpolation=cv2.INTER_AREA)
    tubes = annotations.videos[name].resized(width, height).everyone
    tile = np.zeros((*_TILE[::-1], 3), np.uint8)
    tile[:height, :width] = draw_frame(frame, number, tubes, annotations.classes)
    return tile
