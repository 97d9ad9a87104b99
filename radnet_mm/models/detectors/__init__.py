"""Whole detectors: video in, tubes out."""

from radnet_mm.models.detectors.radnet import RADNet
from radnet_mm.models.detectors.tube_detector import TubeDetector
from radnet_mm.models.detectors.tube_stream import TubeStream
from radnet_mm.models.detectors.two_stream import TwoStreamRADNet

__all__ = ['RADNet', 'TubeDetector', 'TubeStream', 'TwoStreamRADNet']
