"""What the runner needs beyond MMEngine: config preparation, checkpoints, loops and hooks."""

from radnet_mm.engine.hooks import DeferredInfoHook
from radnet_mm.engine.loops import ResumableTrainLoop
from radnet_mm.engine.optim_wrapper import AutocastOptimWrapper
from radnet_mm.engine.runner import VideoRunner
from radnet_mm.engine.timeline_hook import TimelineHook

__all__ = [
    'AutocastOptimWrapper',
    'DeferredInfoHook',
    'ResumableTrainLoop',
    'TimelineHook',
    'VideoRunner',
]
