"""The camera's path over some frames of a video, as training and fitting need it."""

import numpy as np

from radnet_mm.motion.estimator import EstimatorSettings
from radnet_mm.motion.registration import small_grey
from radnet_mm.motion.shake import ShakenVideo
from radnet_mm.structures import CameraPath
from radnet_mm.video import VideoSource


def path_over(video: VideoSource, numbers: np.ndarray, estimator: EstimatorSettings) -> CameraPath:
    """The path through (N,) rising frames: the video's own, or else what testing would measure."""
    if video.camera:
        return video.camera.on_frames(numbers)
    source = video.source if isinstance(video, ShakenVideo) else video
    greys = list(map(small_grey, source.frames_at(numbers)))
    if isinstance(video, ShakenVideo):  # Shaking is cheap at the size that the estimator sees.
        greys = list(map(video.shake.resized(*greys[0].shape[::-1]).frame, greys, numbers))
    return estimator.measure(greys).resized(video.width, video.height)
