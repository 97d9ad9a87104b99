import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.formats.camera_paths import read_camera_path, write_camera_path
from radnet_mm.structures import CameraPath

SHIFT = np.array([[1, 0, 5], [0, 1, 0], [0, 0, 1.0]])
ZOOM = np.diag([2, 2, 1.0])


def test_map_between_any_two_frames():
    path = CameraPath([ZOOM, SHIFT, ZOOM, SHIFT])
    np.testing.assert_allclose(path.between(0, 3) @ [1, 1, 1], [17, 2, 1])
    np.testing.assert_allclose(path.between(3, 1) @ [17, 2, 1], [6, 1, 1])
    assert (path.between(2, 2) == np.eye(3)).all() and (path.steps().matrices[0] == np.eye(3)).all()
    assert path.steps(3, 6).gaps.tolist() == [False, True, True]


def test_other_frames_and_sizes():
    path = CameraPath([SHIFT] * 7, cuts=[5], size=(100, 100))
    matrices, _, cuts = path.on_frames([0, 3, 3, 4, 6]).resized(200, 50).steps()
    assert matrices[:, 0, 2].tolist() == [0, 30, 0, 10, 0]
    assert cuts.tolist() == [False] * 4 + [True]


def test_file_keeps_every_number_gap_and_cut(tmp_path):
    tilted = np.eye(3) + np.random.default_rng(0).normal(0, 1e-3, (3, 3))
    path = CameraPath([SHIFT, SHIFT, tilted, SHIFT * np.nan, SHIFT], cuts=[4], size=(64, 48))
    write_camera_path(path, tmp_path / 'path.txt')
    read = read_camera_path(tmp_path / 'path.txt')
    assert read.size == (64, 48) and read.steps().gaps.tolist() == [False] * 3 + [True] * 2
    np.testing.assert_equal(tuple(read.steps()), tuple(path.steps()))


def test_file_of_another_program(tmp_path):
    (tmp_path / 'p.txt').write_text('# gyro\n3, 2,0,0, 0,2,0\n\n1\t1\t0\t5\t0\t1\t0\t\r\n')
    path = read_camera_path(tmp_path / 'p.txt')
    np.testing.assert_equal(path.steps().matrices, [np.eye(3), SHIFT, np.eye(3), ZOOM])
    assert path.size is None and path.steps().gaps.tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('0 gap\n1 1 0 0 1', 'line 2: 4 values'),
        ('1 1 0 x 0 1 0', "line 1: .*'x', not a number"),
        ('1 gap\n1 cut', 'line 2: frame 1 is listed twice'),
        ('-1 gap', 'line 1: the frame must be a whole number'),
        ('# size 640\n0 gap', 'line 1: .*width and height'),
        ('1 0 0 0 0 0 0', '.*frame 1 has no inverse'),
        ('# nothing', 'no line holds'),
    ],
)
def test_faults_name_the_file_and_the_place(tmp_path, text, message):
    (tmp_path / 'p.txt').write_text(text)
    with pytest.raises(InputError, match=rf'p\.txt: {message}'):
        read_camera_path(tmp_path / 'p.txt')
