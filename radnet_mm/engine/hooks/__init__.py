"""What runs beside the training and test loops."""

from radnet_mm.engine.hooks.checkpoints import CheckpointHook, DescribeCheckpointHook
from radnet_mm.engine.hooks.deferred_info import DeferredInfoHook
from radnet_mm.engine.hooks.preparing import FrozenBackboneHook, PrepareModelHook
from radnet_mm.engine.hooks.threshold import ThresholdHook
from radnet_mm.engine.hooks.timeline import TimelineHook
from radnet_mm.engine.hooks.visualization import TubeVisualizationHook

__all__ = [
    'CheckpointHook',
    'DeferredInfoHook',
    'DescribeCheckpointHook',
    'FrozenBackboneHook',
    'PrepareModelHook',
    'ThresholdHook',
    'TimelineHook',
    'TubeVisualizationHook',
]
