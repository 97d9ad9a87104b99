"""Plain data types that every other part exchanges."""

from radnet_mm.structures.camera_path import CameraPath
from radnet_mm.structures.tubes import Tube, TubeSet, VideoTubes

__all__ = ['CameraPath', 'Tube', 'TubeSet', 'VideoTubes']
