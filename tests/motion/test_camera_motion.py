import csv
import tracemalloc

import cv2
import numpy as np
import pytest
from scipy.stats import spearmanr

from radnet_mm.commands import main
from radnet_mm.formats import read_tubes
from radnet_mm.formats.ranks import read_ranks
from radnet_mm.motion.rank import CameraMotion, measure_camera_motion
from radnet_mm.motion.shake import ShakenVideo, seed_of
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import locate_videos, open_video, write_video
from reference.camera_motion import plain_rank
from tests.footage import panning, texture, write_annotations

JERKS = np.array([0, 1, 6, 7, 12, 13, 18, 19, 24, 25])


def film(path, frames):
    write_video(path, frames, 25)
    return open_video(path)


def moved(offsets, zoom=1):
    scene = cv2.resize(texture(320, 240, grain=10), None, fx=zoom, fy=zoom)
    return [np.roll(scene, zoom * offset, axis=1) for offset in offsets]


def jerky_actor():
    """A large actor before a still camera, and its tube."""
    frames = np.stack(moved([0] * len(JERKS)))
    for frame, x in zip(frames, JERKS + 40):
        frame[20:220, x : x + 180] = texture(180, 200, seed=1, grain=10)
    boxes = np.float32([[x, 20, x + 180, 220] for x in JERKS + 40])
    return frames, boxes


def test_rank_is_the_summed_change_of_flow_over_the_frames():
    motion = CameraMotion(np.array([1.0, 4.0, 2.0]))
    assert (motion.rank, motion.stabilisation_rank) == ((3 + 2) / 4, None)


@pytest.mark.parametrize('zoom', [1, 3])
def test_known_motion_at_any_frame_size(tmp_path, zoom):
    video = film(tmp_path / 'v.mp4', moved(JERKS, zoom))
    motion = measure_camera_motion(video, stabilisation=True)
    np.testing.assert_allclose(motion.flow, np.diff(JERKS), atol=0.2)
    np.testing.assert_allclose(motion.transform_sizes, np.diff(JERKS), atol=0.2)
    assert motion.rank == pytest.approx(plain_rank(video.path), rel=0.06)
    np.testing.assert_allclose(measure_camera_motion(video, workers=3).flow, motion.flow, 1e-6)


def test_steady_pan_ranks_below_mild_jitter(tmp_path):
    pan = measure_camera_motion(film(tmp_path / 'pan.mp4', moved(range(0, 120, 6))), None, 0, True)
    still = film(tmp_path / 'still.mp4', moved([0] * 20))
    jitter = measure_camera_motion(ShakenVideo(still, 'mild', 0), stabilisation=True)
    assert pan.rank < jitter.rank / 10
    assert pan.stabilisation_rank == pytest.approx(6 * 19 / 20, rel=0.05)


def test_repeated_frames_do_not_make_a_pan_look_shaky(tmp_path):
    film(tmp_path / 'v.mp4', moved(np.repeat(range(0, 36, 6), [2, 1, 3, 2, 1, 2])))
    ranks = []
    for options in (['--keep-repeats'], [], ['--skip-repeats']):
        main(['camera_motion', str(tmp_path / 'v.mp4'), '--out', str(tmp_path / 'r.csv'), *options])
        ranks.append(read_ranks(tmp_path / 'r.csv')['v'])
        assert (tmp_path / 'r.csv').read_text().endswith(',5,no\n')
    assert ranks[0] > 3 > 0.1 > ranks[1] == ranks[2]
    assert not CameraMotion(np.array([0, 0, 0, 0, 5, 5, 0, 0, 0, 0, 0, 0, 0, 5, 5])).repeats.any()


def test_actors_are_masked_by_annotations_tubes_or_detections(tmp_path):
    frames, boxes = jerky_actor()
    video = film(tmp_path / 'v.mp4', frames)
    unmasked = measure_camera_motion(video).rank
    rows = np.column_stack([np.arange(10), np.zeros(10), np.full(10, 0.9), boxes])
    for actors in (
        VideoTubes(10, [Tube(0, 0, boxes / 2)], 160, 120),
        VideoTubes(10, [Tube(0, 0, boxes, 0.9)]),
        VideoTubes(10, detections=rows),
    ):
        assert measure_camera_motion(video, actors).rank < unmasked / 5
    unsure = VideoTubes(10, [Tube(0, 0, boxes, 0.1)])
    assert measure_camera_motion(video, unsure).rank == pytest.approx(unmasked)


