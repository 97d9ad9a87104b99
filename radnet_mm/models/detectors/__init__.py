"""Finders that are trained here."""

from radnet_mm.models.detectors.linked_fast_rcnn import LinkedFastRCNN
from radnet_mm.models.detectors.radnet import RADNet
from radnet_mm.models.detectors.tube_detector import TubeDetector
from radnet_mm.models.detectors.two_stream import TwoStreamRADNet

__all__ = ['LinkedFastRCNN', 'RADNet', 'TubeDetector', 'TwoStreamRADNet']
