import pytest

from radnet_mm.datasets.video_check import open_checked
from radnet_mm.errors import InputError
from radnet_mm.structures import VideoTubes
from tests.footage import box_video


def test_thousands_of_missing_videos_make_a_short_message(tmp_path):
    videos = {'v': box_video(tmp_path, 'v')} | {f'lost{n}': VideoTubes(9) for n in range(2268)}
    with pytest.raises(InputError, match=r'(?s)\(2268\).*lost0.*2258 more') as caught:
        open_checked(videos, {'v': tmp_path / 'videos/v.mp4'}, set(videos), 'videos', False, None)
    assert len(str(caught.value)) < 500
