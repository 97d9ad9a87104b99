"""Which channels a model gets for a frame: its colours, the flow from there on, or both."""

from collections.abc import Sequence

import cv2
import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.video.flow import DEFAULT_METHOD, checked_method
from radnet_mm.video.stored_flow import FlowFolder

_MODALITIES = {'rgb': (True, False), 'flow': (False, True), 'rgb+flow': (True, True)}


class Modality:
    """The settings that `DecodeClip` and `StreamVideo` share."""

    def __init__(
        self, name: str = 'rgb', flow_method: str = DEFAULT_METHOD, flow_len: int = 5
    ) -> None:
        if name not in _MODALITIES:
            raise InputError(f'modality is one of {", ".join(_MODALITIES)}, not {name!r}')
        if flow_len < 1:
            raise InputError(f'flow_len is 1 or more, not {flow_len}')
        self.has_rgb, self.has_flow = _MODALITIES[name]
        self.flow_method, self.flow_len = checked_method(flow_method), flow_len

    def stored_flow(self, results: dict) -> FlowFolder | None:
        """The sample's stored flow, if it has any and flow is wanted."""
        folder = results.get('flow') if self.has_flow else None
        if folder and folder.method not in (None, self.flow_method):
            raise InputError(
                f'{folder.path}: holds {folder.method} flow, but the pipeline says '
                f'{self.flow_method}. Set flow_method={folder.method!r}, or extract it again.'
            )
        return folder


def resized_flow(flow: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A flow image at the (height, width) of its video. Its values stay as they are."""
    return flow if flow.shape[:2] == shape else cv2.resize(flow, shape[::-1])


def stack_channels(rgb: Sequence[np.ndarray], flows: Sequence[np.ndarray]) -> np.ndarray:
    """One (H, W, C) image: the colours of `rgb` (one frame or none), then x and y of each flow."""
    images = [*rgb, *flows]
    if len({image.shape for image in images}) > 1:
        raise InputError('Frames and flow differ in size: move a clip with flow by WarpClip only')
    kept = [3 * n + c for n in range(len(images)) for c in range(3 if n < len(rgb) else 2)]
    stacked = np.empty((*images[0].shape[:2], len(kept)), np.uint8)
    cv2.mixChannels(images, [stacked], [end for to, at in enumerate(kept) for end in (at, to)])
    return stacked
