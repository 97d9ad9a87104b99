"""Following actors through one class's boxes, with whole matrices and SciPy's assignment."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from radnet_mm.geometry.linking import association as rules
from radnet_mm.geometry.linking import box_filter as noise


def centred(box):
    return np.concatenate([(box[:2] + box[2:]) / 2, box[2:] - box[:2]])


def cornered(box):
    return np.concatenate([box[:2] - box[2:] / 2, box[:2] + box[2:] / 2])


def iou(a, b):
    shared = np.prod((np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]) + 1).clip(min=0))
    return shared / (np.prod(a[2:] - a[:2] + 1) + np.prod(b[2:] - b[:2] + 1) - shared)


def carried(box, affine):
    zoom = np.sqrt(np.linalg.det(affine))
    return np.concatenate([affine[:2] @ [*box[:2], 1], zoom * box[2:]])


def units(box):
    width, height = box[2:].clip(min=1)
    return np.array([0.8 * width + 0.2 * height, 0.4 * height] * 2)


def box_noise(box, score):
    return units(box) * noise.BOX_NOISE * (1 + noise.WEAK_BOX_NOISE * (1 - score))


def diagonal(*deviations):
    """(4, 3, 3) covariances of value, velocity and gain."""
    return np.stack(np.broadcast_arrays(*deviations), 1)[:, None] ** 2 * np.eye(3)


@dataclass(eq=False)
class Track:
    mean: np.ndarray  # (4, 3)
    covariance: np.ndarray  # (4, 3, 3)
    boxes: dict = field(default_factory=dict)
    missed: bool = False

    def predict(self, seconds, affine, is_gap):
        box = self.mean[:, 0]
        step = np.tile(np.eye(3), (4, 1, 1))
        step[:, 0, 1], step[:, 0, 2] = seconds, carried(box, affine) - box
        drift = units(box) * (noise.UNKNOWN_CAMERA_DRIFT if is_gap else noise.DRIFT)
        added = seconds * diagonal(drift, units(box) * noise.SPEED_DRIFT, noise.GAIN_DRIFT)
        self.mean = np.einsum('kij,kj->ki', step, self.mean)
        self.covariance = step @ self.covariance @ step.transpose(0, 2, 1) + added

    def correct(self, box, score):
        variance = self.covariance[:, 0, :1] + box_noise(box, score)[:, None] ** 2
        gain = self.covariance[:, :, 0] / variance
        self.mean = self.mean + gain * (box - self.mean[:, 0])[:, None]
        self.covariance = self.covariance - gain[:, :, None] * self.covariance[:, None, 0]

    def fit(self, box, score):
        expected, own = self.mean[:, 0], self.covariance[:, 0, 0]
        if (np.abs(box - expected)[:2] > expected[2:] + 4 * np.sqrt(own[:2])).any():
            return -np.inf
        variance, freedom = own + box_noise(box, score) ** 2, noise.DEGREES_OF_FREEDOM
        distance = ((box - expected) ** 2 / variance).sum()
        return (
            noise.OVERLAP_WEIGHT * iou(cornered(expected), cornered(box))
            - np.log(variance / units(box) ** 2).sum() / 2
            - (freedom + 4) / 2 * np.log(1 + distance / freedom)
        )


def follow(detections, fps, camera, settings):
    """Return {actor: {frame: box}} from each confirmed actor's first box to its last."""
    tracks, live = [], []
    for frame, (affine, is_gap, is_cut) in enumerate(zip(*camera.steps())):
        live = [
            track
            for track in live
            if not is_cut
            and frame - max(track.boxes) <= round(settings.max_gap_seconds * fps)
            and not (track.missed and len(track.boxes) < settings.min_hits)
        ]
        for track in live:
            track.predict(1 / fps, affine, is_gap)
        offered = []
        for row in sorted(detections[detections[:, 0] == frame], key=lambda row: -row[2]):
            if row[2] >= settings.weak_score and all(
                iou(row[3:], other) <= settings.nms_threshold for _, other in offered
            ):
                offered.append((row[2], row[3:]))
        strong = [each for each in offered if each[0] >= settings.strong_score]
        crowd = np.log(np.clip(len(strong), 1, rules.FULL_CROWD))
        reward = rules.MATCH_REWARD - rules.CROWD_PENALTY * crowd
        unmatched = match(live, strong, reward, frame)
        match(live, offered[len(strong) :], reward - rules.WEAK_PENALTY, frame)
        for track in live if offered else []:
            track.missed = frame not in track.boxes
        for score, corners in unmatched:
            taken = [track.boxes[frame] for track in live if frame in track.boxes]
            if all(iou(corners, other) <= settings.max_start_overlap for other in taken):
                box = centred(corners)
                spread = diagonal(box_noise(box, score), units(box) * noise.SPEED, noise.GAIN_NOISE)
                live.append(Track(np.c_[box, np.zeros(4), np.ones(4)], spread, {frame: corners}))
                tracks.append(live[-1])
    return {
        actor: filled(track.boxes, camera)
        for actor, track in enumerate(tracks)
        if len(track.boxes) >= settings.min_hits
    }


def match(live, offered, reward, frame):
    """Give scored boxes to the tracks that have none on this frame, and return the rest."""
    free = [track for track in live if frame not in track.boxes]
    gains = np.zeros((len(free), len(offered)))
    for i, j in np.ndindex(gains.shape):
        score, box = offered[j]
        penalty = rules.DOUBT_PENALTY * (1 - score) + rules.MISSED_PENALTY * free[i].missed
        gains[i, j] = max(reward - penalty + free[i].fit(centred(box), score), 0)
    taken = set()
    for i, j in zip(*linear_sum_assignment(gains, maximize=True)):
        if gains[i, j] > 0:
            score, free[i].boxes[frame] = offered[j]
            free[i].correct(centred(offered[j][1]), score)
            taken.add(j)
    return [each for j, each in enumerate(offered) if j not in taken]


def filled(boxes, camera):
    result = dict(boxes)
    for before, after in pairwise(boxes):
        frames = range(before + 1, after + 1)
        still = [
            cornered(carried(centred(boxes[before]), camera.between(before, t))) for t in frames
        ]
        for frame, box in zip(frames, still):
            result[frame] = box + (frame - before) / (after - before) * (boxes[after] - still[-1])
    return result
