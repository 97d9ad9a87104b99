"""Necks take and return a tuple of (B, C, T, H, W) maps, finest first."""

from radnet_mm.models.necks.adapters import PerFrameNeck, RecognizerNeck
from radnet_mm.models.necks.global_fusion import GlobalFusionNeck
from radnet_mm.models.necks.offset_pyramid import OffsetPyramidNeck
from radnet_mm.models.necks.ssd_extras import SSDExtrasNeck
from radnet_mm.models.necks.temporal_merge import TemporalMergeNeck

__all__ = [
    'GlobalFusionNeck',
    'OffsetPyramidNeck',
    'PerFrameNeck',
    'RecognizerNeck',
    'SSDExtrasNeck',
    'TemporalMergeNeck',
]
