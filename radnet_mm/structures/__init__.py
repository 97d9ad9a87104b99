"""Plain data types that every other part exchanges."""

from radnet_mm.structures.tubes import Tube, TubeSet, VideoTubes

__all__ = ['Tube', 'TubeSet', 'VideoTubes']
