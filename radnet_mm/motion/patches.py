"""Follows small patches from one grey frame to another. Positions count from a pixel's centre."""

from functools import partial

import numpy as np

from radnet_mm.geometry.jit import kernel

SIDE = 8
#: How far a patch is sought on the coarsest level, in its pixels.
REACH = 6
_ITERATIONS = 5
_SETTLED = 0.03**2
_MIN_CONTRAST = 0.5  # Grey levels, as the root mean square within a patch.
# Against a patch's whole gradient. It keeps a straight edge from sliding along itself.
_DAMPING = 0.01

_vectorised = partial(kernel, reorder=True)


@_vectorised
def search_patches(first: np.ndarray, second: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The (N, 2) whole shifts that best match the patches around (N, 2) centres.

    Both (H, W) float32 frames have a margin of `REACH + SIDE` that the centres do not count.
    """
    shifts = np.zeros((len(centres), 2))
    across, lanes = 2 * REACH + 1, 16
    costs = np.empty(lanes, np.float32)
    for n in range(len(centres)):
        left, top = int(centres[n, 0]) + SIDE // 2 + 1, int(centres[n, 1]) + SIDE // 2 + 1
        best = np.float32(1e30)
        for down in range(across):
            for right in range(lanes):
                costs[right] = 0
            for y in range(SIDE):
                wanted, seen = first[top + REACH + y, left + REACH :], second[top + down + y, left:]
                for right in range(lanes):
                    cost = np.float32(0)
                    for x in range(SIDE):
                        cost += abs(seen[right + x] - wanted[x])
                    costs[right] += cost
            for right in range(across):
                # Of equal matches, as along an edge, the nearest wins.
                cost = costs[right] + np.float32(0.1 * (abs(right - REACH) + abs(down - REACH)))
                if cost < best:
                    best, shifts[n, 0], shifts[n, 1] = cost, right - REACH, down - REACH
    return shifts


@_vectorised
def align_patches(
    first: np.ndarray, second: np.ndarray, centres: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """Refine (N, 2) shifts in place by Lucas-Kanade, whatever the brightness and contrast.

    Returns:
        (N, 4) each patch's correlation with its match, and the xx, xy and yy of its gradients as
        fractions of their sum. The correlation is 0 if the patch is flat or leaves the frame.
    """
    quality = np.zeros((len(centres), 4))
    area = SIDE * SIDE
    patch, seen = np.empty(area, np.float32), np.empty(area, np.float32)
    slope_x, slope_y = np.empty(area, np.float32), np.empty(area, np.float32)
    height, width = first.shape
    for n in range(len(centres)):
        left = min(max(int(centres[n, 0]) - SIDE // 2 + 1, 1), width - SIDE - 1)
        top = min(max(int(centres[n, 1]) - SIDE // 2 + 1, 1), height - SIDE - 1)
        for y in range(SIDE):
            above, row = first[top + y - 1, left:], first[top + y, left - 1 :]
            below = first[top + y + 1, left:]
            for x in range(SIDE):
                patch[y * SIDE + x] = row[x + 1]
                slope_x[y * SIDE + x] = np.float32(0.5) * (row[x + 2] - row[x])
                slope_y[y * SIDE + x] = np.float32(0.5) * (below[x] - above[x])
        energy, xx, yy = _centre(patch), _centre(slope_x), _centre(slope_y)
        if energy < area * _MIN_CONTRAST**2 or xx + yy < 1e-3:
            continue
        xy, damping = _dot(slope_x, slope_y), _DAMPING * (xx + yy)
        determinant = (xx + damping) * (yy + damping) - xy * xy
        own_x, own_y = _dot(slope_x, patch), _dot(slope_y, patch)
        for _ in range(_ITERATIONS):
            at_x, at_y = left + shifts[n, 0], top + shifts[n, 1]
            if not (0 <= at_x < width - SIDE and 0 <= at_y < height - SIDE):
                quality[n, 0] = 0
                break
            _sample(second, at_x, at_y, seen)
            gain = np.sqrt(energy / (_centre(seen) + 1e-6))
            quality[n, 0] = gain * _dot(seen, patch) / energy
            error_x, error_y = (
                own_x - gain * _dot(slope_x, seen),
                own_y - gain * _dot(slope_y, seen),
            )
            step_x = ((yy + damping) * error_x - xy * error_y) / determinant
            step_y = ((xx + damping) * error_y - xy * error_x) / determinant
            shifts[n, 0] += step_x
            shifts[n, 1] += step_y
            if step_x * step_x + step_y * step_y < _SETTLED:
                break
        quality[n, 1], quality[n, 2], quality[n, 3] = xx / (xx + yy), xy / (xx + yy), yy / (xx + yy)
    return quality


@_vectorised
def _sample(image: np.ndarray, left: float, top: float, out: np.ndarray) -> None:
    """The patch at a position between pixels, bilinearly."""
    column, row = int(left), int(top)
    right, down = np.float32(left - column), np.float32(top - row)
    for y in range(SIDE):
        upper, lower = image[row + y, column:], image[row + y + 1, column:]
        for x in range(SIDE):
            high = upper[x] + right * (upper[x + 1] - upper[x])
            low = lower[x] + right * (lower[x + 1] - lower[x])
            out[y * SIDE + x] = high + down * (low - high)


@_vectorised
def _dot(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(SIDE * SIDE):
        total += first[i] * second[i]
    return total


@_vectorised
def _centre(values: np.ndarray) -> np.float32:
    """Take the mean off a patch, and return its sum of squares."""
    total = np.float32(0)
    for i in range(SIDE * SIDE):
        total += values[i]
    mean = total / np.float32(SIDE * SIDE)
    for i in range(SIDE * SIDE):
        values[i] -= mean
    return _dot(values, values)
