"""Which clips of a video are trained on, and their tubelets."""

import numpy as np

from radnet_mm.structures import Tube


def clip_frames(
    starts: np.ndarray | int, clip_len: int, frame_interval: int, num_frames: int
) -> np.ndarray:
    """The (..., K) frames of the clips at `starts`. Past the end, the last frame repeats."""
    return np.minimum(np.add.outer(starts, frame_interval * np.arange(clip_len)), num_frames - 1)


def clip_starts(
    tubes: list[Tube], clip_len: int, frame_interval: int, num_frames: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first frames of the clips with action, and of those with none.

    A clip in which a tube begins or ends is neither: its truth would be a partial tubelet.
    """
    reach = (clip_len - 1) * frame_interval
    count = max(num_frames - reach, 1)
    last = np.minimum(np.arange(count) + reach, num_frames - 1)
    whole, partial = np.zeros((2, count), bool)
    for tube in tubes:
        touched = slice(max(tube.start - reach, 0), tube.end)
        covered = (np.arange(*touched.indices(count)) >= tube.start) & (last[touched] < tube.end)
        whole[touched] |= covered
        partial[touched] |= ~covered & (last[touched] >= tube.start)
    return np.flatnonzero(whole & ~partial), np.flatnonzero(~whole & ~partial)


def tubelets_at(tubes: list[Tube], frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (N, K, 4) float32 boxes and (N,) labels of the tubes that cover (K,) rising frames."""
    first, last = int(frames[0]), int(frames[-1])
    covering = [tube for tube in tubes if tube.start <= first and last < tube.end]
    boxes = np.array([tube.boxes[frames - tube.start] for tube in covering], np.float32)
    labels = np.array([tube.label for tube in covering], np.int64)
    return boxes.reshape(-1, len(frames), 4), labels


def has_multi_label(tubes: list[Tube], tolerance: float = 0.5) -> bool:
    """Whether two tubes of different classes have the same boxes, to `tolerance` pixels."""
    active: list[Tube] = []
    for tube in sorted(tubes, key=lambda tube: tube.start):
        active = [other for other in active if other.end > tube.start]
        for other in active:
            if other.label != tube.label:
                shared = other.boxes[tube.start - other.start :][: len(tube.boxes)]
                if np.allclose(shared, tube.boxes[: len(shared)], rtol=0, atol=tolerance):
                    return True
        active.append(tube)
    return False
