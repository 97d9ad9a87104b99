"""Plain data types that every other part exchanges."""

from radnet_mm.structures.camera_path import CameraPath
from radnet_mm.structures.tubes import IGNORED, Tube, TubeSet, VideoTubes

__all__ = ['IGNORED', 'CameraPath', 'Tube', 'TubeSet', 'VideoTubes']
