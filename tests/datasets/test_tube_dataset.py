import pickle
import shlex
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from mmengine.dataset import ConcatDataset, RepeatDataset
from mmengine.registry import DefaultScope

from radnet_mm.commands import main
from radnet_mm.datasets import TubeDataset, video_check
from radnet_mm.datasets.clips import clip_starts
from radnet_mm.datasets.held_out import hold_out, source_of
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.geometry.same_actor import same_actor
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import write_video
from tests.footage import box_video, white_box, white_extent, write_annotations, write_frames

RESIZE = dict(type='WarpClip', size=(128, 96), flip_ratio=0, max_zoom_out=1, min_ious=())
PLAIN = [dict(type='DecodeClip'), RESIZE, dict(type='PackClip')]
STREAM = [
    dict(
        type='StreamVideo',
        transforms=[dict(type='mmaction.Resize', scale=(32, 16), keep_ratio=False)],
    )
]


@pytest.fixture(autouse=True)
def scope():
    with DefaultScope.overwrite_default_scope('radnet_mm'):
        yield


@pytest.fixture
def warned(monkeypatch):
    messages = []
    monkeypatch.setattr(video_check, 'print_log', lambda message, **_: messages.append(message))
    return messages


def still(label, start, end):
    return Tube(label, start, np.tile(np.float32([1, 2, 30, 40]), (end - start, 1)))


def frames_of(dataset):
    return [dataset.get_data_info(i)['frame_inds'].tolist() for i in range(len(dataset))]


def assert_boxes_fit_pixels(sample, tolerance=1):
    (tubelet,) = sample['data_samples'].gt_instances.tubelets
    for image, box in zip(sample['inputs'].permute(1, 2, 3, 0).numpy(), tubelet):
        np.testing.assert_allclose(white_extent(image), box, atol=tolerance)


def test_clips_are_those_of_a_plain_search():
    rng = np.random.default_rng(0)
    for _ in range(300):
        count, clip_len, interval = rng.integers(1, [30, 5, 4])
        starts = rng.integers(0, count + 3, rng.integers(4))
        tubes = [still(0, start, start + rng.integers(1, 25)) for start in starts]
        expected = [], []
        for start in range(max(count - (clip_len - 1) * interval, 1)):
            span = range(start, min(start + (clip_len - 1) * interval + 1, count))
            covered = {sum(tube.start <= t < tube.end for t in span) for tube in tubes} - {0}
            if covered <= {len(span)}:
                expected[not covered].append(start)
        found = clip_starts(tubes, clip_len, interval, count)
        assert tuple(kind.tolist() for kind in found) == expected


def test_sizes_and_kinds_of_video_mix_and_annotations_never_change(tmp_path):
    frames, boxes = white_box(3)
    write_frames(tmp_path / 'videos/folder', frames)
    videos = {
        'folder': VideoTubes(3, [Tube(1, 0, boxes)]),
        'large': box_video(tmp_path, 'large', 3, 1280, 720),
        'small': box_video(tmp_path, 'small', 3, 320, 240),
    }
    dataset = TubeDataset(**write_annotations(tmp_path, videos), pipeline=PLAIN)
    assert dataset.metainfo == {'classes': ['a', 'b'], 'fps': 25}
    assert len(dataset) == 6
    for index in [*range(6)] * 2:
        sample = dataset[index]
        assert sample['inputs'].shape == (3, 2, 96, 128)
        assert sample['inputs'].permute(1, 2, 3, 0).is_contiguous()
        assert_boxes_fit_pixels(sample)
        meta = sample['data_samples']
        corners = meta.gt_instances.tubelets.numpy().reshape(-1, 2)
        restored = corners / np.diag(meta.warp_matrix)[:2]
        truth = videos[meta.video_name].tubes[0]
        np.testing.assert_allclose(restored.reshape(2, 4), truth.boxes[meta.frame_inds], atol=0.01)
        assert meta.gt_instances.labels.tolist() == [truth.label]
        np.testing.assert_array_equal(dataset.videos[meta.video_name].tubes[0].boxes, truth.boxes)


