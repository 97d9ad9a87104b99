"""Finds the shift, roll and zoom that the background's patches agree on.

Points are complex numbers, so that such a motion is `turn * point + shift`.
"""

from typing import NamedTuple

import numpy as np

from radnet_mm.geometry.jit import kernel

# The same pairs for every frame, so that no result depends on a random state.
_PAIRS = np.random.RandomState(0).rand(32, 2)
_ROUNDS, _REFITS = 2, 3
#: No camera rolls or zooms by more from one frame to the next, in radians or as a fraction.
MAX_TURN = 0.25


class Matches(NamedTuple):
    """N patches, two or more."""

    points: np.ndarray  # (N,) complex pixels in the first frame
    moved: np.ndarray  # (N,) and in the second
    gradients: np.ndarray  # (N, 3) xx, xy, yy; an error along an edge does not count
    votes: np.ndarray  # (N,) how much each one counts, negative in the frame's left half


@kernel
def agreed_motion(matches: Matches, tolerance: float) -> tuple[complex, complex, np.ndarray]:
    """RANSAC by the patches' votes, then least squares.

    Args:
        tolerance: The error in pixels from which a patch disagrees.

    Returns:
        The turn, the shift, and (N,) how well each patch agrees, from 0 to 1.
    """
    points, moved, count = matches.points, matches.moved, len(matches.points)
    weights, best_weights, pool = np.zeros(count), np.zeros(count), np.arange(count)
    best, best_turn, best_shift = -1.0, 1 + 0j, 0j
    # A later round draws from the patches that are not yet explained, so that a minority is heard.
    for attempt in range(_ROUNDS):
        turn, shift = 1 + 0j, 0j
        most = 0.0 if attempt else _support(matches, tolerance, turn, shift, weights)
        for pair in range(len(_PAIRS)):
            a, b = pool[int(_PAIRS[pair, 0] * count)], pool[int(_PAIRS[pair, 1] * count)]
            if points[a] == points[b]:
                continue
            new_turn = (moved[a] - moved[b]) / (points[a] - points[b])
            new_shift = moved[a] - new_turn * points[a]
            if abs(new_turn - 1) < MAX_TURN:
                support = _support(matches, tolerance, new_turn, new_shift, weights)
                if support > most:
                    most, turn, shift = support, new_turn, new_shift
        for refit in range(_REFITS + 1):
            if refit:
                turn, shift = _refit(matches, weights, turn, shift)
            most = _support(matches, tolerance, turn, shift, weights)
        pooled, count = count, 0
        for index in range(pooled):
            pool[count] = pool[index]
            count += weights[pool[index]] < 0.25
        if most > best:
            best, best_turn, best_shift = most, turn, shift
            weights, best_weights = best_weights, weights
        if count < 4:
            break
    return best_turn, best_shift, best_weights


@kernel
def spread(points: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    """The width, height and area of an evenly filled rectangle that varies as the points do."""
    total, x, y, xx, xy, yy = 1e-9, 0.0, 0.0, 0.0, 0.0, 0.0
    for n in range(len(points)):
        weight, u, v = weights[n], points[n].real, points[n].imag
        total, x, y = total + weight, x + weight * u, y + weight * v
        xx, xy, yy = xx + weight * u * u, xy + weight * u * v, yy + weight * v * v
    xx, xy, yy = xx - x * x / total, xy - x * y / total, yy - y * y / total
    scale = 12 / total
    area = scale * np.sqrt(abs(xx * yy - xy * xy))
    return np.sqrt(scale * abs(xx)), np.sqrt(scale * abs(yy)), area


@kernel
def _support(
    matches: Matches, tolerance: float, turn: complex, shift: complex, weights: np.ndarray
) -> float:
    """Fill in Tukey's `weights`, and count the votes. Those from both halves count for most."""
    points, moved, gradients, votes = matches
    left, right, scale = 0.0, 0.0, 1 / tolerance**2
    for n in range(len(points)):
        error = moved[n] - turn * points[n] - shift
        x, y = error.real, error.imag
        squared = gradients[n, 0] * x * x + 2 * gradients[n, 1] * x * y + gradients[n, 2] * y * y
        weights[n] = max(1 - squared * scale, 0.0) ** 2
        left += weights[n] * max(-votes[n], 0.0)
        right += weights[n] * max(votes[n], 0.0)
    return np.sqrt(left) + np.sqrt(right)


@kernel
def _refit(
    matches: Matches, weights: np.ndarray, turn: complex, shift: complex
) -> tuple[complex, complex]:
    """Weighted least squares in the four real numbers of the motion."""
    (points, moved, gradients, _), system = matches, np.zeros((4, 5))
    for n in range(len(points)):
        x, y, error = points[n].real, points[n].imag, moved[n] - turn * points[n] - shift
        across, down = (x, -y, 1.0, 0.0, error.real), (y, x, 0.0, 1.0, error.imag)
        for i in range(4):
            a = weights[n] * (gradients[n, 0] * across[i] + gradients[n, 1] * down[i])
            b = weights[n] * (gradients[n, 1] * across[i] + gradients[n, 2] * down[i])
            for j in range(5):
                system[i, j] += a * across[j] + b * down[j]
    # Gauss-Jordan, since Numba takes seconds to compile a call to LAPACK.
    for i in range(4):
        system[i, i] += 1e-3
        for other in range(4):
            factor = system[other, i] / system[i, i] if other != i else 0.0
            for j in range(5):
                system[other, j] -= factor * system[i, j]
    turn += complex(system[0, 4] / system[0, 0], system[1, 4] / system[1, 1])
    return turn, shift + complex(system[2, 4] / system[2, 2], system[3, 4] / system[3, 3])
