import pickle
from collections import OrderedDict, defaultdict
from pathlib import Path

import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.formats.act import write_act
from radnet_mm.structures import TubeSet
from tests.tube_samples import BOX, assert_same_videos, outline, random_pair


def act(track, **fields):
    tubes = defaultdict(list, {np.int64(1): [track]})
    return {
        'labels': ['walk', 'run'],
        'gttubes': OrderedDict(clip=tubes),
        'nframes': {np.str_('clip'): np.uint8(9)},
        'resolution': {'clip': (240, 320)},
        'train_videos': [[]],
        'test_videos': [['clip']],
        **fields,
    }


def track(*frames):
    return np.array([[frame, *BOX] for frame in frames], np.float32)


def read(tmp_path, content, protocol=4):
    (tmp_path / 'labels.pkl').write_bytes(pickle.dumps(content, protocol))
    return read_tubes(tmp_path / 'labels.pkl')


@pytest.mark.parametrize('protocol', range(6))
@pytest.mark.parametrize('store', [np.array, np.asfortranarray, lambda rows: rows.astype('>i4')])
def test_a_true_tube_with_a_gap_is_two_tubes(tmp_path, protocol, store):
    labels = read(tmp_path, act(store(track(1, 2, 3, 7, 8))), protocol)
    video = labels.videos['clip']
    assert outline(video.tubes) == [(1, 0, 3), (1, 6, 8)]
    assert video.tubes[1].boxes.tolist() == [list(BOX)] * 2
    assert (video.num_frames, video.width, video.height) == (9, 320, 240)
    assert labels.splits == {'train1': [], 'test1': ['clip']}


@pytest.mark.parametrize('protocol', [0, 2, 5])
def test_a_pickle_that_names_a_function_is_refused_without_running_it(tmp_path, protocol):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / 'ran',)

    with pytest.raises(InputError, match=r'labels\.pkl: the pickle names .* not run'):
        read(tmp_path, act(track(1), extra=Toucher()), protocol)
    assert not (tmp_path / 'ran').exists()


@pytest.mark.parametrize(
    ('content', 'message'),
    [
        (act(track(0, 1)), 'frame 0 must be a whole number from 1'),
        (act(track(1, 1)), 'two boxes'),
        (act(track(1, 4e9)), 'frame 4000000000'),
        (act(track(1)[:, 1:]), 'rows of frame'),
        (act(track(1).astype(object)), 'other than numbers'),
        (act(track(1), labels=['walk']), 'class index'),
        (act(track(1), nframes={}), 'not in nframes'),
        (act(track(1), test_videos=[['lost']]), "'lost'"),
        (act(track(1), extra={(1, 2): 3}), 'tuple as a key'),
        ([1, 2], 'neither'),
    ],
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_written_act_pickle_loads_here_and_with_plain_pickle(tmp_path):
    annotations, _ = random_pair(0)
    path = tmp_path / 'GT.pkl'
    write_act(annotations, path)
    assert_same_videos(read_tubes(path), annotations)
    assert b'numpy._core' not in path.read_bytes()
    content = pickle.loads(path.read_bytes())
    tube = annotations.videos['v0'].tubes[0]
    assert content['gttubes']['v0'][tube.label][0][0].tolist() == [tube.start + 1, *tube.boxes[0]]
    assert (content['resolution']['v0'], content['test_videos']) == (
        (240, 320),
        [['v0', 'v1', 'v2']],
    )


def test_pyannot_boxes_do_not_wrap_at_255(tmp_path):
    boxes = np.array([[200, 100, 100, 130]] * 2, np.uint8)
    tube = {'sf': np.uint8(254), 'ef': 256, 'label': 7, 'boxes': boxes}
    video = {'numf': 300, 'label': 7, 'annotations': [tube]}
    names = ['Skiing/v_Skiing_g07_c01', 'Biking/v_Biking_g08_c01']
    labels = read(tmp_path, {np.str_(name): video for name in names})
    assert labels.classes == ['Biking', 'Skiing']
    assert labels.splits == {'test1': names[:1], 'train1': names[1:]}
    (tube,) = labels.videos[names[0]].tubes
    assert (tube.label, tube.start, tube.boxes[0].tolist()) == (1, 254, [200, 100, 300, 230])


def test_the_published_ucf24_annotations(shared):
    labels = read_tubes(shared / 'data/ucf24/pyannot.pkl')
    assert (len(labels.splits['train1']), len(labels.splits['test1'])) == (2284, 910)
    assert sum(len(video.tubes) for video in labels.videos.values()) == 4458
    reference = read_tubes(shared / 'reference/scoring/annotations.json')
    subset = TubeSet(labels.classes, {name: labels.videos[name] for name in reference.videos})
    assert_same_videos(subset, reference)


def test_the_published_jhmdb_annotations(shared):
    labels = read_tubes(shared / 'data/jhmdb/JHMDB-GT.pkl')
    assert (len(labels.classes), len(labels.videos), len(labels.splits['test1'])) == (21, 928, 268)
    (tube,) = labels.videos['kick_ball/Goal_1_@_2_kick_ball_f_cm_np1_fr_goo_2'].tubes
    assert (labels.classes[tube.label], tube.start) == ('kick_ball', 0)
    assert tube.boxes[0].tolist() == [115, 27, 217, 239]
