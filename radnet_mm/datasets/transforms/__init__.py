"""Transforms of clips and of whole videos.

They use MMAction2's keys, so its own transforms can stand between them: `imgs` is a list of
(H, W, C) uint8 frames, `img_shape` their (height, width), and `gt_bboxes` is (N, K, 4).
"""

from radnet_mm.datasets.transforms.color import ColorJitterClip
from radnet_mm.datasets.transforms.decode import DecodeClip
from radnet_mm.datasets.transforms.pack import PackClip
from radnet_mm.datasets.transforms.person_boxes import LoadPersonBoxes
from radnet_mm.datasets.transforms.rows import PackRows, PackZoomedRows
from radnet_mm.datasets.transforms.shake import ShakeClip
from radnet_mm.datasets.transforms.stream import StreamVideo
from radnet_mm.datasets.transforms.warp import CropClip, WarpClip
from radnet_mm.inference.frame_stream import FrameStream

__all__ = [
    'ColorJitterClip',
    'CropClip',
    'DecodeClip',
    'FrameStream',
    'LoadPersonBoxes',
    'PackClip',
    'PackRows',
    'PackZoomedRows',
    'ShakeClip',
    'StreamVideo',
    'WarpClip',
]
