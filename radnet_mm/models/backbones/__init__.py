"""Pretrained networks from other libraries, wrapped for use here."""

from radnet_mm.models.backbones.clip_encoder import ClipEncoder
from radnet_mm.models.backbones.vision_transformers import DINOv2Backbone, XCLIPBackbone
from radnet_mm.models.backbones.xclip import XCLIP

__all__ = ['XCLIP', 'ClipEncoder', 'DINOv2Backbone', 'XCLIPBackbone']
