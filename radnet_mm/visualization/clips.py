"""Pictures of training clips."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.files import write_whole
from radnet_mm.structures import Tube
from radnet_mm.visualization.tubes import draw_frame


def draw_clip(sample: dict, classes: Sequence[str]) -> np.ndarray:
    """The frames of a sample from `PackClip` side by side, with their boxes, as RGB.

    A clip of flow alone shows x in red and y in green.
    """
    truth = sample['data_samples'].gt_instances
    pairs = zip(truth.labels.tolist(), truth.tubelets.numpy(), strict=True)
    tubes = [Tube(label, 0, boxes) for label, boxes in pairs]
    frames = np.ascontiguousarray(sample['inputs'][:3].permute(1, 2, 3, 0).byte().numpy())
    return np.hstack([draw_frame(frame, k, tubes, classes) for k, frame in enumerate(frames)])


def check_image_name(path: str | Path) -> None:
    """Refuse, before any work, a name that `write_image` has no format for."""
    if Path(path).suffix.lower() not in ('.jpg', '.jpeg', '.png'):
        raise InputError(f'{path}: the name of an image must end in .jpg or .png')


def write_image(path: str | Path, image: np.ndarray) -> None:
    """Write (H, W, 3) RGB in the format that the extension names."""
    write_whole(path, cv2.imencode(Path(path).suffix, image[..., ::-1])[1].tobytes())