def test_labels_made_at_another_size_are_rescaled(tmp_path):
    truth = box_video(tmp_path, 'v', 3, 340, 256).resized(320, 240)
    dataset = TubeDataset(**write_annotations(tmp_path, {'v': truth}), pipeline=PLAIN)
    assert_boxes_fit_pixels(dataset[0])


def test_video_shorter_than_its_labels_is_named_once_and_used(tmp_path, warned):
    box_video(tmp_path, 'short', 27)
    data = write_annotations(tmp_path, {'short': VideoTubes(33, [still(0, 0, 33)])})
    dataset = TubeDataset(**data, pipeline=PLAIN)
    assert frames_of(dataset) == [[t, t + 1] for t in range(26)]
    assert dataset[-1]['inputs'].shape[1] == 2
    assert len(warned) == 1
    assert warned[0].count('short: 27 frames, but its labels say 33') == 1

    sample = pickle.loads(pickle.dumps(TubeDataset(**data, pipeline=STREAM, test_mode=True)[0]))
    assert [chunk.shape for chunk in sample['inputs'].chunks(16)] == [
        (16, 16, 32, 3),
        (11, 16, 32, 3),
    ]
    assert sample['data_samples'].gt_tubes.num_frames == 33
    assert sample['data_samples'].metainfo == dict(
        video_name='short', ori_shape=(48, 64), num_frames=27, fps=25
    )


def test_video_shorter_than_a_clip_repeats_its_last_frame(tmp_path):
    data = write_annotations(tmp_path, {'v': box_video(tmp_path, 'v', 6)})
    dataset = TubeDataset(**data, pipeline=PLAIN, clip_len=4, frame_interval=4)
    assert frames_of(dataset) == [[0, 4, 5, 5]]
    assert_boxes_fit_pixels(dataset[0])


def test_every_faulty_video_is_named_at_once(tmp_path, warned):
    videos = {name: box_video(tmp_path, name, 20) for name in ('good', 'lost', 'cut', 'broken')}
    folder = tmp_path / 'videos'
    (folder / 'lost.mp4').unlink()
    (folder / 'broken.mp4').write_text('not a video')
    (folder / 'cut.mp4').write_bytes((folder / 'cut.mp4').read_bytes()[:-60])
    data = write_annotations(tmp_path, videos)
    faults = r'(?s)missing.*  lost\n.*broken\.mp4: cannot be read.*  cut: 1\d frames'
    with pytest.raises(InputError, match=faults + '.*skip_missing=True'):
        TubeDataset(**data, held_out=0.3)
    assert list(TubeDataset(**data, skip_missing=True).videos) == ['cut', 'good']
    assert all(name in warned[0] for name in ('lost', 'broken', 'cut:'))


def test_missing_data_says_where_to_get_it_and_put_it(tmp_path):
    data = write_annotations(tmp_path, {'v': VideoTubes(3, [still(0, 0, 3)])})
    for changes in ({}, {'skip_missing': True}, {'ann_file': str(tmp_path / 'absent.pkl')}):
        with pytest.raises(InputError, match=f'{tmp_path}/videos.*Published by us.*RADNET_DATA'):
            TubeDataset(**data | changes, source='Published by us.')


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        (dict(split='test9'), r"no split 'test9'.*\['train1'\]"),
        (dict(subset='val'), "not 'val'"),
        (dict(subset='held_out'), 'needs held_out above 0'),
        (dict(subset='held_out', held_out=0.5), 'too few readable videos'),
        (dict(clip_len=5), 'no tube .* covers a clip of 5 frames'),
        (dict(metainfo=dict(classes=['b', 'c'])), r"\['a'\] are not among"),
    ],
)
def test_wrong_settings_are_explained(tmp_path, options, message):
    truth = replace(box_video(tmp_path, 'v'), tubes=[still(0, 2, 6)])
    with pytest.raises(InputError, match=message):
        TubeDataset(**write_annotations(tmp_path, {'v': truth}), **options)


