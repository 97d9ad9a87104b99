"""Events, current people and reconnecting, with every kind of linker and with stages."""

import json
import socket
import threading
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from radnet_mm.apis import RADNetInferencer
from radnet_mm.commands import main
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.video import write_video
from radnet_mm.video.camera import open_camera
from tests.apis.bright_box import scene
from tests.models.test_pipeline import model
from tests.tube_samples import assert_same_tubes, outline

ACTORS = dict(linker=dict(type='ActorLinker', trim=True, trim_cost=0.5))
STAGES = dict(stages=dict(colour=dict(type='ColourStage')))
MODELS = pytest.mark.parametrize(
    ('options', 'delay'), [({}, 25), (ACTORS, 25), (STAGES, 135), (ACTORS | STAGES, 165)]
)


def built(checkpoint, parts, **options):
    changes = {'model.linker': parts['linker']} if 'linker' in parts else {}
    inferencer = RADNetInferencer(weights=checkpoint, device='cpu', cfg_options=changes, **options)
    if 'stages' in parts:
        inferencer.model.stages = model().stages
    return inferencer


def timeline(live):
    return [(step.frame, event) for step in live.steps() for event in step.events]


@MODELS
def test_an_action_is_told_as_it_starts_and_as_it_ends(bright_checkpoint, options, delay):
    inferencer = built(bright_checkpoint, options)
    frames = scene(800, (100, 400), (600, 800))
    live = inferencer.live(frames, 'shine', fps=25)
    told = timeline(live)
    kinds = [(event.kind, event.id, event.label) for _, event in told]
    assert kinds == [(kind, n, 'shine') for n in (1, 2) for kind in ('start', 'end')]
    for (frame, event), edge in zip(told, (100, 400, 600, 800)):
        assert event.times[event.kind == 'end'] == pytest.approx(edge / 25, abs=0.15)
        assert edge - 1 <= frame <= edge + delay
    assert outline(event.tube for _, event in told[1::2]) == outline(
        tube for tube in live.result.tubes if tube.score > 0.3
    )
    assert_same_tubes(
        live.result.tubes, inferencer.detect(frames, 'shine', fps=25).tubes, 1e-3, 1e-5
    )


def test_a_weak_action_ends_long_before_the_linker_lets_go_of_it(bright):
    bright.model.scores.copy_(torch.tensor([0.4, 0]))
    live = bright.live(scene(700, (50, 150), (400, 450)), fps=25)
    told = timeline(live)
    assert [event.kind for _, event in told] == ['start', 'end'] * 2
    assert outline(event.tube for _, event in told[1::2]) == [(0, 50, 150), (0, 400, 450)]
    assert told[1][0] < 210 and told[3][0] < 510


@MODELS
def test_the_current_boxes_are_those_of_the_newest_frame(bright_checkpoint, options, delay):
    frames = scene(260)
    lefts = np.arange(200) // 5
    for frame, left in zip(frames, lefts):
        frame[12:36, left : left + 16] = 255
    inferencer = built(bright_checkpoint, options)
    live = inferencer.live(frames, 'shine', fps=25)
    assert live.current() == []
    seen = {step.frame: live.current() for step in live.steps()}
    for frame in (1, 50, 150, 199):
        (person,) = seen[frame]
        assert (person.frame, person.box.tolist()) == (
            frame,
            [lefts[frame], 12, lefts[frame] + 16, 36],
        )
    assert not seen[1][0].actions and list(person.actions) == ['shine']
    assert person.actor == live.result.tubes[0].actor
    assert seen[201] == seen[250] == []


def test_json_lines_are_all_that_is_printed(bright_checkpoint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_video('clip.mp4', scene(40, (0, 40)), 25)
    before = datetime.now().astimezone().replace(microsecond=0)
    line = 'detect --camera clip.mp4 --json-lines --events events.csv --checkpoint'
    assert (
        main([*line.split(), str(bright_checkpoint), '--cfg-options=model.linker.min_length=2'])
        == 0
    )
    start, end = map(json.loads, capsys.readouterr().out.splitlines())
    assert (start['event'], end['event'], start['id'], end['id']) == ('start', 'end', 1, 1)
    assert (start['label'], start['box'], 'end_time' in start) == ('shine', [16, 12, 32, 36], False)
    assert end['end_time'] == pytest.approx(1.6)
    clocks = [datetime.fromisoformat(end[key]) for key in ('start_clock', 'end_clock')]
    assert before <= clocks[0] < clocks[1] <= datetime.now().astimezone()
    assert len(Path('events.csv').read_text().splitlines()) == 2


def serve(*sessions):
    """An MJPEG camera on this machine. Each session is some frames, or None to refuse."""
    server = socket.create_server(('127.0.0.1', 0))
    server.settimeout(60)

    def send():
        for frames in sessions:
            with server.accept()[0] as client:
                client.recv(4096)
                if frames is None:
                    client.sendall(b'HTTP/1.0 503 Busy\r\n\r\n')
                    continue
                client.sendall(b'HTTP/1.0 200 OK\r\n')
                client.sendall(b'Content-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n')
                for frame in frames:
                    picture = cv2.imencode('.jpg', frame)[1].tobytes()
                    head = b'--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n'
                    client.sendall(head % len(picture) + picture + b'\r\n')
                    time.sleep(0.04)

    def send_until_closed():
        with suppress(OSError):
            send()

    threading.Thread(target=send_until_closed, daemon=True).start()
    return server, f'http://me:secret@127.0.0.1:{server.getsockname()[1]}/'


def test_a_stream_that_is_cut_is_opened_again(bright_checkpoint, caplog, tmp_path):
    inferencer = built(bright_checkpoint, ACTORS, match_fps=False)
    larger = scene(20, (0, 20), size=(128, 96))
    server, address = serve(scene(20, (0, 20)), None, None, larger, *[None] * 20)
    with server:
        live = inferencer.live(address, 'shine', max_waiting=50, render=tmp_path / 'seen.mp4')
        events = []
        for event in live.events():
            events.append(event)
            if len(events) == 4:  # The second outage has ended the second action.
                live.stop()
    assert [event.kind for event in events] == ['start', 'end'] * 2
    first, second = live.result.tubes
    assert outline([first, second]) == [(0, 0, 20), (0, 21, 41)] and first.actor != second.actor
    np.testing.assert_allclose(second.boxes[0], first.boxes[0], atol=1)
    assert live.result.seconds(second.start) - live.result.seconds(first.end) > 0.5
    assert 'is back' in caplog.text and 'secret' not in caplog.text


def test_a_stream_that_stays_away_fails_and_keeps_its_tubes(detect, tmp_path):
    server, address = serve(scene(20, (0, 20)), *[None] * 20)
    with server:
        short = '--cfg-options=model.linker.min_length=2'
        printed = detect('--camera', address, '--reconnect', 0.3, short, status=1)
    assert 'reconnecting' in printed and 'shine ends' in printed and 'secret' not in printed
    assert read_tubes(tmp_path / 'found.json').videos['camera'].tubes
    with pytest.raises(InputError, match='0 seconds or more'):
        open_camera(address, float('nan'))
