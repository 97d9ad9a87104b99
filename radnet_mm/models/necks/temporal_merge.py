"""A clip's frames as one map."""

from mmengine.model import BaseModule

from radnet_mm.errors import one_of
from radnet_mm.models.layout import Maps, stack_time
from radnet_mm.registry import MODELS


@MODELS.register_module()
class TemporalMergeNeck(BaseModule):
    """Make T = 1.

    Args:
        mode: 'mean' keeps the channels and hides the frames' order; 'concat' stacks the frames
            on the channels.
    """

    def __init__(self, mode: str = 'mean') -> None:
        super().__init__()
        self.mode = one_of(('mean', 'concat'), mode, 'TemporalMergeNeck.mode')

    def forward(self, maps: Maps) -> Maps:
        if maps[0].shape[2] == 1:
            return maps
        if self.mode == 'concat':
            return tuple(stack_time(level).unsqueeze(2) for level in maps)
        # Reducing in memory order keeps the result channels-last.
        means = (level.permute(0, 2, 3, 4, 1).mean(1, keepdim=True) for level in maps)
        return tuple(mean.permute(0, 4, 1, 2, 3) for mean in means)
