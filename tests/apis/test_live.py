"""Live input. The tests pace the source by the model's progress, never by the clock."""

import os
import signal
import socket
import threading
import time

import cv2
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
    timed = ((7 + number / 25, frame) for number, frame in enumerate(frames))
    monkeypatch.setattr('radnet_mm.apis.tube_inferencer.open_camera', lambda *_: timed)
    live = bright.live(0, 'shine', render=tmp_path / 'seen.mp4', max_waiting=4)
    reported = [(tube, pace.taken) for tube in live]
    found = live.finish()
    assert [tube.start for tube in found.tubes] == [tube.start for tube, _ in reported]
    np.testing.assert_allclose(
        [(tube.start, tube.end) for tube in found.tubes], [(150, 300), (450, 600)], atol=3
    )
    assert reported[0][1] < 130, 'the first tube comes when it ends, not when the source does'
    drawn = open_video(tmp_path / 'seen.mp4')
    assert (found.fps, drawn.times[-2]) == pytest.approx((25, 599 / 25))
    seen = drawn.num_frames
    assert 200 <= seen <= 205
    assert (found.num_frames, live.dropped) == (600, 600 - seen)


def test_only_the_newest_frames_wait():
    started, done = threading.Event(), threading.Event()

    def source():
        yield scene(1)[0]
        started.wait()
        yield from scene(99)
        done.set()

    feed = LiveFeed(((None, frame) for frame in source()), 50, 25, max_waiting=3)
    frames = iter(feed)
    assert next(frames)[0] == 0
    started.set()
    done.wait()
    assert ([number for number, _ in frames], feed.dropped) == ([94, 96, 98], 46)


@pytest.mark.parametrize('fps', [None, 5, 25, 100])
def test_an_iterable_waits_and_gives_the_tubes_of_a_file(bright, fps, tmp_path):
    frames, buffer = scene(300, (100, 200)), scene(1)[0]

    def refilled():
        for frame in frames:
            buffer[:] = frame
            yield buffer

    live = bright.live(refilled(), 'shine', fps=fps, render=tmp_path / 'seen.mp4')
    (tube,) = live
    assert (tube.start, tube.end, live.dropped) == (100, 200, 0)
    assert (live.result.num_frames, live.fps, live.seconds(300)) == (300, fps, fps and 300 / fps)
    assert open_video(tmp_path / 'seen.mp4').times[-1] == pytest.approx(300 / (fps or 30), abs=0.2)


def test_a_stream_with_no_times_follows_the_clock_and_fails_when_cut(bright):
    picture = cv2.imencode('.jpg', scene(1, (0, 1))[0])[1].tobytes()
    header = b'--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n' % len(picture)
    server, sent = socket.create_server(('127.0.0.1', 0)), []

    def send():
        with server, server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b'HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b')
            client.sendall(b'\r\n\r\n')
            for _ in range(20):
                client.sendall(header + picture + b'\r\n')
                sent.append(time.monotonic())
                time.sleep(0.1)

    threading.Thread(target=send, daemon=True).start()
    address = f'http://127.0.0.1:{server.getsockname()[1]}/'
    live = bright.live(address, 'shine', max_waiting=20, reconnect=0)
    with pytest.raises(InputError, match='stopped sending'):
        list(live)
    found = live.finish()
    assert (found.tubes[0].start, found.tubes[0].end) == (0, 20)
    assert found.seconds(19) == pytest.approx(sent[-1] - sent[0], abs=0.5)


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
    before = signal.default_int_handler
    signal.signal(signal.SIGINT, before)  # A job in the background starts out ignoring it.
    arguments = ['--camera', tmp_path / 'long.mp4', '--checkpoint', bright_checkpoint]
    outputs = ['--out', tmp_path / 'found.json', '--render', tmp_path / 'drawn', '--every-frame']
    assert main(['detect', *map(str, arguments + outputs)]) == 0
    video = read_tubes(tmp_path / 'found.json').videos['camera']
    assert 39 <= video.tubes[0].end == video.num_frames < 3000
    assert open_video(tmp_path / 'drawn/camera.mp4').num_frames == 39
    assert 'dropped' in capsys.readouterr().out
    assert signal.getsignal(signal.SIGINT) is before


def test_a_stream_is_read_from_a_pipe(detect, tmp_path):
    frames = scene(30, (0, 30))
    frames[..., 1:] = 0  # The detector looks at red.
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
