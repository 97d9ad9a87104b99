"""How the parts of a body move against each other and the ground, from optical flow.

It needs no camera path, so the parallax of a camera that travels does not mislead it.
"""

import cv2
import numpy as np

from radnet_mm.inference.stages.refining import WINDOW, stretch, windows_around
from radnet_mm.structures import Tube
from radnet_mm.video import VideoSource
from radnet_mm.video.timing import ASSUMED_FPS

BODY_MOTION_WIDTH = 44
_PAIRS, _PAIR_SECONDS = 12, 1 / 15
# Slower than this, in body lengths a second, is mostly noise.
_SLOW = 0.05
_CROP_SIZE = (64, 96)
# Rows and columns of a crop. The body is four bands of three cells.
_BODY, _TORSO = np.s_[:, 14:82, 14:50], np.s_[:, 26:50, 24:40]
_GROUND, _BESIDE = np.s_[:, 80:92], np.s_[:, 14:82, np.r_[:8, 56:64]]


def body_motion(video: VideoSource, tube: Tube) -> np.ndarray:
    """(BODY_MOTION_WIDTH,) summaries of speeds, which are the same in a mirror."""
    flow = _flow_around(video, tube)
    flow -= _median(flow[_TORSO])[:, None, None]
    bands = flow[_BODY].reshape(len(flow), 4, -1, 3, 12, 2)
    cells, rises = np.abs(bands).mean((2, 4)), bands[..., 1].mean((2, 3, 4))
    limbs = [cells[:, :, 1], cells[:, :, ::2].mean(2), bands.std((2, 3, 4))]
    ground, beside = _median(flow[_GROUND]), _median(flow[_BESIDE])
    rises = np.column_stack([rises, beside[:, 1]])
    half = (len(flow) + 1) // 2
    summaries = [
        *(_compressed(each).mean(0) for each in (*limbs, rises[:half], rises[-half:])),
        *(_compressed(np.abs(np.median(each, 0))) for each in (ground, beside)),
        _compressed(np.column_stack([rises, beside[:, 0]]).std(0)),
    ]
    return np.concatenate(summaries, axis=None)


def _flow_around(video: VideoSource, tube: Tube) -> np.ndarray:
    """(N, H, W, 2) flow in crops that move with the actor, in body lengths a second."""
    fps, boxes = video.fps or ASSUMED_FPS, tube.boxes
    gap = min(max(round(fps * _PAIR_SECONDS), 1), len(boxes) - 1)
    frames = np.unique(np.linspace(0, len(boxes) - 1 - gap, _PAIRS).round().astype(int))
    windows, centres = windows_around(boxes[frames]), (boxes[:, :2] + boxes[:, 2:]) / 2
    later = windows + np.tile(centres[frames + gap] - centres[frames], 2)
    images = video.read(tube.start + np.concatenate([frames, frames + gap]))
    crops = [
        cv2.cvtColor(stretch(image, window, _CROP_SIZE), cv2.COLOR_RGB2GRAY)
        for image, window in zip(images, [*windows, *later], strict=True)
    ]
    meter: cv2.DISOpticalFlow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    meter.setFinestScale(0)
    meter.setVariationalRefinementIterations(0)
    pairs = zip(crops[: len(frames)], crops[len(frames) :], strict=True)
    flow = np.stack([meter.calc(*pair, None) for pair in pairs])
    sides = windows[:, 2:] - windows[:, :2]
    lengths = sides / _CROP_SIZE / (sides / WINDOW).max(1, keepdims=True)
    return flow * (lengths * fps / max(gap, 1))[:, None, None].astype(np.float32)


def _median(flow: np.ndarray) -> np.ndarray:
    return np.median(flow.reshape(len(flow), -1, 2), 1)


def _compressed(speeds: np.ndarray) -> np.ndarray:
    return np.sign(speeds) * np.log1p(np.abs(speeds) / _SLOW)
