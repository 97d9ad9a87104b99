"""Finds the shift, roll and zoom that the background's patches agree on.

Points are complex numbers, so that such a motion is `turn * point + shift`.
"""

import numpy as np

from radnet_mm.geometry.jit import kernel

# The same pairs for every frame, so that no result depends on a random state.
_PAIRS = np.random.RandomState(0).rand(64, 2)
_REFITS = 4
#: No camera rolls or zooms by more from one frame to the next, in radians or as a fraction.
MAX_TURN = 0.25


@kernel
def agreed_motion(
    points: np.ndarray, moved: np.ndarray, gradients: np.ndarray, tolerance: float
) -> tuple[complex, complex, np.ndarray]:
    """RANSAC that weighs a motion's supporters by the area they spread over, then least squares.

    An actor, a bonnet or a logo may have more patches than the background, but close together.

    Args:
        points, moved: (N,) complex pixels, before and after; two or more.
        gradients: (N, 3) xx, xy, yy. An error along an edge does not count.
        tolerance: The error in pixels from which a patch disagrees.

    Returns:
        The turn, the shift, and (N,) how well each patch agrees, from 0 to 1.
    """
    weights = np.empty(len(points))
    turn, shift = 1 + 0j, 0j
    best = _support(points, moved, gradients, tolerance, turn, shift, weights)
    for pair in range(len(_PAIRS)):
        a, b = int(_PAIRS[pair, 0] * len(points)), int(_PAIRS[pair, 1] * len(points))
        if points[a] == points[b]:
            continue
        new_turn = (moved[a] - moved[b]) / (points[a] - points[b])
        new_shift = moved[a] - new_turn * points[a]
        if abs(new_turn - 1) < MAX_TURN:
            support = _support(points, moved, gradients, tolerance, new_turn, new_shift, weights)
            if support > best:
                best, turn, shift = support, new_turn, new_shift
    for _ in range(_REFITS):
        _support(points, moved, gradients, tolerance, turn, shift, weights)
        turn, shift = _refit(points, moved, gradients, weights, turn, shift)
    return turn, shift, weights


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
    points: np.ndarray,
    moved: np.ndarray,
    gradients: np.ndarray,
    tolerance: float,
    turn: complex,
    shift: complex,
    weights: np.ndarray,
) -> float:
    """Fill in Tukey's `weights`, and return their sum times the area that they cover."""
    total, scale = 0.0, 1 / tolerance**2
    for n in range(len(points)):
        error = moved[n] - turn * points[n] - shift
        x, y = error.real, error.imag
        squared = gradients[n, 0] * x * x + 2 * gradients[n, 1] * x * y + gradients[n, 2] * y * y
        weights[n] = max(1 - squared * scale, 0.0) ** 2
        total += weights[n]
    return total * spread(points, weights)[2]


@kernel
def _refit(
    points: np.ndarray,
    moved: np.ndarray,
    gradients: np.ndarray,
    weights: np.ndarray,
    turn: complex,
    shift: complex,
) -> tuple[complex, complex]:
    """Weighted least squares in the four real numbers of the motion."""
    system = np.zeros((4, 5))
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
