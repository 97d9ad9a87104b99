"""Proposals and their scores, written as plainly as they are defined."""

import math
from fractions import Fraction

import numpy as np
import torch


def iou(one, others):
    shared = np.maximum(np.minimum(one[1], others[:, 1]) - np.maximum(one[0], others[:, 0]), 0)
    return shared / ((one[1] - one[0]) + (others[:, 1] - others[:, 0]) - shared)


def nms(times, scores, threshold, sigma=None):
    """Return the rows kept, best first, and their scores."""
    rows, scores = np.arange(len(times)), scores.astype(float)
    kept, kept_scores = [], []
    while len(rows):
        best = scores.argmax()
        kept.append(rows[best])
        kept_scores.append(scores[best])
        overlaps = iou(times[best], times)
        if sigma:
            scores = scores * np.exp(-overlaps * overlaps / sigma)
        stays = overlaps <= threshold
        stays[best] = False
        rows, times, scores = rows[stays], times[stays], scores[stays]
    return np.array(kept, int), np.array(kept_scores)


@torch.no_grad()
def scan(model, rows):
    """Run the model on each window alone. Returns segments in rows, and scores."""
    starts = list(range(0, max(len(rows) - model.window, 0) + 1, model.window_stride))
    if starts[-1] + model.window < len(rows):
        starts.append(len(rows) - model.window)
    times, scores = [], []
    for start in starts:
        window = np.zeros((model.window, rows.shape[1]), np.float32)
        window[: len(rows) - start] = rows[start : start + model.window]
        shares, confidences = model(torch.from_numpy(window)[None])
        times.append(start + shares[0].double().numpy().clip(0, 1) * model.window)
        scores.append(confidences[0].numpy())
    return np.concatenate(times), np.concatenate(scores)


def propose(model, rows, seconds_per_row):
    times, scores = scan(model, rows)
    times = times.clip(0, len(rows)) * seconds_per_row
    valid = times[:, 0] < times[:, 1]
    settings = model.settings
    kept, scores = nms(times[valid], scores[valid], settings.nms_threshold, settings.soft_sigma)
    return times[valid][kept], scores


def average_recall(truth, proposals, budget, thresholds):
    """(100,) in percent. Both map names to (N, 2) times; proposals come best first."""
    truth = {name: times for name, times in truth.items() if len(times)}
    allowed = Fraction(budget * len(truth), max(sum(map(len, proposals.values())), 1))
    kept = {name: proposals.get(name, np.empty((0, 2))) for name in truth}
    kept = {name: times[: math.floor(len(times) * allowed)] for name, times in kept.items()}
    scale = Fraction(budget * len(truth), max(sum(map(len, kept.values())), 1))
    curve = []
    for point in range(1, 101):
        found = []
        for name, times in kept.items():
            used = times[: math.floor(len(times) * Fraction(point, 100) * scale)]
            found += [iou(action, used).max(initial=0) >= thresholds for action in truth[name]]
        curve.append(100 * np.mean(found))
    return np.array(curve)
