"""RADNet as one would first write it: each clip alone, float32, stock layers."""

import copy

import torch
from mmdet.models.task_modules import DeltaXYWHBBoxCoder
from torch import nn
from torch.nn import functional as F
from torchvision.ops import box_iou, deform_conv2d

from radnet_mm.models import FastConv2d, GlobalFusionNeck, OffsetPyramidNeck, TemporalMergeNeck
from radnet_mm.models.necks.offset_pyramid import DeformConv3x3


def align(neck, maps):
    """Each map is (B, T, C, H, W) here."""
    offsets = [conv(level.flatten(1, 2)) for conv, level in zip(neck.offset_convs, maps)]
    if neck.refine:
        for index in range(len(maps) - 2, -1, -1):
            size = offsets[index].shape[2:]
            offsets[index] = offsets[index] + F.interpolate(
                offsets[index + 1], size, mode='bilinear', align_corners=False
            )
    aligned = []
    for conv, level, offset in zip(neck.deform_convs, maps, offsets):
        offset = offset.reshape(-1, 18, *level.shape[3:])
        if neck.offset_unit == 'image':
            ratio = offset.new_tensor(level.shape[3:]) / offset.new_tensor(maps[0].shape[3:])
            offset = offset * ratio.repeat(9)[:, None, None]
        frames = deform_conv2d(level.flatten(0, 1), offset, conv.weight, padding=1)
        aligned.append(frames.unflatten(0, level.shape[:2]))
    return aligned


def merge(neck, maps):
    if neck.mode == 'mean':
        return [level.mean(1, keepdim=True) for level in maps]
    return [level.flatten(1, 2)[:, None] for level in maps]


def fuse(neck, maps):
    fused = []
    for index, level in enumerate(maps):
        local = level.flatten(0, 1)
        scene = local.mean((2, 3), keepdim=True).expand_as(local)
        if neck.mode == 'weighted':
            embed = neck.embed_nets[index]
            weights = torch.cat([embed(local), embed(scene)], 1).softmax(1)
            out = weights[:, :1] * local + weights[:, 1:] * scene
        elif neck.mode == 'concat':
            out = torch.cat([local, scene], 1)
        else:
            out = (local + scene) / (2 if neck.mode == 'avg' else 1)
        fused.append(out.unflatten(0, level.shape[:2]))
    return fused


