"""Colour jitter as one matrix."""

import cv2
import numpy as np
from mmcv.transforms import BaseTransform

from radnet_mm.registry import TRANSFORMS

# Rows: luma, then the two chroma axes, in whose plane saturation is a length and hue an angle.
_RGB_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
_YIQ_TO_RGB = np.linalg.inv(_RGB_TO_YIQ)


def color_matrix(brightness: float, contrast: float, saturation: float, hue: float) -> np.ndarray:
    """The (3, 4) affine map of RGB that adds `brightness` levels, scales all by `contrast`, scales
    chroma by `saturation`, and turns it by `hue` degrees."""
    cos, sin = saturation * np.cos(np.radians(hue)), saturation * np.sin(np.radians(hue))
    in_yiq = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    mixing = _YIQ_TO_RGB @ in_yiq @ _RGB_TO_YIQ
    return contrast * np.column_stack([mixing, np.full(3, brightness)])


@TRANSFORMS.register_module()
class ColorJitterClip(BaseTransform):
    """SSD's photometric distortion, drawn once for a clip and applied in one pass.

    It may stand on either side of `WarpClip`, and is cheaper where the frames are smaller.
    Changes `imgs`, if there are any.

    Args:
        brightness: Largest shift, in levels of 255.
        contrast, saturation: Largest change of the factor from 1.
        hue: Largest turn, in degrees.
        prob: Chance of each of the four changes.
    """

    def __init__(
        self,
        brightness: float = 32,
        contrast: float = 0.5,
        saturation: float = 0.5,
        hue: float = 18,
        prob: float = 0.5,
    ) -> None:
        self.limits = np.array([brightness, contrast, saturation, hue], float)
        self.prob = prob

    def transform(self, results: dict) -> dict:
        change = np.random.uniform(-self.limits, self.limits) * (np.random.rand(4) < self.prob)
        if change.any() and 'imgs' in results:
            matrix = color_matrix(change[0], 1 + change[1], 1 + change[2], change[3])
            results['imgs'] = [cv2.transform(image, matrix) for image in results['imgs']]
        return results