def test_background_clips_make_up_their_share(tmp_path):
    truth = replace(box_video(tmp_path, 'v', 30), tubes=[still(0, 10, 17)])
    data = write_annotations(tmp_path, {'v': truth})
    dataset = TubeDataset(**data, pipeline=PLAIN, background_share=0.25)
    assert [clip[0] for clip in frames_of(dataset)] == [10, 11, 12, 13, 14, 15, 0, 28]
    assert dataset[-1]['data_samples'].gt_instances.tubelets.shape == (0, 2, 4)


def test_a_rare_class_is_repeated(tmp_path):
    truth = replace(box_video(tmp_path, 'v', 30), tubes=[still(0, 0, 25), still(1, 27, 30)])
    data = write_annotations(tmp_path, {'v': truth})
    for share, counts in (0, [24, 2]), (0.25, [24, 6]):
        dataset = TubeDataset(**data, rare_class_share=share)
        labels = [label for index in range(len(dataset)) for label in dataset.get_cat_ids(index)]
        assert np.bincount(labels).tolist() == counts


def test_clips_last_equally_long_at_any_rate(tmp_path):
    frames, boxes = white_box(16)
    rates = dict(a=30, b=30, near=25, fast=60, slow=10)
    for name, fps in rates.items():
        write_video(tmp_path / f'videos/{name}.mp4', frames, fps)
    data = write_annotations(tmp_path, dict.fromkeys(rates, VideoTubes(16, [Tube(0, 0, boxes)])))
    dataset = TubeDataset(**data, frame_interval=6)
    infos = map(dataset.get_data_info, range(len(dataset)))
    steps = {(info['video_name'], int(np.ptp(info['frame_inds']))) for info in infos}
    assert steps == {('a', 6), ('b', 6), ('near', 6), ('fast', 12), ('slow', 2)}
    for metainfo, fps in (None, 30), (dict(fps=12), 12):
        tested = TubeDataset(**data, test_mode=True, metainfo=metainfo)
        assert tested.get_data_info(0)['model_fps'] == fps


def test_actor_with_two_labels(tmp_path):
    one = box_video(tmp_path, 'one')
    boxes = box_video(tmp_path, 'two').tubes[0].boxes
    videos = {
        'one': replace(one, tubes=[Tube(0, 0, boxes), Tube(1, 0, boxes + 9)]),
        'two': replace(one, tubes=[Tube(0, 0, boxes), Tube(1, 4, boxes[4:] + 0.2)]),
    }
    dataset = TubeDataset(**write_annotations(tmp_path, videos), pipeline=PLAIN)
    assert dataset.find_multi_label() == 'two'
    truth = dataset[-1]['data_samples'].gt_instances
    assert truth.labels.tolist() == dataset.get_cat_ids(-1) == [0, 1]
    assert same_actor(*truth.tubelets)
    del videos['two']
    assert TubeDataset(**write_annotations(tmp_path, videos)).find_multi_label() is None


def test_wrappers_subsets_and_classes_by_name(tmp_path):
    classes = dict(classes=['c', 'b', 'a'])
    parts = []
    for name in 'ac':
        data = write_annotations(tmp_path / name, {'v': box_video(tmp_path / name, 'v', 4)}, [name])
        parts.append(TubeDataset(**data, pipeline=PLAIN, metainfo=classes, lazy_init=True))
    joined = ConcatDataset(parts)
    labels = [joined[i]['data_samples'].gt_instances.labels.item() for i in range(len(joined))]
    assert labels == [2, 2, 2, 0, 0, 0]
    assert frames_of(RepeatDataset(parts[0], times=2)) == [[0, 1], [1, 2], [2, 3]] * 2
    assert frames_of(parts[0].get_subset([2, 0])) == [[2, 3], [0, 1]]
    assert frames_of(TubeDataset(**data, indices=1)) == [[0, 1]]


def test_mmaction_transforms_fit_in(tmp_path):
    pipeline = [
        dict(type='DecodeClip'),
        dict(type='mmaction.Resize', scale=(96, 96), keep_ratio=False),
        dict(type='mmaction.Flip', flip_ratio=1),
        dict(type='mmaction.ColorJitter', brightness=0.1, contrast=0.1, hue=0),
        *PLAIN[1:],
    ]
    data = write_annotations(tmp_path, {'v': box_video(tmp_path, 'v')})
    assert_boxes_fit_pixels(TubeDataset(**data, pipeline=pipeline)[3], tolerance=1.5)


