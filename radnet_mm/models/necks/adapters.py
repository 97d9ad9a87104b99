"""Adapters between our necks and those of MMAction2 and MMDetection."""

from collections.abc import Sequence
from typing import Any

from mmengine.model import BaseModule, Sequential
from torch import Tensor

from radnet_mm.models.layout import Maps, fold_time, unfold_time
from radnet_mm.models.task_modules.building import build_with_known
from radnet_mm.registry import MODELS


@MODELS.register_module()
class PerFrameNeck(BaseModule):
    """Run an MMDetection neck, such as `mmdet.FPN`, on every frame alone.

    Args:
        in_channels: Of each level, for a `neck` that does not state its own.
    """

    def __init__(self, neck: dict, in_channels: Sequence[int] | None = None) -> None:
        super().__init__()
        self.neck = build_with_known(neck, dict(in_channels=in_channels) if in_channels else {})

    def forward(self, maps: Maps) -> Maps:
        levels = self.neck(tuple(fold_time(level) for level in maps))
        return tuple(unfold_time(level, maps[0].shape[2]) for level in levels)


@MODELS.register_module()
class RecognizerNeck(BaseModule):
    """Run our necks inside a stock MMAction2 recogniser, whose head gets their last level.

    Args:
        necks: Their configs, in order.
    """

    def __init__(self, necks: Sequence[dict]) -> None:
        super().__init__()
        self.necks = Sequential(*(MODELS.build(neck) for neck in necks))

    def forward(self, x: Tensor | Maps, data_samples: Any = None) -> tuple[Tensor, dict]:
        """Take a 3D backbone's (B, C, T, H, W) maps; return one map and no auxiliary loss."""
        return self.necks((x,) if isinstance(x, Tensor) else tuple(x))[-1], {}
