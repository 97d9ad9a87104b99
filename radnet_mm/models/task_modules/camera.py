"""The camera estimator, as configs name it."""

from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.registry import TASK_UTILS


@TASK_UTILS.register_module()
class CameraEstimator(EstimatorSettings):
    """Measures the camera's path as frames arrive. `EstimatorSettings` lists the arguments.

    Example:
        >>> tracker = CameraEstimator().start(width=320, height=240)
        >>> tracker.push(frame)
        >>> tracker.path.between(0, len(tracker.path) - 1)
    """