@pytest.mark.parametrize('count', [1, 2, 5])
def test_blank_and_very_short_videos_rank_zero(tmp_path, count):
    video = film(tmp_path / 'v.mp4', np.zeros((count, 16, 400, 3), np.uint8))
    motion = measure_camera_motion(video, stabilisation=True)
    assert (motion.rank, motion.stabilisation_rank, motion.num_frames) == (0, 0, count)


def test_memory_does_not_grow_with_length(tmp_path):
    peaks = []
    for count in (30, 300):
        video = film(tmp_path / f'{count}.mp4', panning(count))
        tracemalloc.start()
        measure_camera_motion(video, workers=2)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 270 * 160 * 120 / 5


def test_command_ranks_plots_and_names_the_unreadable(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames, boxes = jerky_actor()
    film(tmp_path / 'videos/a/actor.mp4', frames)
    film(tmp_path / 'videos/=jerky, $x^$.mp4', moved(JERKS))
    (tmp_path / 'videos/bad.avi').write_text('no video')
    write_annotations(tmp_path, {'a/actor': VideoTubes(10, [Tube(0, 0, boxes)])})
    options = ['--annotations', 'tubes.json', '--stabilisation', '--out', 'masked.csv']
    assert main(['camera_motion', 'videos', *options]) == 1
    assert 'bad.avi: cannot be read' in capsys.readouterr().err
    header, first, second = csv.reader((tmp_path / 'masked.csv').read_text().splitlines())
    assert header == [
        'video',
        'rank',
        'mean_flow',
        'stabilisation_rank',
        'frames',
        'repeats',
        'masked',
    ]
    assert (first[0], first[4:], second[4:]) == (
        "'=jerky, $x^$",
        ['10', '0', 'no'],
        ['10', '0', 'yes'],
    )
    ranks = read_ranks('masked.csv')
    assert ranks['=jerky, $x^$'] > 3 > 0.3 > ranks['a/actor']

    plots = ['--histogram', 'h.svg', '--compare', 'masked.csv', '--curve', 'c.svg']
    assert main(['camera_motion', 'videos/=jerky, $x^$.mp4', '--out', 'one.csv', *plots]) == 0
    assert '2 videos of masked.csv' in (tmp_path / 'h.svg').read_text()
    assert '=jerky, $x^$: rank 3.' in (tmp_path / 'c.svg').read_text()


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ('--curve c.png', 'one video, but 2'),
        ('--histogram h.txt', 'ends in .png'),
        ('--split test1', 'needs --annotations'),
        ('--annotations tubes.json', "names 'other'; the videos are 'a', 'b'"),
        ('--out videos/a.mp4', 'already an input'),
    ],
)
def test_command_refuses_before_working(tmp_path, capsys, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    for name in 'ab':
        film(tmp_path / f'videos/{name}.mp4', panning(2))
    write_annotations(tmp_path, {'other': VideoTubes(2)})
    assert main(['camera_motion', 'videos', '--out', 'r.csv', *options.split()]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / 'r.csv').exists()


def test_rank_follows_the_strength_of_shake_on_real_clips(shared):
    annotations = read_tubes(shared / 'data/jhmdb/JHMDB-GT.pkl')
    paths = locate_videos(shared / 'data/jhmdb/videos', annotations.splits['train1'][::60])
    strengths, correlations = (0, 0.25, 0.5, 1), []
    for name, path in paths.items():
        videos = [ShakenVideo(open_video(path), s, seed_of(name, 0)) for s in strengths]
        truth = annotations.videos[name]
        ranks = [measure_camera_motion(video, video.shake.tubes(truth)).rank for video in videos]
        correlations.append(spearmanr(strengths, ranks)[0])
    assert np.mean(correlations) >= 0.9
