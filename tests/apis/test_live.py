"""Live input. The tests pace the source by the model's progress, never by the clock."""

import os
import signal
import threading
import time

import numpy as np
import pytest

from radnet_mm.commands import main
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.video import open_video, write_video
from radnet_mm.video.live import LiveFeed
from tests.apis.bright_box import BrightBoxDetector, scene
from tests.footage import encode


class Pace:
    """Lets `ratio` frames arrive for each frame that the model takes."""

    def __init__(self, monkeypatch, ratio):
        self.taken, self.ratio = 0, ratio
        self._may_arrive, self._arrived = threading.Semaphore(0), threading.Semaphore(0)
        self._running = False
        features = BrightBoxDetector.frame_features

        def paced_features(model, frames):
            if self._running:
                self.taken += 1
                self._may_arrive.release(ratio)
                for _ in range(ratio):
                    self._arrived.acquire()
            return features(model, frames)

        monkeypatch.setattr(BrightBoxDetector, 'frame_features', paced_features)

    def source(self, frames):
        self._running = True
        yield frames[0]
        for frame in frames[1:]:
            self._may_arrive.acquire()
            yield frame
            self._arrived.release()
        self._running = False
        self._arrived.release(self.ratio)


def test_a_fast_source_loses_frames_but_no_time(bright, monkeypatch, tmp_path):
    pace = Pace(monkeypatch, ratio=3)
    frames = pace.source(scene(600, (150, 300), (450, 600)))
    live = bright.live(frames, 'shine', fps=25, render=tmp_path / 'seen.mp4', max_waiting=4)
    reported = [(tube, pace.taken) for tube in live]
    found = live.finish()
    assert [tube.start for tube in found.tubes] == [tube.start for tube, _ in reported]
    np.testing.assert_allclose(
        [(tube.start, tube.end) for tube in found.tubes], [(150, 300), (450, 600)], atol=3
    )
    assert reported[0][1] < 130, 'the first tube comes when it ends, not when the source does'
    seen = open_video(tmp_path / 'seen.mp4').num_frames
    assert 200 <= seen <= 205
    assert (found.num_frames, live.dropped) == (600, 600 - seen)


def test_only_the_newest_frames_wait():
    started, done = threading.Event(), threading.Event()

    def source():
        yield scene(1)[0]
        started.wait()
        yield from scene(99)
        done.set()

    feed = LiveFeed(source(), step=2, max_waiting=3)
    frames = iter(feed)
    assert next(frames)[0] == 0
    started.set()
    done.wait()
    assert ([number for number, _ in frames], feed.dropped) == ([94, 96, 98], 46)


def test_a_failing_source_keeps_its_tubes(bright):
    def source():
        yield from scene(30, (0, 30))
        yield np.zeros(3)

    live = bright.live(source(), 'shine', max_waiting=100)
    with pytest.raises(InputError, match='A frame is'):
        list(live)
    assert [(tube.start, tube.end) for tube in live.finish().tubes] == [(0, 30)]


def test_ctrl_c_keeps_the_tube_under_way(bright_checkpoint, monkeypatch, tmp_path, capsys):
    write_video(tmp_path / 'long.mp4', scene(3000, (0, 3000)), 100)
    features, calls = BrightBoxDetector.frame_features, []

    def interrupted(model, frames):
        calls.append(None)
        if len(calls) == 40:
            signal.raise_signal(signal.SIGINT)
        return features(model, frames)

    monkeypatch.setattr(BrightBoxDetector, 'frame_features', interrupted)
    before = signal.getsignal(signal.SIGINT)
    arguments = ['--camera', tmp_path / 'long.mp4', '--checkpoint', bright_checkpoint]
    outputs = ['--out', tmp_path / 'found.json', '--render', tmp_path / 'drawn', '--every-frame']
    assert main(['detect', *map(str, arguments + outputs)]) == 0
    video = read_tubes(tmp_path / 'found.json').videos['camera']
    assert 39 <= video.tubes[0].end == video.num_frames < 3000
    assert open_video(tmp_path / 'drawn/camera.mp4').num_frames == 39
    assert 'dropped' in capsys.readouterr().out
    assert signal.getsignal(signal.SIGINT) is before


def test_a_stream_is_read_through_opencv(detect, tmp_path):
    frames = scene(30, (0, 30))
    frames[..., 1:] = 0  # The detector looks at red, which OpenCV puts last.
    stored = encode(tmp_path / 'stored.y4m', frames, 'wrapped_avframe').read_bytes()
    os.mkfifo(tmp_path / 'pipe.y4m')

    def send():
        with (tmp_path / 'pipe.y4m').open('wb', buffering=0) as pipe:
            for start in range(0, len(stored), 4096):
                pipe.write(stored[start : start + 4096])
                time.sleep(0.01)

    threading.Thread(target=send, daemon=True).start()
    detect('--camera', 'pipe.y4m', '--cfg-options', 'model.linker.min_length=2')
    video = read_tubes(tmp_path / 'found.json').videos['camera']
    assert (video.num_frames, video.fps, video.tubes[0].end) == (30, 25, 30)
    assert 'cannot be opened' in detect('--camera', 'absent', status=1)
