"""Pretrained networks from other libraries, wrapped for use here."""

from radnet_mm.models.backbones.video_recognizer import VideoRecognizer
from radnet_mm.models.backbones.vision_transformers import DINOv2Backbone, XCLIPBackbone

__all__ = ['DINOv2Backbone', 'VideoRecognizer', 'XCLIPBackbone']
