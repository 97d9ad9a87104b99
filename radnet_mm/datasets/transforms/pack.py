"""From a transformed clip to a training sample."""

import numpy as np
import torch
from mmaction.structures import ActionDataSample
from mmcv.transforms import BaseTransform
from mmengine.structures import InstanceData

from radnet_mm.geometry.clip_cameras import after_moving
from radnet_mm.inference.modality import stack_channels
from radnet_mm.registry import TRANSFORMS

_META_KEYS = ('video_name', 'frame_inds', 'ori_shape', 'img_shape', 'flip', 'warp_matrix')


@TRANSFORMS.register_module()
class PackClip(BaseTransform):
    """Pack `imgs` or `flows` or both, `gt_bboxes` and `gt_labels`.

    `inputs` is (C, K, H, W), a view of channels-last memory. Its channels are R, G and B, then
    x and y of each flow image. `data_samples.gt_instances` holds `tubelets` (N, K, 4) in input
    pixels and `labels` (N,), and `data_samples.camera` any (K, 2, 3) `camera`.
    """

    def transform(self, results: dict) -> dict:
        sample = ActionDataSample(metainfo={k: results[k] for k in _META_KEYS if k in results})
        sample.gt_instances = InstanceData(
            tubelets=torch.tensor(results['gt_bboxes'], dtype=torch.float32),
            labels=torch.tensor(results['gt_labels']),
        )
        if (camera := results.get('camera')) is not None:
            if results.get('flip') and 'flip_direction' in results:  # By MMAction2's Flip.
                mirrored = np.array(['horizontal', 'vertical']) == results['flip_direction']
                camera = after_moving(camera, 1 - 2.0 * mirrored, 1.0 * mirrored)
            sample.camera = torch.from_numpy(camera)
        images = results.get('imgs', [])
        if 'flows' in results:
            images = [
                stack_channels(images[k : k + 1], [results['flows'][n] for n in numbers])
                for k, numbers in enumerate(results['flow_inds'])
            ]
        inputs = torch.from_numpy(np.stack(images)).permute(3, 0, 1, 2)
        return {'inputs': inputs, 'data_samples': sample}