def test_damage_found_while_training_costs_only_that_clip(tmp_path):
    frames, boxes = white_box(6)
    folder = write_frames(tmp_path / 'videos/v', frames)
    (folder / '00006.png').write_bytes(b'broken')
    data = write_annotations(tmp_path, {'v': VideoTubes(6, [Tube(0, 0, boxes)])})
    assert TubeDataset(**data, pipeline=PLAIN)[4]['data_samples'].frame_inds[1] < 5


def test_held_out_videos_keep_groups_together_and_cover_the_classes():
    videos = {
        f'{label}/v_{label}_g{group:02d}_c{clip:02d}': VideoTubes(2, [still(label, 0, 2)])
        for label in range(6)
        for group in range(3 + 4 * label)
        for clip in range(1 + group % 4)
    }
    chosen = hold_out(videos, 0.2)
    assert len(chosen) / len(videos) == pytest.approx(0.2, abs=0.02)
    assert not set(map(source_of, chosen)) & set(map(source_of, videos.keys() - chosen))
    assert (
        {name[0] for name in chosen} == {name[0] for name in videos.keys() - chosen} == {*'012345'}
    )
    assert chosen == hold_out(dict(reversed(videos.items())), 0.2) != hold_out(videos, 0.2, seed=1)


@pytest.mark.parametrize('names', [['cut_c01', 'cut_c02', 'cut_c03'], ['a', 'b']])
def test_tiny_sets_still_have_both_subsets(tmp_path, names):
    videos = {name: box_video(tmp_path, name, 2, label=n % 2) for n, name in enumerate(names)}
    data = write_annotations(tmp_path, videos) | dict(held_out=0.1)
    kept, trained = TubeDataset(**data, subset='held_out').videos, TubeDataset(**data).videos
    assert len(kept) == 1
    assert sorted([*kept, *trained]) == names


@pytest.mark.parametrize(
    ('path', 'groups'), [('jhmdb/JHMDB-GT.pkl', 400), ('ucf24/pyannot.pkl', 440)]
)
def test_real_held_out_videos(shared, path, groups):
    annotations = read_tubes(shared / 'data' / path)
    videos = {name: annotations.videos[name] for name in annotations.splits['train1']}
    assert len(Counter(map(source_of, videos))) < groups
    chosen = hold_out(videos, 0.1)
    assert len(chosen) / len(videos) == pytest.approx(0.1, abs=0.02)
    assert {name.split('/')[0] for name in chosen} == set(annotations.classes)


def test_real_ucf_videos(shared, warned):
    folder = shared / 'data/ucf24'
    data = dict(ann_file=folder / 'pyannot.pkl', data_prefix=dict(video=folder / 'videos'))
    train = TubeDataset(**data, pipeline=PLAIN, skip_missing=True, cache_gb=0)
    test = TubeDataset(**data, split='test1', test_mode=True, skip_missing=True)
    assert (len(train.videos), len(test), len(train.metainfo['classes'])) == (16, 25, 24)
    assert len(train[-1]['data_samples'].gt_instances) > 0
    assert 'LongJump/v_LongJump_g04_c03: ' in warned[1]


def test_slow_videos_are_pointed_to_repack_which_cures_them(tmp_path, warned, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = replace(box_video(tmp_path, 'v', 40, 1280, 720), width=None, height=None)
    TubeDataset(**write_annotations(tmp_path, {'v': truth}), cache_gb=0)
    command = shlex.split(warned.pop().partition('radnet-mm ')[2])
    assert main(command) == 0

    data = dict(ann_file='repacked/annotations.json', data_prefix=dict(video='repacked/videos'))
    dataset = TubeDataset(**data, pipeline=PLAIN, cache_gb=0)
    video = dataset.get_data_info(0)['video']
    assert (video.width, video.height, video.num_frames) == (640, 360, 40)
    assert video.keyframe_interval <= 8
    assert not warned
    assert_boxes_fit_pixels(dataset[30])
