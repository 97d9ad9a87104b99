"""Temporal annotations, results and features as files."""

import json
from contextlib import suppress

import h5py
import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.formats import write_tube_file
from radnet_mm.formats.activitynet import read_results, write_results
from radnet_mm.formats.features import Features, find_features, find_record
from radnet_mm.formats.segment_readers import holds_segments, read_segments
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.structures.segments import SegmentSet, VideoSegments

ACTIONS = [dict(segment=[1, 2.5], label='Run'), dict(segment=['4', 6], label='Walk')]
FEATURES = np.arange(12, dtype=np.float32).reshape(4, 3) / 4


def write_all_forms(folder):
    (folder / 'thumos/test').mkdir(parents=True)
    (folder / 'thumos/test/Run_test.txt').write_text('v  1.0 2.5\n')
    (folder / 'thumos/test/Walk_test.txt').write_bytes(b'\xef\xbb\xbf\r\nv\t4,0\t6,0\r\n')
    (folder / 'thumos/test/Ambiguous_test.txt').write_text('v 7 8\nw 0 1\n')
    video = dict(subset='test', duration=9, annotations=ACTIONS)
    (folder / 'database.json').write_text(json.dumps({'database': {'v': video}}))
    (folder / 'flat.json').write_text(
        json.dumps({'v': dict(duration_second=9, annotations=ACTIONS)})
    )
    tubes = [Tube(0, 10, np.ones((15, 4))), Tube(1, 40, np.ones((20, 4)))]
    write_tube_file(TubeSet(['Run', 'Walk'], {'v': VideoTubes(90, tubes)}), folder / 'tubes.json')


@pytest.mark.parametrize('name', ['thumos', 'database.json', 'flat.json', 'tubes.json'])
def test_every_form_gives_the_same_segments(tmp_path, name):
    write_all_forms(tmp_path)
    annotations = read_segments(tmp_path / name, fps=10)
    video = annotations.videos['v']
    assert annotations.classes == ['Run', 'Walk']
    assert (video.times.tolist(), video.labels.tolist()) == ([[1, 2.5], [4, 6]], [0, 1])
    assert video.duration == (None if name == 'thumos' else 9)


@pytest.mark.parametrize(
    ('name', 'places'),
    [
        ('thumos', ['Run_test.txt: line 3', 'Run_test.txt: line 5']),
        ('bad.json', ["video 'v': annotations[0]", "video 'v': annotations[3]", "video 'w'"]),
    ],
)
def test_a_bad_record_is_located_and_skipped(tmp_path, caplog, name, places):
    write_all_forms(tmp_path)
    rows = ['end video start', '2.5 v 1', '3 v 8', '2 u 1', '4 v soon']
    (tmp_path / 'thumos/test/Run_test.txt').write_text('\n'.join(rows))
    actions = [dict(segment=[8, 3]), *ACTIONS, dict(segment=[1])]
    (tmp_path / 'bad.json').write_text(json.dumps({'v': dict(annotations=actions), 'w': {}}))
    assert read_segments(tmp_path / name).videos['v'].times.tolist() == [[1, 2.5], [4, 6]]
    assert all(place in caplog.text for place in [*places, 'Left out or assumed'])


def test_tubes_need_a_frame_rate(tmp_path):
    write_all_forms(tmp_path)
    with pytest.raises(InputError, match=r"tubes\.json: video 'v' states no frame rate"):
        read_segments(tmp_path / 'tubes.json')


def test_tube_spans_follow_the_frames_times():
    video = VideoTubes(3, [Tube(0, 1, np.ones((1, 4)))], fps=1, times=np.array([0, 0.1, 2, 3]))
    write_tube_file(TubeSet(['Run'], {'v': video}), 'tubes.json')
    assert read_segments('tubes.json').videos['v'].times.tolist() == [[0.1, 2]]


def test_thumos_as_published(shared):
    annotations = read_segments(shared / 'data/thumos14')
    tested = [annotations.videos[name] for name in annotations.splits['test']]
    assert (sum(map(bool, tested)), sum(map(len, tested))) == (212, 3358)
    assert len(annotations.classes) == 20


