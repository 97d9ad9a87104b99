"""A detector whose right answer is known: it reports the box around the bright pixels."""

import numpy as np
import torch

from radnet_mm.engine.checkpoint import Description
from radnet_mm.models import TubeDetector
from radnet_mm.registry import MODELS

SIZE = (64, 48)
CLASSES = ['shine', '=faint']
SCORES = [0.9, 0.2]


@MODELS.register_module()
class BrightBoxDetector(TubeDetector):
    num_classes = 2

    def __init__(self, linker=None, test_cfg=None):
        super().__init__(2, 1, SIZE, linker, test_cfg, None, None)
        self.register_buffer('scores', torch.tensor(SCORES))

    def loss(self, clips, truth):
        raise NotImplementedError

    def frame_features(self, frames):
        return (frames[:, :1] > 127,)

    def score_clips(self, features):
        bright = features[0][:, 0]
        low, high = [], []
        for hits in (bright.any(2), bright.any(3)):
            low.append(hits.byte().argmax(2))
            high.append(hits.shape[2] - hits.flip(2).byte().argmax(2))
        present = bright.flatten(2).any(2).all(1)
        # With nothing bright it goes on predicting, weakly, so that only trimming ends a tube.
        boxes = torch.stack(low + high, 2).float()
        boxes[~present] = torch.tensor([16.0, 12, 32, 36])
        return (present[:, None] * self.scores).clamp(min=0.02)[:, None], boxes[:, None]


def write_checkpoint(path, fps=25):
    resize = dict(type='mmaction.Resize', scale=SIZE, keep_ratio=False)
    pipeline = [dict(type='StreamVideo', shake='strong', transforms=[resize])]
    checkpoint = {'state_dict': BrightBoxDetector().state_dict()}
    metainfo = dict(classes=CLASSES, fps=fps)
    # Its scores have no dips to ignore, so even a few idle frames at a video's end may be cut.
    model = dict(type='BrightBoxDetector', linker=dict(trim_cost=0.5))
    Description(model, pipeline, metainfo).write_into(checkpoint)
    torch.save(checkpoint, path)
    return path


def scene(count, *spans, size=SIZE):
    """Black frames, with a white box from (1/4, 1/4) to (1/2, 3/4) on each span of frames."""
    width, height = size
    frames = np.zeros((count, height, width, 3), np.uint8)
    for start, end in spans:
        frames[start:end, height // 4 : height * 3 // 4, width // 4 : width // 2] = 255
    return frames
