"""A model that answers with a result file, to take published proposals through the test loop."""

import numpy as np
from mmengine.model import BaseModel

from radnet_mm.formats.activitynet import read_results
from radnet_mm.registry import MODELS
from radnet_mm.structures.segments import VideoSegments


@MODELS.register_module()
class Replay(BaseModel):
    def __init__(self, results, window):
        super().__init__()
        self.results = read_results(results).videos

    def forward(self, inputs, data_samples, mode):
        nothing = VideoSegments(np.empty((0, 2)), np.empty(0))
        for sample in data_samples:
            sample.pred_segments = self.results.get(sample.video_name, nothing)
        return data_samples
