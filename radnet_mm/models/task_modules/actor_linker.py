"""The linker that follows actors, as configs name it."""

from radnet_mm.geometry.linking import ActorLinkSettings
from radnet_mm.registry import TASK_UTILS


@TASK_UTILS.register_module()
class ActorLinker(ActorLinkSettings):
    """Follows each actor under a moving camera. `ActorLinkSettings` lists the arguments.

    Example:
        >>> linker = ActorLinker().start(num_classes=24, span=2, fps=25, camera=tracker.path)
        >>> tubes = linker.push(boxes, scores, counts) + linker.finish(num_frames)
    """
