import hashlib
import shutil

import pytest

from radnet_mm.commands import main
from radnet_mm.formats import read_tubes, split_labels, write_tube_file
from radnet_mm.structures import TubeSet, VideoTubes
from radnet_mm.structures.splitting import source_of, split_videos
from tests.formats.label_samples import MOT, YOWO, convert, write
from tests.tube_samples import random_pair, still


def labelled(names, num_classes=2):
    """The videos take the classes in turn."""
    videos = {
        name: VideoTubes(5, [still(0, 5, label=n % num_classes)]) for n, name in enumerate(names)
    }
    return TubeSet([f'action{n}' for n in range(num_classes)], videos)


def numbered(count):
    return [f'v{n}' for n in range(count)]


@pytest.mark.parametrize(
    ('names', 'recordings'),
    [
        (['match1_clip03', 'match1-Clip4', 'match1clip5_wave', 'match2_clip03'], 2),
        (['cam_part2', 'cam (part 3)', 'cam_part1_seg2', 'sit/cam_part4', 'day2/cam_part1'], 2),
        (['match1/clip1', 'match1/clip2', 'match2/clip1'], 2),
        (['clip1', 'clip2', 'sit/clip1', 'sit/clip2', 'all/clip1', 'all/clip2'], 6),
        (['sit_clip1', 'sit_clip2', 'eclip1', 'eclip2', 'video_1', 'video_2'], 6),
    ],
)
def test_names_show_the_recording(names, recordings):
    assert len({source_of(name, ['sit']) for name in names}) == recordings


def test_recordings_stay_together():
    write_tube_file(labelled(f'match{m}_clip{c:02}' for m in range(9) for c in range(4)), 'a.json')
    train, test = ({name[:6] for name in names} for names in convert('a.json').splits.values())
    assert train and test and not train & test


@pytest.mark.parametrize('seed', range(8))
def test_each_class_is_on_both_sides_whatever_the_order(seed):
    labels = labelled(numbered(7), 4)
    splits = split_labels(labels, seed=seed).splits
    train, test = ({labels.videos[n].tubes[0].label for n in names} for names in splits.values())
    assert (train, test) == ({0, 1, 2, 3}, {0, 1, 2})
    backwards = TubeSet(labels.classes, dict(reversed(labels.videos.items())))
    assert split_labels(backwards, seed=seed).splits == splits


def test_a_video_keeps_its_side_as_videos_are_added():
    before = {'train1': [], 'test1': []}
    for count in (1, 2, 4, 5, 9, 40):
        write_tube_file(labelled(numbered(count)), 'a.json')
        assert main(['convert', 'a.json', '--out', f'{count}.json']) == 0
        after = read_tubes(f'{count}.json').splits
        assert all(set(before[split]) <= set(after[split]) for split in before)
        before = after


def test_larger_sets_keep_their_sides_with_no_memory():
    few, many = (split_labels(labelled(numbered(count))).splits for count in (60, 600))
    assert all(set(few[split]) <= set(many[split]) for split in few)
    assert len(many['test1']) == pytest.approx(120, abs=25)
    assert split_labels(labelled(numbered(60)), seed=1).splits != few


def test_an_output_that_was_dealt_otherwise_keeps_its_sides():
    labels = labelled(numbered(20))
    splits = {'train1': numbered(10)[5:], 'test1': numbered(5)}
    write_tube_file(TubeSet(labels.classes, labels.videos, splits), 'old.json')
    after = split_labels(labels, out='old.json').splits
    assert all(set(splits[split]) <= set(after[split]) for split in splits)


def test_given_splits_stay_unless_a_share_is_asked_for():
    annotations, results = random_pair(0)
    write_tube_file(annotations, 'truth.json')
    write_tube_file(results, 'results.json')
    assert convert('truth.json').splits == annotations.splits
    assert convert('truth.json', '--test-share', 0).splits['train1'] == ['v0', 'v1', 'v2']
    assert convert('results.json').splits == {}


def test_a_new_clip_joins_its_recordings_given_split():
    labels = labelled(['a_part1', 'b_part1', 'a_part2', 'b_part2'])
    given = TubeSet(labels.classes, labels.videos, {'train1': ['a_part1'], 'val1': ['b_part1']})
    assert split_labels(given).splits['val1'] == ['b_part1', 'b_part2']


def test_files_folders_and_lists_give_splits():
    expected = {'train1': ['a'], 'val1': ['b']}
    paths = write('ava_train_v2.csv', 'a,1,0,0,1,1,1,0'), write('val.csv', 'b,1,0,0,1,1,1,0')
    assert convert(*paths, '--format', 'multisports', '--size', 9, 9).splits == expected
    assert convert(write('train/a.txt', MOT), write('val/b.txt', MOT)).splits == expected
    write('mot/train/a/gt/gt.txt', MOT)
    shutil.copytree('mot/train/a', 'mot/val/b')
    assert convert('mot').splits == expected
    for name, kind in (('a', 'test'), ('b', 'train')):
        write(f'yowo/labels/run/{name}/00001.txt', YOWO)
        write(f'yowo/{kind}list.txt', f'labels/run/{name}/00001.txt\r\n')
    for given in ('yowo', 'yowo/labels'):
        assert convert(given).splits == {'train1': ['run/b'], 'test1': ['run/a']}


def test_a_file_named_after_its_video_gives_no_split():
    assert convert(write('test_drive.txt', MOT)).splits['train1'] == ['test_drive']


def test_jhmdb_holds_out_the_videos_that_checkpoints_were_validated_on(shared):
    labels = read_tubes(shared / 'data/jhmdb/JHMDB-GT.pkl')
    chosen = split_videos({name: labels.videos[name] for name in labels.splits['train1']}, 0.1)
    assert len(chosen) == 67
    assert hashlib.sha256('\n'.join(sorted(chosen)).encode()).hexdigest()[:16] == '590293e86b4c4508'
