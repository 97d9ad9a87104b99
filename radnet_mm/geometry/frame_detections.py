"""Turns a stream of tubelets into detections on single frames."""

import numpy as np

from radnet_mm.geometry.nms import greedy_nms
from radnet_mm.geometry.ranking import best_first


class FrameDetections:
    """Gives each tubelet's boxes to their frames, then runs NMS by frame and class.

    A frame is settled as soon as no later tubelet can reach it, so only results accumulate.
    """

    def __init__(self, span: int, nms_threshold: float = 0.3) -> None:
        self._span = span
        self._nms_threshold = nms_threshold
        self._next_start = 0
        self._pending = np.empty((0, 7), np.float32)
        self._settled: list[np.ndarray] = []

    def push(
        self, boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray, counts: np.ndarray
    ) -> None:
        """Add the tubelets of the next S start frames.

        Args:
            boxes: (S, N, span, 4) x1, y1, x2, y2 in pixels.
            scores, labels: (S, N).
            counts: (S,), how many of each start frame's N rows are valid.
        """
        starts, rows = np.nonzero(np.arange(scores.shape[1]) < np.asarray(counts)[:, None])
        new = np.empty((len(rows), self._span, 7), np.float32)
        new[..., 0] = self._next_start + starts[:, None] + np.arange(self._span)
        new[..., 1] = labels[starts, rows, None]
        new[..., 2] = scores[starts, rows, None]
        new[..., 3:] = boxes[starts, rows]
        self._pending = np.concatenate([self._pending, new.reshape(-1, 7)])
        self._next_start += len(counts)
        self._settle(self._next_start)

    def finish(self, num_frames: int) -> np.ndarray:
        """(D, 7) float32 frame, class, score, x1, y1, x2, y2; by frame, then best first."""
        self._settle(num_frames)
        detections = np.concatenate(self._settled)
        return detections[: np.searchsorted(detections[:, 0], num_frames)]

    def _settle(self, stop: int) -> None:
        is_ready = self._pending[:, 0] < stop
        ready = self._pending.compress(is_ready, axis=0)
        self._pending = self._pending.compress(~is_ready, axis=0)
        order = best_first(ready[:, 2])
        frames, labels = ready[order, 0].astype(np.int64), ready[order, 1].astype(np.int64)
        groups = frames * (labels.max(initial=0) + 1) + labels
        kept = greedy_nms(ready[:, None, 3:], order, groups, self._nms_threshold, len(order))
        by_frame = best_first(-frames[kept].astype(np.float32))
        self._settled.append(ready.take(order[kept[by_frame]], axis=0))
