import codecs
import json

import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from tests.tube_samples import assert_same_videos, one_video, random_pair, still


def document(video=(), tube=(), **fields):
    tubes = [{'label': 'run', 'start': 2, 'boxes': [[1, 2, 3, 4]], **dict(tube)}]
    videos = {'clip': {'num_frames': 9, 'tubes': tubes, **dict(video)}}
    return {'format': 'radnet-tubes', 'version': 1, 'classes': ['run'], 'videos': videos, **fields}


def test_every_float32_survives_the_file(tmp_path):
    rng = np.random.default_rng(0)
    rows = (rng.random((2000, 7)) * 10.0 ** rng.integers(-9, 4, (2000, 7))).astype(np.float32)
    rows[:, 0], rows[:, 1] = np.arange(2000) * 4999, 1
    name = 'dossier/été "1.0,\n'
    video = VideoTubes(np.int64(9), [Tube(1, 3, rows[:, 3:], 0.1 + 0.2)], 32, 24, 29.97, rows)
    written = TubeSet(['a', 'ü'], {name: video, 'empty': VideoTubes(0)}, {'test1': [name]})
    write_tube_file(written, tmp_path / 'tubes.json')
    read = read_tubes(tmp_path / 'tubes.json')
    assert_same_videos(read, written)
    assert (read.splits, read.videos[name].fps) == (written.splits, 29.97)
    np.testing.assert_array_equal(read.videos[name].detections, rows)
    first = json.loads((tmp_path / 'tubes.json').read_bytes())['videos'][name]['detections'][0]
    assert [type(value) for value in first[:2]] == [int, int]


def test_scores_of_any_size_survive_and_short_numbers_stay_short(tmp_path):
    scores = np.random.default_rng(0).integers(0, 2**32, 20_000, np.uint32).view(np.float32)
    scores = [*scores[np.isfinite(scores)], *2.0 ** np.arange(-149, 128)]
    written = one_video(detections=[[0, 0, score, 0.1, 10.3, 319.99, 240] for score in scores])
    write_tube_file(written, tmp_path / 'tubes.json')
    assert read_tubes(tmp_path / 'tubes.json').videos['clip'].detections[:, 2].tolist() == scores
    assert ',0.1,10.3,319.99,240.0]' in (tmp_path / 'tubes.json').read_text()


@pytest.mark.parametrize(
    'resave',
    [
        lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True).encode(),
        lambda text: codecs.BOM_UTF8 + text,
        lambda text: text.replace(b'\n', b'\r\n'),
        lambda text: text.replace(b',"tubes"', b',\n"tubes"'),
        lambda text: text.replace(b'},\n', b'} ,\n'),
        lambda text: text.replace(b'\n}}\n', b'\n},"notes":{\n"a":{"b":1}\n}}\n'),
    ],
)
def test_any_layout_of_the_json_reads_the_same(tmp_path, resave):
    _, results = random_pair(1)
    path = tmp_path / 'tubes.json'
    write_tube_file(results, path)
    path.write_bytes(resave(path.read_bytes()))
    assert_same_videos(read_tubes(path), results)


def test_a_file_cut_after_a_whole_video_is_refused(tmp_path):
    path = tmp_path / 'tubes.json'
    write_tube_file(random_pair(1)[1], path)
    path.write_bytes(b''.join(path.read_bytes().splitlines(keepends=True)[:2]))
    with pytest.raises(InputError, match='not whole JSON'):
        read_tubes(path)


@pytest.mark.parametrize(
    ('content', 'message'),
    [
        (document(version=2, videos=[]), 'version 2'),
        ({'results': {}}, 'not a tube file'),
        (document(classes=['run', 'run']), 'listed twice'),
        (document(splits={'test1': ['other']}), "'test1' lists 'other'"),
        (document(tube={'label': 'ski'}), "video 'clip'.*'ski'"),
        (document(tube={'start': -1}), r'tubes\[0\]\.start'),
        (document(tube={'start': 4_000_000_000}), r'tubes\[0\]\.start'),
        (document(tube={'boxes': [[1, 2, 3]]}), r'boxes\[0\]'),
        (document(tube={'boxes': []}), 'boxes'),
        (document(tube={'boxes': [[1, 2, 3, 'nan']]}), 'finite'),
        (document(tube={'score': 'nan'}), 'score'),
        (document(video={'detections': [[0, 1, 0.5, 1, 2, 3, 4]]}), 'class from 0 to 0'),
        (document(video={'detections': [[0.5, 0, 0.5, 1, 2, 3, 4]]}), 'frame 0.5'),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, content, message):
    (tmp_path / 'bad.json').write_text(json.dumps(content))
    with pytest.raises(InputError, match=rf'bad\.json: .*{message}'):
        read_tubes(tmp_path / 'bad.json')


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / 'tubes.json'
    path.write_text('old')
    with pytest.raises(InputError, match=r"video 'clip'.*not a finite number"):
        write_tube_file(one_video(still(0, 2, (0, 0, np.nan, 1))), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ['old']
