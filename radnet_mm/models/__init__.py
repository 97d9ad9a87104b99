"""The registered networks and their parts."""

import radnet_mm.registry  # noqa: F401  The repairs must precede MMDetection's models.
from radnet_mm.inference.pipeline import TubePipeline
from radnet_mm.models.actor_motion import ActorMotion
from radnet_mm.models.backbones import XCLIP, ClipEncoder, DINOv2Backbone, XCLIPBackbone
from radnet_mm.models.data_preprocessor import ClipPreprocessor
from radnet_mm.models.detectors import LinkedFastRCNN, RADNet, TubeDetector, TwoStreamRADNet
from radnet_mm.models.finder import TubeFinder
from radnet_mm.models.heads import TubeletSSDHead
from radnet_mm.models.inference_copy import inference_copy
from radnet_mm.models.layers import FastConv2d
from radnet_mm.models.localizers import (
    BorderConvEncoder,
    BoundaryPairHead,
    DAPs,
    DAPsHead,
    DilatedConvEncoder,
    LSTMEncoder,
    SpanHead,
    SpanProposer,
)
from radnet_mm.models.necks import (
    GlobalFusionNeck,
    OffsetPyramidNeck,
    PerFrameNeck,
    RecognizerNeck,
    SSDExtrasNeck,
    TemporalMergeNeck,
)
from radnet_mm.models.people import MMDetDetector, PersonFinder, TransformersDetector
from radnet_mm.models.stages import (
    BoxRefiner,
    FittedClassifier,
    Stage,
    TextClassifier,
    TubeRecognizer,
)
from radnet_mm.models.task_modules import TubeletAssigner, TubeletCoder, TubeLinker

__all__ = [
    'XCLIP',
    'ActorMotion',
    'BorderConvEncoder',
    'BoundaryPairHead',
    'BoxRefiner',
    'ClipEncoder',
    'ClipPreprocessor',
    'DAPs',
    'DAPsHead',
    'DINOv2Backbone',
    'DilatedConvEncoder',
    'FastConv2d',
    'FittedClassifier',
    'GlobalFusionNeck',
    'LSTMEncoder',
    'LinkedFastRCNN',
    'MMDetDetector',
    'OffsetPyramidNeck',
    'PerFrameNeck',
    'PersonFinder',
    'RADNet',
    'RecognizerNeck',
    'SSDExtrasNeck',
    'SpanHead',
    'SpanProposer',
    'Stage',
    'TemporalMergeNeck',
    'TextClassifier',
    'TransformersDetector',
    'TubeDetector',
    'TubeFinder',
    'TubeLinker',
    'TubePipeline',
    'TubeRecognizer',
    'TubeletAssigner',
    'TubeletCoder',
    'TubeletSSDHead',
    'TwoStreamRADNet',
    'XCLIPBackbone',
    'inference_copy',
]
