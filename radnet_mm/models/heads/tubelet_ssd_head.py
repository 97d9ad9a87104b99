"""ACT's head: class scores and K boxes for each anchor cuboid."""

import math
from collections.abc import Sequence
from itertools import cycle

import torch
from mmengine.model import BaseModule, bias_init_with_prob
from torch import Tensor, nn

from radnet_mm.errors import InputError
from radnet_mm.geometry.same_actor import same_actor
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.models.layers import FastConv2d
from radnet_mm.models.layout import Maps, stack_time
from radnet_mm.models.task_modules.anchors import anchors_of_crop, build_anchors
from radnet_mm.models.task_modules.tubelet_assigner import cuboid_overlaps
from radnet_mm.registry import MODELS, TASK_UTILS

# An anchor that overlaps an ignored person by this much is no negative.
_SPARED_IOU = 0.25


@MODELS.register_module()
class TubeletSSDHead(BaseModule):
    """One 3 x 3 convolution for the scores and one for the boxes, on each level.

    `RADNet` supplies the first four arguments.

    Args:
        in_channels: C times T of each level.
        map_sizes: Height and width of each level.
        input_size: Width and height of the network's input, in pixels.
        clip_len: K, the boxes of a tubelet.
        num_classes: Action classes, without background.
        anchor_generator, anchor_sizes: See `build_anchors`.
        assigner, bbox_coder: `TubeletAssigner` and `TubeletCoder` by default.
        loss_cls: An MMDetection loss; cross-entropy by default. With `use_sigmoid=True` one actor
            may have several labels.
        loss_bbox: An MMDetection loss on the coded boxes; smooth L1 by default.
        negative_ratio: Hardest negatives for each positive of a clip. None takes all of them, as
            focal loss wants.
        min_negatives: Hardest negatives in a clip with no action.
        shared: Whether all levels use the same convolutions, so that few labels teach them all.
    """

    anchors: Tensor

    def __init__(
        self,
        in_channels: Sequence[int],
        map_sizes: Sequence[Sequence[int]],
        input_size: Sequence[int],
        clip_len: int,
        num_classes: int,
        anchor_generator: dict,
        anchor_sizes: Sequence[float] | None = None,
        assigner: dict | None = None,
        bbox_coder: dict | None = None,
        loss_cls: dict | None = None,
        loss_bbox: dict | None = None,
        negative_ratio: float | None = 3,
        min_negatives: int = 16,
        init_cfg: dict | None = None,
        shared: bool = False,
    ) -> None:
        super().__init__(init_cfg)
        self.clip_len, self.num_classes = clip_len, num_classes
        self.negative_ratio, self.min_negatives = negative_ratio, min_negatives
        self.assigner = TASK_UTILS.build(assigner or dict(type='TubeletAssigner'))
        self.bbox_coder = TASK_UTILS.build(bbox_coder or dict(type='TubeletCoder'))
        self.loss_cls = MODELS.build({'type': 'mmdet.CrossEntropyLoss', **(loss_cls or {})})
        self.loss_bbox = MODELS.build({'type': 'mmdet.SmoothL1Loss', **(loss_bbox or {})})
        self.use_sigmoid = self.loss_cls.use_sigmoid
        self.num_logits = num_classes if self.use_sigmoid else num_classes + 1  # Background last.

        self.input_size, self.map_sizes = input_size, map_sizes
        self.anchor_generator, self.anchor_sizes = anchor_generator, anchor_sizes
        anchors, per_cell = build_anchors(anchor_generator, input_size, map_sizes, anchor_sizes)
        self.register_buffer('anchors', anchors, persistent=False)
        self._per_cell = per_cell
        levels = list(zip(in_channels, per_cell, strict=True))
        if shared and len(set(levels)) > 1:
            raise InputError(f'A shared head needs like levels; (channels, anchors) are {levels}.')
        levels = levels[:1] if shared else levels
        prior = bias_init_with_prob(0.01) if self.use_sigmoid else 0.0
        self.cls_convs = nn.ModuleList(
            _output_conv(channels, count * self.num_logits, prior) for channels, count in levels
        )
        self.reg_convs = nn.ModuleList(
            _output_conv(channels, count * clip_len * 4, 0.0) for channels, count in levels
        )

    def forward(self, maps: Maps) -> tuple[Tensor, Tensor]:
        """Return float32 logits (B, A, classes and any background) and deltas (B, A, K, 4)."""
        levels = [stack_time(level) for level in maps]
        logits, deltas = (
            torch.cat(
                [conv(x).permute(0, 2, 3, 1).flatten(1) for conv, x in zip(cycle(convs), levels)],
                1,
            ).float()
            for convs in (self.cls_convs, self.reg_convs)
        )
        return logits.unflatten(1, (-1, self.num_logits)), deltas.unflatten(
            1, (-1, self.clip_len, 4)
        )

    def predict_by_feat(
        self, logits: Tensor, deltas: Tensor, motion: Maps | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return scores (B, A, classes) and tubelets (B, A, K, 4) in input pixels.

        `motion` moves the anchors: each level's (B, K, H, W, 2) x and y in input pixels.
        """
        # Anchors last: the softmax vectorises along them, and NMS reads one class at a time.
        logits = logits.transpose(1, 2).contiguous()
        scores = logits.sigmoid() if self.use_sigmoid else logits.softmax(1)[:, :-1]
        return scores.transpose(1, 2), self.bbox_coder.decode(self._cuboids(motion), deltas)

    def loss_by_feat(
        self,
        logits: Tensor,
        deltas: Tensor,
        truth: TubeletBatch,
        motion: Maps | None = None,
        size: Sequence[int] | None = None,
    ) -> dict[str, Tensor]:
        """Return both losses, each divided by the batch's positives.

        `size` is the width and height of the clips, if they are crops of the input.
        """
        anchors = self._cuboids(motion, size)
        if anchors.shape[1] != logits.shape[1]:
            raise InputError(
                f'The training clips are {size} pixels, which is neither model.input_size '
                f'{self.input_size} nor a part of it.'
            )
        matched, positive = self.assigner.assign(anchors, truth.tubelets, truth.labels >= 0)
        clip = torch.arange(len(matched), device=matched.device)[:, None]
        num_positives = positive.sum().clamp(min=1)

        if self.use_sigmoid:
            targets = self._actor_labels(truth)[clip, matched] * positive[..., None]
        else:
            targets = truth.labels[clip, matched].masked_fill(~positive, self.num_classes)
        errors = self.loss_cls(
            logits.flatten(0, 1), targets.flatten(0, 1), reduction_override='none'
        )
        errors = errors.view(*positive.shape, -1).sum(2)
        unlabelled = truth.tubelets * (truth.labels < 0)[..., None, None]
        spared = cuboid_overlaps(unlabelled, anchors).amax(1) >= _SPARED_IOU
        counted = positive | self._hard_negatives(errors.detach(), positive, ~(positive | spared))

        wanted = self.bbox_coder.encode(anchors, truth.tubelets[clip, matched])
        box_errors = self.loss_bbox(deltas, wanted, reduction_override='none').sum((2, 3))
        return dict(
            loss_cls=(errors * counted).sum() / num_positives,
            loss_bbox=(box_errors * positive).sum() / (num_positives * self.clip_len),
        )

    def _cuboids(self, motion: Maps | None, size: Sequence[int] | None = None) -> Tensor:
        """Return the anchors as (1, A, 1, 4), or moved on each frame as (B, A, K, 4)."""
        anchors = self.anchors
        if size is not None and tuple(size) != tuple(self.input_size):
            anchors = anchors_of_crop(
                anchors, self.input_size, self.map_sizes, self._per_cell, size
            )
        if motion is None:
            return anchors[None, :, None]
        shifts = [
            level.detach().flatten(2, 3).transpose(1, 2).repeat_interleave(count, 1)
            for level, count in zip(motion, self._per_cell, strict=True)
        ]
        return anchors[:, None] + torch.cat(shifts, 1).repeat(1, 1, 1, 2)

    def _actor_labels(self, truth: TubeletBatch) -> Tensor:
        """Return (B, N, classes): each instance's label, and the others of its actor."""
        same = same_actor(truth.tubelets[:, :, None], truth.tubelets[:, None])
        own = truth.labels[..., None] == torch.arange(self.num_classes, device=same.device)
        return (same[..., None] & own[:, None]).any(2).float()

    def _hard_negatives(self, errors: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        """Return the (B, A) mask of each clip's negatives with the largest errors."""
        if self.negative_ratio is None:
            return negative
        positives = positive.sum(1, keepdim=True)
        quota = (positives * self.negative_ratio).masked_fill(positives == 0, self.min_negatives)
        order = errors.masked_fill(~negative, -math.inf).argsort(dim=1, descending=True)
        within_quota = torch.arange(order.shape[1], device=order.device) < quota
        return torch.zeros_like(positive).scatter_(1, order, within_quota) & negative


def _output_conv(in_channels: int, out_channels: int, bias: float) -> nn.Conv2d:
    conv = FastConv2d(in_channels, out_channels, 3, padding=1)
    nn.init.normal_(conv.weight, std=0.3 / math.sqrt(9 * in_channels))
    nn.init.constant_(conv.bias, bias)  # type: ignore[arg-type]
    return conv
