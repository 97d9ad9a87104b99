"""Frames' times, sampling by them, and files that end early."""

from fractions import Fraction

import av
import numpy as np
import pytest

from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import open_video, writer_like
from radnet_mm.video.in_memory import FramesInMemory
from radnet_mm.video.part import VideoPart
from radnet_mm.video.sampling import SampledVideo, at_rate
from tests.footage import encode, panning

#: In 25ths of a second: two seconds at 25 frames a second, then two at 5.
SLOWING = np.r_[0:50, 50:100:5]


def record(path, count, codec, rate, ticks=None, sound_seconds=0):
    """Frames at `ticks` of `1 / rate`, with silence that may outlast them."""
    with av.open(str(path), 'w') as container:
        video = container.add_stream(codec, rate=rate, width=64, height=48)
        if sound_seconds:
            sound = container.add_stream('aac', rate=8000, layout='mono')
            silence = np.zeros((1, 8000 * sound_seconds), np.float32)
            samples = av.AudioFrame.from_ndarray(silence, 'fltp', 'mono')
            samples.sample_rate, samples.pts = 8000, 0
            container.mux(sound.encode(samples) + sound.encode(None))
        for number, image in enumerate(panning(count)):
            frame = av.VideoFrame.from_ndarray(image, format='rgb24')
            frame.pts = number if ticks is None else int(ticks[number])
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
    return path


def test_a_browser_recording_has_the_rate_of_its_timestamps(tmp_path):
    ticks = np.arange(24) * 1000 // 12 + np.random.default_rng(0).integers(0, 15, 24)
    video = open_video(record(tmp_path / 'v.webm', 24, 'libvpx', 1000, ticks))
    assert (video.fps, video.times[-1]) == pytest.approx((12, 2), rel=0.02)
    assert at_rate(video, 12) is video


@pytest.mark.parametrize(
    ('name', 'codec', 'rate'),
    [
        ('v.h264', 'libx264', 50),
        ('v.m2v', 'mpeg2video', Fraction(30000, 1001)),
        ('v.mkv', 'libx264', Fraction(30000, 1001)),
    ],
)
def test_raw_streams_and_rounded_timestamps_give_the_exact_rate(tmp_path, name, codec, rate):
    path = record(tmp_path / name, 20, codec, rate)
    assert open_video(path).timing == (float(rate), None)
    assert open_video(path, fps=10).times[-1] == 2


def test_a_stream_that_states_no_rate_has_none(tmp_path):
    assert (
        open_video(encode(tmp_path / 'v.mjpeg', panning(30), 'mjpeg', None, 'yuvj420p')).fps is None
    )


def test_joined_recordings_count_on(tmp_path):
    path = encode(tmp_path / 'v.ts', panning(50))
    path.write_bytes(path.read_bytes() * 2)
    video = open_video(path)
    assert video.times[-1] == pytest.approx(video.num_frames / 25, abs=0.1)
    assert video.num_frames > 90


def test_uneven_times_reach_parts_and_copies(tmp_path):
    video = open_video(encode(tmp_path / 'v.mp4', panning(60), ticks=SLOWING))
    assert video.frame_at(np.array([1, 2, 3.1, 9])).tolist() == [25, 50, 55, 60]
    assert (video.fps, video.with_tubes().seconds(55)) == pytest.approx((15, 3))
    np.testing.assert_allclose(VideoPart(video, 49, 52).times, [0, 0.04, 0.24, 0.44])
    with writer_like(tmp_path / 'copy.mp4', video) as write:
        for frame in video.frames():
            write(frame)
    copy = open_video(tmp_path / 'copy.mp4')
    np.testing.assert_allclose(copy.times, video.times, atol=1e-4)
    assert copy.damage is None


@pytest.mark.parametrize(
    ('fps', 'numbers'),
    [(20, [0, 1, 2, 3]), (25, [0, 1, 2, 3]), (60, [0, 2]), (15, [0, 0.5, 1, 1.5, 2, 2.5, 3, 3])],
)
def test_even_video_is_sampled_by_a_whole_ratio(fps, numbers):
    frames = np.arange(0, 40, 10, np.uint8)[:, None, None, None] * np.ones((2, 2, 3), np.uint8)
    sampled = at_rate(FramesInMemory(frames, fps), 30)
    for seen in (sampled.frames(), sampled.read(range(len(numbers)))):
        assert [frame[0, 0, 0] / 10 for frame in seen] == numbers


def test_results_return_to_skipped_and_faded_frames():
    sampled = SampledVideo(FramesInMemory(panning(4), 10), np.array([1, 0, 3, 1]))
    boxes = np.float32([0, 2, 3, 4, 9])[:, None].repeat(4, 1)
    rows = np.column_stack([np.arange(5), np.zeros(5), np.ones(5), boxes])
    found = VideoTubes(
        5, [Tube(0, 0, boxes), Tube(0, 2, boxes[2:3]), Tube(0, 2, boxes[2:])], detections=rows
    )
    found = sampled.on_source_frames(found)
    whole, brief, late = found.tubes
    assert (whole.boxes[:, 0].tolist(), brief.start, brief.end) == ([0, 1, 2, 9], 2, 3)
    assert (late.start, late.end) == (3, 4)
    assert found.detections[:, [0, 3]].tolist() == [[0, 0], [1, 0], [2, 2], [3, 9]]


@pytest.mark.parametrize('name', ['v.mp4', 'v.mkv', 'v.avi', 'v.flv'])
def test_a_file_cut_between_two_frames_is_named(tmp_path, name):
    path = tmp_path / name
    with writer_like(tmp_path / 'v.mp4', FramesInMemory(panning(60), 25)) as write:
        for frame in panning(60):
            write(frame)
    if name != 'v.mp4':
        encode(path, panning(60))
    with av.open(str(path)) as container:
        cut = list(container.demux(video=0))[30].pos
    path.write_bytes(path.read_bytes()[:cut])
    video = open_video(path)
    assert 25 < len(list(video.frames())) <= 30
    assert name in VideoPart(video, 0, 5).damage


@pytest.mark.parametrize('name', ['v.mp4', 'v.mkv'])
def test_sound_that_goes_on_is_no_damage(tmp_path, name):
    video = open_video(record(tmp_path / name, 25, 'libx264', 25, sound_seconds=3))
    assert (video.damage, video.times[-1]) == (None, 1)