@pytest.mark.parametrize('labels', [None, np.array([0, 1])])
def test_results_read_back_the_same(tmp_path, labels):
    video = VideoSegments(np.array([[0.1, 1 / 3], [2, 3]]), np.array([0.7, 1e-9]), labels)
    classes = [] if labels is None else ['é"', 'b']
    empty = video.take(slice(0))
    write_results(SegmentSet(classes, {'a/"b': video, 'none': empty}), tmp_path / 'r.json')
    assert holds_segments(tmp_path / 'r.json')
    results = read_results(tmp_path / 'r.json')
    assert (results.classes, len(results.videos['none'])) == (classes, 0)
    np.testing.assert_equal(vars(results.videos['a/"b']), vars(video))


@pytest.mark.parametrize(
    ('rows', 'message'),
    [
        ([dict(segment=[2, 1], score=1)], 'ends before it starts'),
        ([dict(segment=[1, 2])], 'score'),
        ([dict(segment=[1, 1e99], score=1)], 'segment'),
        ([dict(segment=[1, 2], score='nan')], 'score'),
        ([dict(segment=[1, 2], score=1), dict(segment=[1, 2], score=1, label='a')], 'no label'),
    ],
)
def test_faulty_results_are_named(tmp_path, rows, message):
    (tmp_path / 'r.json').write_text(json.dumps({'results': {'v': rows}}))
    with pytest.raises(InputError, match=rf"r\.json: video 'v'.*{message}"):
        read_results(tmp_path / 'r.json')


def write_feature_forms(folder):
    np.save(folder / 'array.npy', FEATURES.astype(np.float64))
    np.savetxt(folder / 'named.csv', FEATURES, delimiter=',', header='f0,f1,f2', comments='')
    np.savetxt(folder / 'numbered.csv', FEATURES, delimiter=',', header='0,1,2', comments='')
    lines = [';'.join(str(value).replace('.', ',') for value in row) for row in FEATURES]
    (folder / 'european.CSV').write_text('\ufeff' + '\r\n\r\n'.join(lines))
    with h5py.File(folder / 'all.hdf5', 'w') as file:
        file['stored/c3d_features'] = FEATURES


def test_every_form_gives_the_same_features(tmp_path):
    write_feature_forms(tmp_path)
    found = find_features(tmp_path)
    assert set(found) == {'array', 'named', 'numbered', 'european', 'stored'}
    for features in found.values():
        assert (len(features), features.channels) == (4, 3)
        assert features.read(2, 5).tolist() == [*FEATURES[2:].tolist(), [0, 0, 0]]


@pytest.mark.parametrize(
    ('array', 'message'),
    [
        (np.zeros(4), 'rows by channels'),
        (np.zeros((0, 4)), 'rows by channels|whole .npy'),
        (np.array([[{}]]), 'whole .npy'),
        (np.array([[0], [np.nan]]), 'row 1 holds a value that is not a finite'),
    ],
)
def test_faulty_features_are_named(tmp_path, array, message):
    np.save(tmp_path / 'a.npy', array)
    with pytest.raises(InputError, match=rf'a\.npy: .*({message})'):
        Features(tmp_path / 'a.npy').read(0, 2)


def test_a_later_record_is_refused(tmp_path):
    (tmp_path / 'features.json').write_text('{"version": 2, "seconds_per_row": 1}')
    with pytest.raises(InputError, match='only version 1'):
        find_record(tmp_path)


@pytest.mark.filterwarnings('ignore')
@pytest.mark.parametrize(
    'name', ['database.json', 'thumos/test/Run_test.txt', 'r.json', 'array.npy', 'named.csv']
)
def test_damage_gives_a_clear_error_or_a_result(tmp_path, name):
    write_all_forms(tmp_path)
    write_feature_forms(tmp_path)
    write_results(read_segments(tmp_path / 'flat.json'), tmp_path / 'r.json')
    path = tmp_path / name
    read = {
        'database.json': read_segments,
        'r.json': read_results,
        'thumos/test/Run_test.txt': lambda path: read_segments(path.parent),
    }.get(name, lambda path: list(Features(path).chunks(99)))
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 200
    for _ in range(refused):
        place = rng.integers(len(whole))
        noise = bytes(rng.choice(list(b'-.,e9"[]{}\n \x00\xff'), rng.integers(3)).tolist())
        path.with_name('next').write_bytes(whole[:place] + noise + whole[place + rng.integers(9) :])
        path.with_name('next').replace(path)
        with suppress(InputError):
            read(path)
            refused -= 1
    assert refused > 20
