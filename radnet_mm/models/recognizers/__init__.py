"""A second look at tubes, and at parts of a video, by pretrained networks."""

from radnet_mm.models.recognizers.box_refiner import BoxRefiner
from radnet_mm.models.recognizers.tube_recognizer import TubeRecognizer
from radnet_mm.models.recognizers.video_recognizer import VideoRecognizer
from radnet_mm.models.recognizers.vision_transformers import DINOv2Backbone, XCLIPBackbone

__all__ = ['BoxRefiner', 'DINOv2Backbone', 'TubeRecognizer', 'VideoRecognizer', 'XCLIPBackbone']
