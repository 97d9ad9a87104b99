"""Mirror, zoom out, crop and resize, as one resampling of each frame."""

from collections.abc import Sequence

import cv2
import numpy as np
from mmcv.transforms import BaseTransform

from radnet_mm.errors import InputError
from radnet_mm.geometry.clip_cameras import after_moving
from radnet_mm.registry import TRANSFORMS
from radnet_mm.video.flow import ZERO_LEVEL, negate_horizontal

# SSD's crop: the tries for each least overlap, each side's least share, and the widest shape.
_CROP_TRIES = 50
_MIN_CROP_SIDE = 0.3
_MAX_CROP_ASPECT = 2.0


def _overlaps(windows: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The (M, N) mean IoU over K frames of (M, 4) windows with (N, K, 4) tubelets."""
    windows = windows[:, None, None]
    sides = np.minimum(windows[..., 2:], boxes[..., 2:]) - np.maximum(
        windows[..., :2], boxes[..., :2]
    )
    shared = sides.clip(min=0).prod(-1)
    areas = [(b[..., 2:] - b[..., :2]).prod(-1) for b in (windows, boxes)]
    return (shared / (areas[0] + areas[1] - shared)).mean(-1)


def _centred_inside(windows: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(M, N): whether a tubelet's centre lies in a window on every frame."""
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    windows = windows[:, None, None]
    return ((centres >= windows[..., :2]) & (centres <= windows[..., 2:])).all(axis=(2, 3))


@TRANSFORMS.register_module()
class WarpClip(BaseTransform):
    """SSD's geometric augmentation, drawn once for a clip.

    The zoomed-out canvas is never made: the steps choose a window, which may reach beyond the
    frame, and only its visible part is resized. With `flip_ratio=0, max_zoom_out=1, min_ious=()`
    this is a plain resize.

    Changes `img_shape`, `gt_bboxes` and `gt_labels`, and any `imgs`, `flows` and `camera`.
    Writes `flip`, and `warp_matrix`, the (3, 3) map from the old pixel coordinates to the new.
    Mirroring negates horizontal flow; as in ACT, zooming leaves its values alone.

    Args:
        size: The output's (width, height), or one number for both.
        flip_ratio: Chance of mirroring.
        max_zoom_out: Largest side of the canvas, in frames.
        zoom_out_ratio: Chance of zooming out.
        min_ious: One of these, or no crop, is drawn. The crop then overlaps some tubelet by at
            least that much. Tubelets stay if their centres are inside it on every frame.
        fill: RGB colour of the canvas.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        flip_ratio: float = 0.5,
        max_zoom_out: float = 4.0,
        min_ious: Sequence[float] = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9),
        fill: Sequence[float] = (124, 116, 104),
        zoom_out_ratio: float = 0.5,
    ) -> None:
        self.size = np.broadcast_to(size, 2).astype(int)
        if self.size.min() < 1 or max_zoom_out < 1:
            raise InputError(
                f'WarpClip: size and max_zoom_out are 1 or more, not {size} and {max_zoom_out}'
            )
        self.flip_ratio, self.min_ious = flip_ratio, tuple(min_ious)
        self.max_zoom_out, self.zoom_out_ratio = max_zoom_out, zoom_out_ratio
        self._canvas = np.full((self.size[1], self.size[0], 3), np.round(fill), np.uint8)
        self._still_flow = np.full_like(self._canvas, ZERO_LEVEL)

    def transform(self, results: dict) -> dict:
        frame_size = np.array(results['img_shape'][::-1])
        boxes = results['gt_bboxes']
        window = self._window(boxes[results['gt_labels'] >= 0], frame_size)
        source, target = self._visible_part(window, frame_size)
        flip = bool(np.random.rand() < self.flip_ratio)

        # From the two rectangles as rounded, so that the boxes follow the pixels exactly.
        scale = (target[1] - target[0]) / (source[1] - source[0])
        shift = target[0] - scale * source[0]
        if flip:
            scale[0], shift[0] = -scale[0], self.size[0] - shift[0]
        corners = np.sort(boxes.reshape(*boxes.shape[:2], 2, 2) * scale + shift, axis=2)
        corners = corners.clip(0, self.size)
        keep = _centred_inside(window[None], boxes)[0]
        keep &= (corners[:, :, 1] > corners[:, :, 0]).all(axis=(1, 2))

        for key, canvas in (('imgs', self._canvas), ('flows', self._still_flow)):
            if key in results:
                results[key] = [_resample(i, source, target, canvas, flip) for i in results[key]]
        if flip and 'flows' in results:
            results['flows'] = [negate_horizontal(flow) for flow in results['flows']]
        if 'camera' in results:
            in_fractions = scale * frame_size / self.size, shift / self.size
            results['camera'] = after_moving(results['camera'], *in_fractions)
        results['gt_bboxes'] = corners.reshape(boxes.shape)[keep].astype(np.float32)
        results['gt_labels'] = results['gt_labels'][keep]
        results['img_shape'] = self._canvas.shape[:2]
        results['flip'] = flip
        results['warp_matrix'] = np.vstack([np.column_stack([np.diag(scale), shift]), [0, 0, 1]])
        return results

    def _window(self, boxes: np.ndarray, frame_size: np.ndarray) -> np.ndarray:
        """The part to show, as x1, y1, x2, y2 in the frame's pixels, given (N, K, 4) actors."""
        return self._crop(self._zoom_out(frame_size), boxes, frame_size)

    def _zoom_out(self, frame_size: np.ndarray) -> np.ndarray:
        """The canvas, as x1, y1, x2, y2 in the frame's pixels."""
        zooms = np.random.rand() < self.zoom_out_ratio
        size = frame_size * (np.random.uniform(1, self.max_zoom_out) if zooms else 1.0)
        corner = np.random.rand(2) * (frame_size - size)
        return np.concatenate([corner, corner + size])

    def _crop(self, canvas: np.ndarray, boxes: np.ndarray, frame_size: np.ndarray) -> np.ndarray:
        """A window of the canvas. An overlap that no try reaches gives way to another draw."""
        canvas_size = canvas[2:] - canvas[:2]
        for mode in np.random.permutation(len(self.min_ious) + 1):
            if mode == len(self.min_ious):
                break
            shares = np.random.uniform(_MIN_CROP_SIDE, 1, (_CROP_TRIES, 2))
            corners = canvas[:2] + np.random.rand(_CROP_TRIES, 2) * (1 - shares) * canvas_size
            windows = np.hstack([corners, corners + shares * canvas_size])
            fits = shares.max(1) <= _MAX_CROP_ASPECT * shares.min(1)
            # A clip with no action must still show some of its frame.
            subjects = boxes if len(boxes) else np.array([[[0, 0, *frame_size]]])
            suitable = _centred_inside(windows, subjects)
            if len(boxes):
                suitable &= _overlaps(windows, boxes) >= self.min_ious[mode]
            fits &= suitable.any(1)
            if fits.any():
                return windows[fits.argmax()]
        return canvas

    def _visible_part(
        self, window: np.ndarray, frame_size: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The window's part of the frame, and its place in the output: (2, 2) whole corners."""
        corners = window.reshape(2, 2)
        visible = corners.clip(0, frame_size)
        placed = (visible - corners[0]) * self.size / (corners[1] - corners[0])
        return _whole_pixels(visible, frame_size), _whole_pixels(placed, self.size)


@TRANSFORMS.register_module()
class CropClip(WarpClip):
    """A small part of the clip, at about the scale at which the model is tested.

    Where actors are small, most of a frame teaches nothing. See `WarpClip` for the keys.

    Args:
        size: The crop's (width, height), or one number for both.
        input_size: The (width, height) that whole frames have in testing.
        zoom: The least and the most that the picture is enlarged, against that.
        actor_ratio: Chance that the crop holds an actor, if there is one. Others lie anywhere.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        input_size: Sequence[int],
        zoom: Sequence[float] = (0.7, 2.0),
        actor_ratio: float = 0.7,
        flip_ratio: float = 0.5,
    ) -> None:
        super().__init__(np.minimum(size, input_size).tolist(), flip_ratio)
        self.input_size, self.zoom, self.actor_ratio = input_size, zoom, actor_ratio

    def _window(self, boxes: np.ndarray, frame_size: np.ndarray) -> np.ndarray:
        zoom = np.exp(np.random.uniform(*np.log(self.zoom)))
        sides = self.size * frame_size / self.input_size / zoom
        # Beyond the edges a little, or they would seldom be seen.
        corner = np.random.uniform(-sides / 4, frame_size - 3 * sides / 4)
        if len(boxes) and np.random.rand() < self.actor_ratio:
            actor = boxes[np.random.randint(len(boxes))]
            low, high = actor[:, :2].min(0), actor[:, 2:].max(0)
            corner = low + np.random.rand(2) * (high - low - sides)
        spare = frame_size - sides
        corner = corner.clip(np.minimum(spare, 0), np.maximum(spare, 0))
        return np.concatenate([corner, corner + sides])


def _whole_pixels(corners: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Round a (2, 2) rectangle to at least one pixel inside `size`."""
    low, high = corners.round().astype(int)
    low = np.minimum(low, size - 1)
    return np.array([low, np.maximum(high, low + 1)])


def _resample(
    image: np.ndarray, source: np.ndarray, target: np.ndarray, canvas: np.ndarray, flip: bool
) -> np.ndarray:
    """Resize the `source` rectangle of `image` onto the `target` one of a copy of `canvas`."""
    (x1, y1), (x2, y2) = source
    (left, top), (right, bottom) = target
    output = canvas.copy()
    output[top:bottom, left:right] = cv2.resize(image[y1:y2, x1:x2], (right - left, bottom - top))
    return cv2.flip(output, 1) if flip else output
