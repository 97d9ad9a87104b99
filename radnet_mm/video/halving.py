"""Frames at a half, a quarter or less of their size, for networks that need no more."""

from collections.abc import Sequence

import cv2
import numpy as np

Size = tuple[int, int]

# The camera's path is measured on half as many pixels.
_MIN_PIXELS = 38_400


def smallest_half(size: Sequence[int], min_size: Sequence[int] | None) -> Size:
    """A width and a height, halved for as long as they cover `min_size`. None keeps them."""
    width, height = size
    while min_size:
        across, down = (width + 1) // 2, (height + 1) // 2
        if across < min_size[0] or down < min_size[1] or across * down < _MIN_PIXELS:
            break
        width, height = across, down
    return width, height


def halved(image: np.ndarray, min_size: Sequence[int] | None) -> np.ndarray:
    """A (H, W, C) image at `smallest_half`. Each pixel is the mean of those that it covers."""
    size = smallest_half(image.shape[1::-1], min_size)
    while image.shape[1::-1] != size:  # OpenCV averages far faster in halves than at once.
        image = cv2.resize(image, ((image.shape[1] + 1) // 2, (image.shape[0] + 1) // 2))
    return image
