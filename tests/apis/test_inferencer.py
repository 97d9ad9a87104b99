"""The inferencer's times, settings and outputs."""

import csv

import numpy as np
import pytest

from radnet_mm.apis import RADNetInferencer
from radnet_mm.apis.gating import detect_within
from radnet_mm.datasets.video_rows import ClipSettings, VideoRows
from radnet_mm.engine.checkpoint import Description
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.formats.tube_csv import write_tube_csv
from radnet_mm.video import open_video
from radnet_mm.video.timing import state_assumed_rate
from radnet_mm.visualization.tubes import class_color
from tests.apis.bright_box import scene
from tests.footage import encode
from tests.video.test_timing import SLOWING


@pytest.fixture
def slowing(tmp_path):
    """Its action is five frames, from 2.6 to 3.6 seconds."""
    return open_video(encode(tmp_path / 'v.mp4', scene(60, (53, 58)), ticks=SLOWING))


def test_every_output_has_the_times_of_uneven_video(bright, slowing, tmp_path):
    result = bright(slowing, classes='shine', out_dir=tmp_path / 'out')
    (tube,) = result['predictions'][0]['tubes']
    assert (tube['start'], tube['end']) == (53, 58)
    assert (tube['start_time'], tube['end_time']) == pytest.approx((2.6, 3.6))
    write_tube_csv(read_tubes(tmp_path / 'out/tubes.json'), tmp_path / 'tubes.csv')
    rows = csv.DictReader((tmp_path / 'tubes.csv').read_text().splitlines())
    assert [row['time'] for row in rows] == ['2.600', '2.800', '3.000', '3.200', '3.400']
    np.testing.assert_allclose(open_video(*result['visualization']).times, slowing.times, atol=1e-4)


def test_proposals_and_features_follow_the_timestamps(bright, slowing):
    found = detect_within(bright.detect, slowing, np.array([[2.6, 3.6]]), margin=0)
    assert (found.tubes[0].start, found.tubes[0].end, found.seconds(53)) == (
        53,
        58,
        pytest.approx(2.6),
    )
    rows = VideoRows(slowing, ClipSettings(clip_len=1, stride=5, fps=5))
    assert rows.frame_numbers(0, len(rows)).ravel().tolist() == [10, 35, 52, 57]


def test_slow_video_reaches_the_model_at_its_rate(bright, caplog):
    (tube,) = bright.detect(scene(15, (5, 10)), 'shine', fps=5).tubes
    assert (tube.start, tube.end) == (5, 10)
    assert 'too little of the motion' in caplog.text


def test_an_assumed_rate_is_stated(bright, caplog):
    state_assumed_rate.cache_clear()
    bright.detect(scene(3), fps=25)
    assert not caplog.text
    bright.detect(scene(3))
    assert 'as if at 25 a second' in caplog.text


def test_a_damaged_file_is_named(bright, tmp_path, caplog):
    path = encode(tmp_path / 'cut.mkv', scene(99, (0, 99)), 'ffv1')
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert bright(path)['predictions'][0]['tubes']
    assert caplog.text.count('cut.mkv: is damaged') == 1


@pytest.mark.parametrize(
    'options', [{'model.linker.trim': False}, {'model.linker': {'trim': False}}]
)
def test_an_option_turns_trimming_off(bright_checkpoint, options):
    inferencer = RADNetInferencer(bright_checkpoint, cfg_options=options)
    (tube,) = inferencer.detect(scene(90, (30, 70)), 'shine').tubes
    assert (tube.start, tube.end) == (0, 90)


def test_an_iterator_of_frames_is_drawn_as_it_is_read(bright):
    (drawn,) = bright(iter(scene(40, (20, 40))), return_vis=True)['visualization']
    assert [frame.any() for frame in drawn] == [False] * 20 + [True] * 20
    assert (len(drawn), tuple(drawn[-1][30, 16])) == (40, class_color(0))
    assert bright.detect(iter(scene(20, (0, 20)))).tubes


def test_the_checkpoints_threshold_is_drawn_and_written(bright_checkpoint, monkeypatch, tmp_path):
    read = Description.read_from

    def with_threshold(*arguments):
        description = read(*arguments)
        description.metainfo['threshold'] = 0.1
        return description

    monkeypatch.setattr(Description, 'read_from', with_threshold)
    inferencer = RADNetInferencer(bright_checkpoint)
    result = inferencer(scene(20, (0, 20)), classes='=faint', out_dir=tmp_path, return_vis=True)
    assert tuple(result['visualization'][0][0][30, 16]) == class_color(1)
    assert read_tubes(tmp_path / 'tubes.json').threshold == 0.1


def test_out_dir_replaces_only_unedited_results(bright, tmp_path):
    for count in (2, 3):
        bright(scene(count), out_dir=tmp_path)
    (tmp_path / 'tubes.json').write_text('my labels')
    with pytest.raises(InputError, match='has been changed'):
        bright(scene(2), out_dir=tmp_path)
    assert (tmp_path / 'tubes.json').read_text() == 'my labels'
    bright(scene(2), out_dir=tmp_path, overwrite=True)
    assert read_tubes(tmp_path / 'tubes.json').videos['frames_0'].num_frames == 2
