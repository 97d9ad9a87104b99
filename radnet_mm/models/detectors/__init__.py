"""Whole detectors: video in, tubes out."""

from radnet_mm.models.detectors.radnet import RADNet
from radnet_mm.models.detectors.tube_detector import TubeDetector
from radnet_mm.models.detectors.tube_stream import TubeStream

__all__ = ['RADNet', 'TubeDetector', 'TubeStream']
