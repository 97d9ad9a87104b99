"""What training and `check_dataset` refuse, and the settings that they and `new_config` find."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
import torch
from mmengine.registry import DefaultScope

from radnet_mm.apis.dataset_check import check_dataset
from radnet_mm.commands._runs import parse_options
from radnet_mm.datasets import TubeDataset
from radnet_mm.engine.config import load_config, resolve_references
from radnet_mm.engine.config.finder import untrained_finder
from radnet_mm.engine.config.own_data import write_own_config
from radnet_mm.errors import InputError
from radnet_mm.formats import write_tube_file
from radnet_mm.geometry.same_actor import distinct_actors
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.registry import DATASETS
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.video import write_video
from tests.models.tiny import tiny_radnet

COMPACT = 'radnet_r18_jhmdb.py'
NARROW = {'model.backbone.base_channels': 8}
LARGE = [100, 30, 190, 170]


def still(label, start, end, box=LARGE):
    return Tube(label, start, np.tile(np.float32(box), (end - start, 1)))


def write(folder, *tubes, tested=()):
    """One training and one test video of 320 x 180."""
    labels = {'a': VideoTubes(60, list(tubes)), 'b': VideoTubes(60, list(tested or tubes))}
    for name in labels:
        write_video(folder / f'videos/{name}.mp4', np.zeros((60, 180, 320, 3), np.uint8), 25)
    splits = {'train1': ['a'], 'test1': ['b']}
    write_tube_file(TubeSet(['walk', 'jump'], labels, splits), folder / 'tubes.json')


def start_training(config=COMPACT, options=None):
    """Do what precedes the first step, on the data in this folder."""
    data = {'data.ann_file': 'tubes.json', 'data.videos': 'videos', 'data.held_out': 0}
    cfg = resolve_references(load_config(config, {**data, **NARROW, **(options or {})}))
    finder = untrained_finder(cfg.to_dict(), 2, config)
    with DefaultScope.overwrite_default_scope('radnet_mm'):
        dataset = DATASETS.build(cfg.train_dataloader.dataset)
    finder.prepare_training([dataset])
    return finder, dataset


SMALL = [still(1, 0, 60, [x, 70 + x / 9, x + 8, 90 + x / 9]) for x in range(10, 300, 23)]
UNLEARNABLE = {
    'no clips.*\n.*jump: 0 of 1': [still(0, 0, 40), still(1, 45, 52)],
    'no anchor reaches.*\n.*jump: 0%': [still(0, 0, 60), *SMALL],
}


@pytest.mark.parametrize('fault', UNLEARNABLE, ids=['brief', 'small'])
def test_both_refuse_and_the_settings_given_serve(tmp_path, fault):
    write(tmp_path, *UNLEARNABLE[fault])
    with pytest.raises(InputError, match=fault) as refusal:
        start_training()
    advice = str(refusal.value).partition('--cfg-options ')[2]
    report = check_dataset('tubes.json', 'videos', decode=False)
    assert report.num_faults == 1
    assert re.search(fault, report.text()) and advice in report.text()
    start_training(options=parse_options(shlex.split(advice)))
    write_own_config('tubes.json', 'videos', 'own.py')
    start_training('own.py')


def test_a_class_of_seven_frames_is_trained_on_and_linked(tmp_path):
    long = [still(0, 0, 40, [x, 30, x + 70, 170]) for x in range(0, 240, 20)]
    write(tmp_path, *long, still(1, 45, 52))
    write_own_config('tubes.json', 'videos', 'own.py')
    finder, dataset = start_training('own.py')
    assert sum(dataset.get_cat_ids(index) == [1] for index in range(len(dataset))) >= 7

    starts = np.arange(60 - finder.span + 1)
    scores = np.zeros((len(starts), 1, 2), np.float32)
    scores[(starts >= 45) & (starts + finder.span <= 52), 0, 1] = 0.9
    boxes = np.broadcast_to(np.float32(LARGE), (len(starts), 1, finder.span, 4))
    linker = finder.linker.start(2, finder.span)
    (tube,) = linker.push(boxes, scores, np.ones_like(starts)) + linker.finish(60)
    assert tube.label == 1 and abs(tube.start - 45) <= 2 and abs(tube.end - 52) <= 2


def test_tubes_of_one_frame_are_refused_unless_they_are_strays(tmp_path):
    lone = [still(1, frame, frame + 1) for frame in range(50, 55)]
    write(tmp_path, still(0, 0, 40), *lone)
    with pytest.raises(InputError, match=r'Tubes of one frame.*\n  jump: 5 of 5'):
        start_training()
    write(tmp_path, still(1, 0, 20), still(1, 25, 45), lone[0])
    start_training()


def test_a_class_must_be_in_the_training_split_but_its_videos_may_be_missing(tmp_path):
    write(tmp_path, still(0, 0, 60), tested=[still(1, 0, 60)])
    with pytest.raises(InputError, match=r'never trained.*\n  jump'):
        start_training()
    (tmp_path / 'videos/b.mp4').unlink()
    start_training(options={'data.train_split': None, 'data.skip_missing': True})


def test_a_softmax_cannot_learn_two_labels_on_one_actor(tmp_path):
    walk = still(0, 0, 60)
    write(tmp_path, walk, replace(walk, label=1, boxes=walk.boxes + 1))
    with pytest.raises(InputError, match=r'in a one actor.*model\.head\.loss_cls\.use_sigmoid'):
        start_training()
    start_training(options={'model.head.loss_cls.use_sigmoid': True})


def test_a_second_label_a_little_apart_is_no_negative():
    head = tiny_radnet(head=dict(loss_cls=dict(use_sigmoid=True))).head
    box = torch.tensor([20.0, 10, 40, 50]).expand(2, 4)
    tubelets = torch.stack([box, box + 0.2, box + 8])
    logits = torch.zeros(1, len(head.anchors), 3, requires_grad=True)
    deltas = torch.zeros(1, len(head.anchors), 2, 4)
    truth = TubeletBatch(tubelets[None], torch.arange(3)[None])
    head.loss_by_feat(logits, deltas, truth)['loss_cls'].backward()
    first, second, third = (logits.grad[0] < 0).T
    assert first.any() and first.equal(second) and not (first & third).any()
    for each in (tubelets, tubelets.numpy()):
        is_first, members = distinct_actors(each)
        assert (is_first.tolist(), members.sum(1).tolist()) == ([True, False, True], [2, 1])


def test_real_data(shared):
    def start(name, labels, **options):
        folder = shared / 'data' / name
        paths = dict(ann_file=folder / labels, data_prefix=dict(video=folder / 'videos'))
        dataset = TubeDataset(**paths, frame_interval=4, cache_gb=0, skip_missing=True)
        settings = resolve_references(load_config(options.pop('config'), NARROW | options))
        untrained_finder(settings.to_dict(), 24, name).prepare_training([dataset])

    start('ucf24', 'pyannot.pkl', config='radnet_r18_ucf24.py')
    with pytest.raises(InputError, match='no anchor reaches') as refusal:
        start('jaad', 'actions.json', config=COMPACT)
    advice = str(refusal.value).partition('--cfg-options ')[2]
    start('jaad', 'actions.json', config=COMPACT, **parse_options(shlex.split(advice)))
