from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest

from radnet_mm.commands import main
from radnet_mm.formats import write_tube_file
from radnet_mm.structures import IGNORED
from radnet_mm.video import open_video
from radnet_mm.video.part import VideoPart
from radnet_mm.video.sound import AAC_OPTIONS
from radnet_mm.video.writer import writer_like
from radnet_mm.visualization.tubes import IGNORED_COLOR, class_color, render_video
from tests.tube_samples import one_video, still

RATE = 16_000
BOXES = [(left, 40, left + 40, 100) for left in (10, 70, 130, 190)]


def write_clip(path, codec='aac', picture_start=0, sound_start=0):
    """Two seconds of black, with a tone from 1.0 to 1.2 seconds after the first picture."""
    with av.open(str(path), 'w') as container:
        pictures = container.add_stream('libx264', rate=10, width=240, height=120)
        options = AAC_OPTIONS if codec == 'aac' else {}
        sound = container.add_stream(codec, RATE, options, layout='mono')
        for number in range(20):
            frame = av.VideoFrame.from_ndarray(np.zeros((120, 240, 3), np.uint8), format='rgb24')
            frame.pts = round(10 * picture_start) + number
            container.mux(pictures.encode(frame))
        times = np.arange((sound_start - picture_start) * RATE, 2 * RATE) / RATE
        tone = np.sin(3000 * times) * (abs(times - 1.1) < 0.1)
        samples = av.AudioFrame.from_ndarray(np.float32([tone]), format='fltp', layout='mono')
        samples.rate, samples.pts = RATE, round(sound_start * RATE)
        for packets in (sound.encode(samples), sound.encode(None), pictures.encode(None)):
            container.mux(packets)


def loud_span(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    levels = np.hstack([frame.to_ndarray()[0] for frame in frames])
    loud = frames[0].time + np.flatnonzero(abs(levels) > 0.3) / frames[0].rate
    return loud[0], loud[-1]


@pytest.mark.parametrize(
    ('name', 'options'),
    [
        ('clip.mp4', {}),
        ('clip.mkv', dict(codec='pcm_s16le', picture_start=0.5)),
        ('clip.mkv', dict(codec='flac', sound_start=0.5)),
    ],
)
def test_drawn_video_keeps_its_sound_in_step(tmp_path, name, options):
    write_clip(tmp_path / name, **options)
    render_video(tmp_path / 'drawn.mp4', open_video(tmp_path / name), [], [])
    assert loud_span(tmp_path / 'drawn.mp4') == pytest.approx((1.0, 1.2), abs=0.03)
    assert open_video(tmp_path / 'drawn.mp4').num_frames == 20


@pytest.mark.parametrize(('start', 'loud'), [(0.5, (0.5, 0.7)), (1.1, (0, 0.1))])
def test_a_part_has_its_own_sound(tmp_path, start, loud):
    write_clip(tmp_path / 'clip.mp4')
    part = VideoPart.between(open_video(tmp_path / 'clip.mp4'), start, 1.8)
    with writer_like(tmp_path / 'part.mp4', part, sound=True) as write:
        for frame in part.frames():
            write(frame)
    assert loud_span(tmp_path / 'part.mp4') == pytest.approx(loud, abs=0.03)


def test_a_video_at_another_pace_has_no_sound(tmp_path):
    write_clip(tmp_path / 'clip.mp4')
    render_video(tmp_path / 'drawn.mp4', open_video(tmp_path / 'clip.mp4', fps=20), [], [])
    with av.open(str(tmp_path / 'drawn.mp4')) as container:
        assert not container.streams.audio


def test_a_saved_file_is_drawn_with_a_colour_for_each_actor(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_clip('clip.mp4')
    tubes = [
        replace(still(0, 10, BOXES[0], 0, 0.9), actor=4),
        replace(still(10, 20, BOXES[0], 1, 0.9), actor=4),
        replace(still(0, 20, BOXES[1], 0, 0.5), actor=5),
        replace(still(0, 20, BOXES[2], 0, 0.35), actor=6),
    ]
    results = one_video(*tubes, classes=['walk', 'sit'])
    write_tube_file(replace(results, threshold=0.4), 'tubes.json')
    truth = one_video(still(0, 20, BOXES[2]), ignored=[still(0, 20, BOXES[3], IGNORED)])
    write_tube_file(truth, 'truth.json')

    def drawn(options, frame=5):
        """The colour of each box's left side."""
        assert main(f'draw tubes.json clip.mp4 --out drawn {options}'.split()) == 0
        image = open_video('drawn/clip.mp4').read([frame])[0]
        return np.array([image[75:90, box[0]].mean(0) for box in BOXES])

    def nearest(colours):
        names = {None: (0, 0, 0), 'truth': (255,) * 3, 'ignored': IGNORED_COLOR}
        names |= {actor: class_color(actor) for actor in (4, 5, 6)}
        return [min(names, key=lambda name: abs(each - names[name]).sum()) for each in colours]

    assert nearest(drawn('')) == nearest(drawn('', frame=15)) == [4, 5, None, None]
    assert '1 were there already' in capsys.readouterr().out
    assert nearest(drawn('--min-score 0 --actors 5 6')) == [None, 5, 6, None]
    assert nearest(drawn('--classes sit', frame=15)) == [4, None, None, None]
    assert nearest(drawn('--truth truth.json')) == [4, 5, 'truth', 'ignored']
    assert main(['draw', 'tubes.json', 'clip.mp4', '--out', 'drawn', '--classes', 'run']) == 1
    assert main(['draw', 'tubes.json', 'clip.mp4', '--out', '.']) == 1
    assert Path('clip.mp4').is_file() and 'already an input' in capsys.readouterr().err