def add_motion(motion, level, maps):
    """`level` (B, T, C, H, W) is matched from its middle frame, one shift after another."""
    level = level.detach()[:, :, : motion.match_channels]
    frames = list(F.normalize(level - level.mean((3, 4), keepdim=True), dim=2).unbind(1))
    first, (rows, columns) = frames.pop((len(frames) - 1) // 2), level.shape[3:]
    steps = range(-motion.reach, motion.reach + 1)
    shifts, cues = [(x, y) for y in steps for x in steps], []
    for frame in frames:
        around = F.pad(frame, [motion.reach] * 4, mode='replicate')
        moved = [
            around[:, :, motion.reach + y :, motion.reach + x :][..., :rows, :columns]
            for x, y in shifts
        ]
        cosines = torch.stack([(first * each).sum(1) for each in moved], 3)
        cues += ((20 * cosines).softmax(3) @ cosines.new_tensor(shifts)).unbind(3)
        cues += [1 - cosines.amax(3), 1 - cosines[..., shifts.index((0, 0))]]
    added = motion.add_cues(torch.stack(cues, 1), [level.transpose(1, 2) for level in maps])
    return [level.transpose(1, 2) for level in added]


NECKS = {OffsetPyramidNeck: align, TemporalMergeNeck: merge, GlobalFusionNeck: fuse}


class PlainRADNet(nn.Module):
    """Has a copy of a RADNet's weights, under the same names."""

    def __init__(self, model):
        super().__init__()
        self.model = copy.deepcopy(model)
        for part in self.model.modules():
            if isinstance(part, FastConv2d):
                part.__class__ = nn.Conv2d
            if isinstance(part, DeformConv3x3):
                part.weight.data = part.weight.data.contiguous()
        self.coder = DeltaXYWHBBoxCoder(target_stds=(0.1, 0.1, 0.2, 0.2), clip_border=False)

    def forward(self, clips):
        """(B, K, H, W, 3) uint8 to logits (B, A, C) and deltas (B, A, K, 4)."""
        model, head = self.model, self.model.head
        frames = clips.flatten(0, 1) * model.data_preprocessor.scale + model.data_preprocessor.shift
        levels = model.backbone(frames.permute(0, 3, 1, 2))
        levels = [level.unflatten(0, clips.shape[:2]) for level in levels]
        used = levels[-len(model.out_indices) :]
        maps = model.frame_neck([level.transpose(1, 2) for level in used])
        maps = [level.transpose(1, 2) for level in maps]
        if model.motion:
            maps = add_motion(model.motion, levels[0], maps)
        for neck in model.neck:
            maps = NECKS[type(neck)](neck, maps)
        logits, deltas = [], []
        for level, cls_conv, reg_conv in zip(maps, head.cls_convs, head.reg_convs):
            x = level.flatten(1, 2)
            logits.append(cls_conv(x).permute(0, 2, 3, 1).reshape(len(x), -1, head.num_logits))
            deltas.append(reg_conv(x).permute(0, 2, 3, 1).reshape(len(x), -1, head.clip_len, 4))
        return torch.cat(logits, 1).float(), torch.cat(deltas, 1).float()

    def predict(self, clips, width, height):
        """Scores (B, A, C), and tubelets (B, A, K, 4) in a frame of this size."""
        head = self.model.head
        logits, deltas = self(clips)
        scores = logits.sigmoid() if head.use_sigmoid else logits.softmax(2)[..., :-1]
        anchors = head.anchors[:, None].expand_as(deltas)
        boxes = self.coder.decode(anchors.reshape(-1, 4), deltas.reshape(-1, 4)).view_as(deltas)
        size = boxes.new_tensor([width, height] * 2)
        boxes = boxes * (size / boxes.new_tensor(self.model.input_size * 2))
        return scores, boxes.clamp(min=0).minimum(size)

    def loss(self, clips, tubelets, labels):
        """`tubelets` and `labels` hold (N, K, 4) and (N,) for each clip. Softmax mode."""
        head = self.model.head
        class_loss = box_loss = positives = 0
        for logits, deltas, truth, label in zip(*self(clips), tubelets, labels):
            target = torch.full_like(logits[:, 0], head.num_classes, dtype=torch.long)
            if len(truth):
                overlaps = sum(box_iou(frame, head.anchors) for frame in truth.unbind(1))
                overlaps = overlaps / head.clip_len
                best, matched = overlaps.max(0)
                matched[best < 0.5] = -1
                for index in overlaps.amax(1).argsort():
                    matched[overlaps[index].argmax()] = index
                hit = matched >= 0
                target[hit] = label[matched[hit]]
                for frame in range(head.clip_len):
                    wanted = self.coder.encode(head.anchors[hit], truth[matched[hit], frame])
                    box_loss += F.smooth_l1_loss(deltas[hit, frame], wanted, reduction='sum')
            errors = F.cross_entropy(logits, target, reduction='none')
            hit = target != head.num_classes
            count = int(hit.sum())
            negatives = errors[~hit].sort(descending=True).values[: 3 * count or head.min_negatives]
            class_loss += errors[hit].sum() + negatives.sum()
            positives += count
        positives = max(positives, 1)
        return dict(loss_cls=class_loss / positives, loss_bbox=box_loss / positives / head.clip_len)


def clips_of(frames, clip_len, frame_interval):
    """(clips, K, H, W, C) for every start frame; a short video repeats its last frame."""
    span = (clip_len - 1) * frame_interval + 1
    starts = torch.arange(max(len(frames) - span + 1, 1))[:, None]
    return frames[(starts + torch.arange(0, span, frame_interval)).clamp(max=len(frames) - 1)]
