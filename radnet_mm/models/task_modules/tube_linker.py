"""The linker, as configs name it."""

from radnet_mm.geometry.linking import LinkSettings
from radnet_mm.registry import TASK_UTILS


@TASK_UTILS.register_module()
class TubeLinker(LinkSettings):
    """Links tubelets or frame detections into tubes. `LinkSettings` lists the arguments.

    Example:
        >>> linker = TubeLinker(trim=True).start(num_classes=24, span=2)
        >>> tubes = linker.push(boxes, scores, counts) + linker.finish(num_frames)
    """
