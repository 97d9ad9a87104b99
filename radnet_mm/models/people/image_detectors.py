"""Object detectors of other libraries, as functions from an image to its people."""

import copy
import re
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from mmengine.config import ConfigDict
from mmengine.registry import DefaultScope
from torch import nn

from radnet_mm.errors import InputError, some_names
from radnet_mm.models.backbones.frozen_network import FrozenNetwork, compute_in, detach_from_file
from radnet_mm.models.inference_copy import fuse_timm_resnet
from radnet_mm.registry import MODELS
from radnet_mm.weights import load_exactly, read_checkpoint

_LEAST_SCORE = 0.02
# bfloat16 has 8 bits, so a box's edges would move in steps of a 256th of the picture.
_NEEDS_ALL_DIGITS = re.compile('bbox|class|score|reference|pos')


@MODELS.register_module()
class TransformersDetector(FrozenNetwork):
    """Any object detector of `transformers`, such as DETR, RT-DETR, D-FINE or YOLOS.

    Args:
        address, precision: As for `FrozenNetwork`.
        label: The class to find, as the detector names it.
    """

    def __init__(self, address: str, label: str = 'person', precision: str = 'auto') -> None:
        super().__init__(address, precision)
        self.label = label

    def load(self, path: Path) -> tuple[Any, Any, int, torch.Tensor]:
        from transformers import AutoImageProcessor, AutoModelForObjectDetection

        model = self.from_pretrained(AutoModelForObjectDetection, path)
        with self.reading():
            processor = AutoImageProcessor.from_pretrained(path, trust_remote_code=False)
        names = model.config.id2label
        index = _index_of(
            self.label, [names.get(n, '') for n in range(max(names) + 1)], self.address
        )
        parts = [] if self.is_portable else list(model.modules())
        fused = {layer for part in parts for layer in fuse_timm_resnet(part, self.dtype)}
        for name, layer in model.named_modules():
            is_heavy = type(layer) in (nn.Linear, nn.Conv2d) and layer not in fused
            if is_heavy and not _NEEDS_ALL_DIGITS.search(name):
                compute_in(layer, self.dtype)
        detach_from_file(model)
        colours = [processor.image_mean, processor.image_std] if processor.do_normalize else []
        return model, processor, index, torch.tensor(colours, device=self.device)

    def forward(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For (H, W, 3) RGB images of one size, each one's (N, 5) x1, y1, x2, y2, score."""
        found = self.candidates(torch.from_numpy(np.stack(images)).to(self.device))
        return [rows[rows[:, 4] > 0].numpy() for rows in found]

    def candidates(self, images: torch.Tensor) -> list[torch.Tensor]:
        """The same for (B, H, W, 3), with a row for every query. All but people score 0."""
        model, processor, index, _ = self.network
        height, width = images.shape[1:3]
        with self.running():
            # Others may wait for the host, which a graph cannot.
            is_detr = model.config.model_type == 'detr'
            logits, boxes = (
                self.replayed(self._queries, images) if is_detr else self._queries(images)
            )
        # The rest is many small steps, which a CPU takes sooner.
        outputs = SimpleNamespace(logits=logits.cpu(), pred_boxes=boxes.cpu())
        # A softmax was trained to mind false alarms this much less, which raises the odds.
        has_softmax = outputs.logits.shape[2] > model.config.num_labels
        weight = getattr(model.config, 'eos_coefficient', 1) if has_softmax else 1
        found = []
        for each in processor.post_process_object_detection(outputs, -1):
            scores = each['scores'] * ((each['labels'] == index) & (each['scores'] > _LEAST_SCORE))
            scores = scores * weight / (weight * scores + 1 - scores)
            x1, y1, x2, y2 = each['boxes'].unbind(1)
            found.append(torch.stack([x1 * width, y1 * height, x2 * width, y2 * height, scores], 1))
        return found

    def _queries(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        model, processor, _, colours = self.network
        pixels = images.float() * (processor.rescale_factor if processor.do_rescale else 1)
        if processor.do_normalize:
            mean, deviation = colours.repeat(1, images.shape[2])
            pixels = ((pixels.flatten(2) - mean) / deviation).view_as(pixels)
        outputs = model(pixel_values=pixels.permute(0, 3, 1, 2))
        return outputs.logits, outputs.pred_boxes


@MODELS.register_module()
class MMDetDetector(FrozenNetwork):
    """Any detector of MMDetection. It runs in float32, which its operators need.

    Args:
        model: The `model` of its config, with its `data_preprocessor`.
        address: The path, URL or `hf://` address of its checkpoint.
        label: The class to find, as the checkpoint names it, or else as COCO does.
    """

    def __init__(self, model: dict, address: str, label: str = 'person') -> None:
        super().__init__(address, 'float32')
        self.model, self.label = model, label

    def load(self, path: Path) -> tuple[Any, int]:
        from mmdet.datasets import CocoDataset

        checkpoint = read_checkpoint(path)
        with DefaultScope.overwrite_default_scope('mmdet'):
            model = MODELS.build(ConfigDict(copy.deepcopy(self.model), _scope_='mmdet'))
        load_exactly(model, checkpoint, self.address)
        meta = checkpoint.get('meta', {})
        about = {key.lower(): each for key, each in (meta.get('dataset_meta') or meta).items()}
        names = about.get('classes') or CocoDataset.METAINFO['classes']
        return model.to(self.device).eval(), _index_of(self.label, names, self.address)

    def forward(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        """As `TransformersDetector.forward`."""
        from mmdet.structures import DetDataSample

        model, index = self.network
        size = images[0].shape[:2]
        about = dict(img_shape=size, ori_shape=size, scale_factor=(1.0, 1.0))
        batch = dict(
            inputs=[torch.from_numpy(image).flip(2).permute(2, 0, 1) for image in images],
            data_samples=[DetDataSample(metainfo=about) for _ in images],
        )
        with self.running():
            found = [sample.pred_instances for sample in model.test_step(batch)]
        return [_rows(each.bboxes, each.scores, each.labels == index) for each in found]


def _rows(boxes: torch.Tensor, scores: torch.Tensor, wanted: torch.Tensor) -> np.ndarray:
    return torch.column_stack([boxes, scores])[wanted].float().cpu().numpy()


def _index_of(label: str, names: Sequence[str], address: str) -> int:
    folded = [name.casefold() for name in names]
    if label.casefold() not in folded:
        raise InputError(
            f'{address} has no class {label!r}. Set model.detector.label to one of '
            f'{some_names(names, 20)}.'
        )
    return folded.index(label.casefold())
