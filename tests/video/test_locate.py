"""Which files are videos, and which images are frames."""

import shutil

import cv2
import numpy as np
import pytest

from radnet_mm.video import find_videos, locate_videos, open_video
from tests.footage import encode, panning


def images(folder, names):
    """A folder whose nth named image has the level n."""
    folder.mkdir(parents=True, exist_ok=True)
    for level, name in enumerate(names):
        cv2.imwrite(str(folder / f'{name}.png'), np.full((4, 4), level, np.uint8))
    return folder


def test_ffmpeg_decides_what_is_a_video(tmp_path):
    video = encode(tmp_path / 'a.mp4', panning(3))
    for name in ('b.MOD', 'c.dav', 'd'):
        shutil.copy(video, tmp_path / name)
    shutil.copy(images(tmp_path, ['cover']) / 'cover.png', tmp_path / 'thumbnail.thm')
    np.save(tmp_path / 'b.npy', panning(3))
    for name in ('notes.txt', 'c.nfo', 'labels.json'):
        (tmp_path / name).write_text('Some words.\n' * 200)
    found = find_videos([tmp_path])
    assert [path.name for path in found.values()] == ['a.mp4', 'b.MOD', 'c.dav', 'd']
    assert locate_videos(tmp_path, [*found, 'notes', 'thumbnail']) == found


def test_a_frame_folder_may_have_subfolders(tmp_path):
    images(tmp_path, ['cover'])
    images(images(tmp_path / 'b', ['1', '2', '3']) / 'thumbs', ['t'])
    assert list(find_videos([tmp_path])) == ['b']


@pytest.mark.parametrize(
    ('names', 'levels', 'numbers'),
    [
        (['001', '002', '005', '006'], [0, 1, 1, 1, 2, 3], [1, 2, 3, 4, 5, 6]),
        (['f11', 'f12', 'f14', 'cover'], [0, 1, 1, 2], [11, 12, 13, 14]),
        (['5', '10', '15'], [0, 1, 2], [5, 10, 15]),
        (['1000', '1033', '1067'], [0, 1, 2], [1000, 1033, 1067]),
        (['flow_x_1', 'flow_x_2', 'flow_y_1', 'flow_y_2', 'img_1', 'img_2'], [4, 5], [1, 2]),
        (['9-58', '9-59', '10-00'], [0, 1, 2], None),
        (['b', 'a'], [1, 0], None),
    ],
)
def test_frames_are_placed_by_the_numbers_in_their_names(tmp_path, names, levels, numbers):
    video = open_video(images(tmp_path, names))
    assert [frame[0, 0, 0] for frame in video.frames()] == levels
    np.testing.assert_array_equal(video.numbers, numbers)
