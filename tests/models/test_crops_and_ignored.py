"""Training on crops of the input, and beside people whose action is not labelled."""

import numpy as np
import pytest
import torch
from torchvision.ops import box_iou

from radnet_mm.datasets.clips import tubelets_at
from radnet_mm.datasets.transforms import CropClip
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.engine.config.finder import untrained_finder
from radnet_mm.errors import InputError
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.structures import IGNORED, Tube
from tests.models.tiny import tiny_radnet


def pyramid(size, levels=3):
    cfg = resolve_references(load_config('radnet_r18_jaad.py', {'model.input_size': size}))
    cfg.model.backbone.base_channels = 4
    cfg.model.frame_neck[0].neck.update(out_channels=8, num_outs=levels)
    torch.manual_seed(0)
    return untrained_finder(cfg.to_dict(), 2, 'the pyramid')


@pytest.mark.parametrize('head', [{}, dict(negative_ratio=None), dict(negative_ratio=1000)])
def test_no_anchor_on_an_ignored_person_is_a_negative(head):
    head = tiny_radnet(head=head).head
    actor, ignored = torch.tensor([[2.0, 2, 22, 40], [36, 8, 60, 46]])
    on_ignored = box_iou(ignored[None], head.anchors)[0] >= 0.3

    def trained(*boxes):
        logits = torch.zeros(1, len(head.anchors), head.num_logits)
        logits[0, on_ignored, 1] = 3  # They would be the hardest.
        truth = TubeletBatch(
            torch.stack(boxes)[None, :, None].expand(-1, -1, 2, -1), torch.tensor([[0, IGNORED]])
        )
        deltas = torch.zeros(1, len(head.anchors), 2, 4)
        head.loss_by_feat(logits.requires_grad_(), deltas, truth)['loss_cls'].backward()
        return logits.grad[0]

    padded, spared = trained(actor, torch.zeros(4)), trained(actor, ignored)
    assert padded[on_ignored].any() and not spared[on_ignored].any()
    assert (spared[:, 0] < 0).equal(padded[:, 0] < 0) and (spared[:, -1] < 0).any()


def test_an_ignored_person_who_meets_a_clip_is_in_it():
    boxes = np.arange(12, dtype=np.float32).reshape(3, 4)
    tubes = [Tube(0, 3, boxes), Tube(IGNORED, 3, boxes), Tube(IGNORED, 5, boxes)]
    tubelets, labels = tubelets_at(tubes, np.array([2, 4]))
    assert (labels.tolist(), tubelets.tolist()) == ([IGNORED], [boxes[:2].tolist()])


@pytest.mark.parametrize(('crop', 'levels'), [((96, 64), 3), ((192, 128), 4)])
def test_a_crop_has_the_loss_of_a_model_of_its_size(crop, levels):
    whole, small = pyramid((416, 256), levels), pyramid(crop, levels)
    clips = torch.randint(256, (2, 3, 2, crop[1], crop[0]), dtype=torch.uint8)
    tubelets = torch.tensor([70.0, 20, 84, 56]).expand(2, 1, 2, 4)
    camera = torch.tensor([[[1.0, 0, 0], [0, 1, 0]], [[1, 0, 0.05], [0, 1, 0]]]).expand(2, 2, 2, 3)
    truth = TubeletBatch(tubelets, torch.tensor([[0], [1]]), camera)
    torch.testing.assert_close(whole.loss(clips, truth), small.loss(clips, truth))
    assert len(whole.head.cls_convs) == 1
    with pytest.raises(InputError, match='nor a part of it'):
        small.loss(clips.repeat(1, 1, 1, 2, 2), truth)


def test_crops_show_their_boxes_at_the_test_scale_and_seek_labelled_actors():
    frame = np.zeros((360, 640, 3), np.uint8)
    frame[100:140, 500:520] = 255
    boxes = np.float32([[[500, 100, 520, 140]], [[20, 300, 40, 340]]])
    clip = dict(imgs=[frame], img_shape=(360, 640), gt_bboxes=boxes, gt_labels=np.array([0, -1]))
    np.random.seed(0)
    for _ in range(20):
        crop = CropClip(64, (320, 180), zoom=(2, 2), actor_ratio=1)(dict(clip))
        assert crop['gt_labels'].tolist() == [0] and crop['imgs'][0].shape == (64, 64, 3)
        rows, columns = np.nonzero(crop['imgs'][0][..., 0] > 127)
        bright = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        np.testing.assert_allclose(crop['gt_bboxes'][0, 0], bright, atol=1)
        assert bright[3] - bright[1] == pytest.approx(40, abs=1)
    anywhere = CropClip(64, (320, 180), actor_ratio=0)
    assert sum(len(anywhere(dict(clip))['gt_labels']) for _ in range(50)) < 25
