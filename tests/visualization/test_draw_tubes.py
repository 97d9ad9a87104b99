import numpy as np

from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import open_video
from radnet_mm.visualization.tubes import class_color, draw_frame, draw_frames, render_video
from tests.footage import encode

CLASSES = ['café', 'a very long name\nthat is far wider than the frame']
BLACK = np.zeros((120, 160, 3), np.uint8)


def tube(label, start, count, score, box=(40, 40, 100, 90)):
    return Tube(label, start, np.tile(np.float32(box), (count, 1)), score)


def test_each_tube_shows_on_its_own_frames_only():
    tubes = [tube(0, 1, 2, 0.4), tube(1, 2, 2, 0.9), tube(0, 5, 1, None)]
    edges = [tuple(frame[65, 40]) for frame in draw_frames([BLACK] * 7, tubes, CLASSES)]
    nothing, first, second = (0, 0, 0), class_color(0), class_color(1)
    assert edges == [nothing, first, second, second, nothing, (255, 255, 255), nothing]
    assert not BLACK.any()


def test_captions_stay_inside_the_frame_and_show_accents():
    outside = [tube(0, 0, 1, 0.5, (150, -20, 900, 90))]
    accented, plain = (draw_frame(BLACK, 0, outside, [name]) for name in ('café', 'cafe'))
    assert accented[:12, 110:148].any()
    assert (accented != plain).any()


def test_captions_hide_no_small_person():
    boxes = [(10 + 14 * n, 50 + 6 * n, 20 + 14 * n, 72 + 6 * n) for n in range(4)]
    tubes = [tube(0, 0, 1, 0.5 + n / 10, box) for n, box in enumerate(boxes)]
    drawn = draw_frame(BLACK, 0, tubes, ['walking'])
    assert drawn[:48].any()
    assert not any(drawn[y1 + 1 : y2, x1 + 1 : x2].any() for x1, y1, x2, y2 in boxes)


def test_rendering_rescales_and_leaves_out_weak_tubes(tmp_path):
    video = open_video(encode(tmp_path / 'in.mp4', [BLACK] * 2))
    found = VideoTubes(2, [tube(0, 0, 1, 0.9), tube(0, 1, 1, 0.1)], width=320, height=240)
    render_video(tmp_path / 'out.mp4', video, [found], CLASSES)
    strong, weak = open_video(tmp_path / 'out.mp4').frames()
    assert strong[35, 50].max() > 150 > strong[65, 100].max()
    assert weak.max() < 30


def test_a_name_that_no_font_has_is_drawn_as_its_number(caplog):
    name, tubes = '\U000e1234\U000e1235', [tube(1, 0, 1, 0.5)]  # Unassigned code points.
    drawn, numbered = (draw_frame(BLACK, 0, tubes, ['', each]) for each in (name, '#1'))
    np.testing.assert_array_equal(drawn, numbered)
    assert f'#1 in the picture is {name}' in caplog.text


def test_two_labels_of_one_actor_do_not_cover_each_other():
    frame, boxes = np.zeros((240, 320, 3), np.uint8), np.float32([[50, 60, 200, 200]])
    tubes, classes = [Tube(0, 0, boxes, 0.18), Tube(1, 0, boxes, 0.17)], ['run', 'walk slowly']
    alone, both = (draw_frame(frame, 0, some, classes) for some in (tubes[:1], tubes))
    assert np.array_equal(both[:58], alone[:58])
    assert (both[64:72, 55:100] == class_color(1)).all(2).mean() > 0.3
