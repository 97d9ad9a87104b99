"""What the runner needs beyond MMEngine: config preparation, checkpoints, loops and hooks."""

from radnet_mm.engine.hooks import DeferredInfoHook, TimelineHook
from radnet_mm.engine.loops import ResumableTrainLoop
from radnet_mm.engine.optim_wrapper import AutocastOptimWrapper
from radnet_mm.engine.runner import VideoRunner

__all__ = [
    'AutocastOptimWrapper',
    'DeferredInfoHook',
    'ResumableTrainLoop',
    'TimelineHook',
    'VideoRunner',
]
