"""Optimal matching inside a kernel, from which SciPy's cannot be called."""

import numpy as np

from radnet_mm.geometry.jit import kernel


@kernel
def best_matching(gains: np.ndarray) -> np.ndarray:
    """Pair the rows and columns of (N, M) gains for the largest sum, by shortest augmenting paths.

    Returns:
        (N,) each row's column, or -1. No pair with a gain of 0 or less is made.
    """
    num_rows, num_columns = gains.shape
    column_of, row_of = np.full(num_rows, -1), np.full(num_columns, -1)
    profits, prices = np.zeros(num_rows), np.zeros(num_columns)
    distances, came_from = np.zeros(num_columns), np.full(num_columns, -1)
    is_reached = np.full(num_columns, 0)
    for first in range(num_rows):
        for column in range(num_columns):
            distances[column], is_reached[column] = np.inf, 0
            profits[first] = max(profits[first], gains[first, column] - prices[column])
        # The path ends at a free column, or at a row that gives its column up.
        row, distance = first, 0.0
        loser, length, end = first, profits[first], -1
        while True:
            nearest = -1
            for column in range(num_columns):
                if is_reached[column]:
                    continue
                if gains[row, column] > 0:
                    through = distance + profits[row] + prices[column] - gains[row, column]
                    if through < distances[column]:
                        distances[column], came_from[column] = through, row
                if distances[column] < (length if nearest < 0 else distances[nearest]):
                    nearest = column
            if nearest < 0:
                break
            if row_of[nearest] < 0:
                end, length = nearest, distances[nearest]
                break
            row, distance, is_reached[nearest] = row_of[nearest], distances[nearest], 1
            if distance + profits[row] < length:
                loser, length = row, distance + profits[row]
        profits[first] -= length
        for column in range(num_columns):
            if is_reached[column]:
                prices[column] += length - distances[column]
                profits[row_of[column]] -= length - distances[column]
        if end < 0:
            end, column_of[loser] = column_of[loser], -1
        while end >= 0:
            row = row_of[end] = came_from[end]
            end, column_of[row] = column_of[row], end
    return column_of
