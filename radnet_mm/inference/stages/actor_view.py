"""An actor as a recogniser should see it: through a steady square, with its own motion."""

import numpy as np

from radnet_mm.geometry.camera_boxes import carry_boxes
from radnet_mm.structures import Tube
from radnet_mm.video import VideoSource
from radnet_mm.video.part import VideoPart
from radnet_mm.video.steady import SteadyPart, steady_poses

_MIN_CROP_SIDE = 16


def actor_view(video: VideoSource, tube: Tube, context: float) -> VideoPart:
    """A square, as far as the frame allows, in which the actor is seen to move.

    It stands still in the world, or pans with the camera if that keeps it smaller.

    Args:
        context: Its side, in longer sides of the area that the actor covers.
    """
    if not _camera_moves(video, tube):
        return VideoPart(video, tube.start, tube.end, _square(video, tube.boxes, context))
    assert video.camera
    choices = [steady_poses(video.camera, tube.start, tube.end, pans) for pans in (False, True)]
    views = [(poses, carry_boxes(tube.boxes, np.linalg.inv(poses))) for poses in choices]
    poses, boxes = min(views, key=lambda view: np.ptp(view[1].reshape(-1, 2), axis=0).prod())
    return SteadyPart(video, tube.start, poses, _square(video, boxes, context))


def boxes_in_world(video: VideoSource, tube: Tube) -> np.ndarray:
    """The tube's (T, 4) boxes as a still camera would have seen them."""
    if not _camera_moves(video, tube):
        return tube.boxes
    assert video.camera
    poses = steady_poses(video.camera, tube.start, tube.end, pans=False)
    return carry_boxes(tube.boxes, np.linalg.inv(poses))


def _camera_moves(video: VideoSource, tube: Tube) -> bool:
    steps = video.camera and video.camera.steps(tube.start + 1, tube.end)
    return bool(steps and (steps.matrices != np.eye(3)).any())


def _square(video: VideoSource, boxes: np.ndarray, context: float) -> tuple[int, ...]:
    frame = np.array([video.width, video.height])
    low, high = boxes[:, :2].min(0), boxes[:, 2:].max(0)
    sides = np.minimum(round(max(context * (high - low).max(), _MIN_CROP_SIDE)), frame)
    corner = ((low + high - sides) / 2).round().astype(int).clip(0, frame - sides)
    return (*corner.tolist(), *(corner + sides).tolist())
