"""MMAction2's recognisers, applied to tubes and to parts of a video."""

from radnet_mm.models.recognizers.tube_recognizer import TubeRecognizer
from radnet_mm.models.recognizers.video_recognizer import VideoRecognizer
from radnet_mm.models.recognizers.xclip import XCLIPBackbone

__all__ = ['TubeRecognizer', 'VideoRecognizer', 'XCLIPBackbone']
