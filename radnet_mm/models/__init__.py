"""The registered networks and their parts."""

import radnet_mm.registry  # noqa: F401  The repairs must precede MMDetection's models.
from radnet_mm.models.backbones import DINOv2Backbone, XCLIPBackbone
from radnet_mm.models.data_preprocessor import ClipPreprocessor
from radnet_mm.models.detectors import RADNet, TubeDetector, TubeStream, TwoStreamRADNet
from radnet_mm.models.heads import TubeletSSDHead
from radnet_mm.models.inference_copy import inference_copy
from radnet_mm.models.layers import FastConv2d
from radnet_mm.models.necks import (
    GlobalFusionNeck,
    OffsetPyramidNeck,
    PerFrameNeck,
    RecognizerNeck,
    SSDExtrasNeck,
    TemporalMergeNeck,
)
from radnet_mm.models.stages import BoxRefiner, TubeRecognizer
from radnet_mm.models.task_modules import TubeletAssigner, TubeletCoder, TubeLinker

__all__ = [
    'BoxRefiner',
    'ClipPreprocessor',
    'DINOv2Backbone',
    'FastConv2d',
    'GlobalFusionNeck',
    'OffsetPyramidNeck',
    'PerFrameNeck',
    'RADNet',
    'RecognizerNeck',
    'SSDExtrasNeck',
    'TemporalMergeNeck',
    'TubeDetector',
    'TubeLinker',
    'TubeRecognizer',
    'TubeStream',
    'TubeletAssigner',
    'TubeletCoder',
    'TubeletSSDHead',
    'TwoStreamRADNet',
    'XCLIPBackbone',
    'inference_copy',
]
