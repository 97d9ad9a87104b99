import multiprocessing
import pickle
import unicodedata

import av
import cv2
import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.video import VideoFile, find_videos, locate_videos, open_video, write_video
from radnet_mm.video.cache import CachedVideo, cached
from tests.footage import encode, panning, write_frames

COUNT = 45
B_FRAMES = {'x264-params': 'keyint=12:bframes=3:b-adapt=0:scenecut=0'}
UNEVEN = np.cumsum(np.random.default_rng(0).integers(1, 9, COUNT))
ENCODINGS = {
    'b-frames.mp4': dict(options=B_FRAMES),
    'b-frames.avi': dict(options=B_FRAMES),
    'b-frames.ts': dict(options=B_FRAMES),
    'b-frames.flv': dict(options=B_FRAMES),
    'raw.h264': dict(options=B_FRAMES),
    'open-gop.mp4': dict(options={'x264-params': B_FRAMES['x264-params'] + ':open-gop=1'}),
    'refresh.mp4': dict(options={'x264-params': 'keyint=12:intra-refresh=1:bframes=0'}),
    'interlaced.mp4': dict(options={'x264-params': 'keyint=12:interlaced=1'}),
    'trimmed.mp4': dict(options=B_FRAMES, ticks=np.arange(COUNT) - 5),
    'uneven.mp4': dict(options=B_FRAMES, ticks=UNEVEN),
    'uneven.mkv': dict(options=B_FRAMES, ticks=UNEVEN),
    'uneven.avi': dict(codec='mpeg4', options={'g': '12', 'bf': '2'}, ticks=UNEVEN),
    'ten-bit.mp4': dict(options=B_FRAMES, pix_fmt='yuv422p10le'),
    'hevc.mp4': dict(codec='libx265', options={'x265-params': 'keyint=12:log-level=none'}),
    'mpeg2.mpg': dict(codec='mpeg2video', options={'g': '12', 'bf': '2'}),
    'small-frames.wmv': dict(codec='wmv2', options={'g': '4', 'qmin': '31'}),
    'small-frames.mpg': dict(codec='mpeg1video', options={'g': '4', 'qmin': '31'}),
    'no-index.rm': dict(codec='rv20', options={'g': '12'}),
    'vp8.webm': dict(codec='libvpx', options={'g': '12', 'auto-alt-ref': '1'}),
    'vp9.webm': dict(codec='libvpx-vp9', options={'g': '12', 'cpu-used': '8'}),
}


def decode_plainly(path):
    with av.open(str(path)) as container:
        return np.stack([frame.to_ndarray(format='rgb24') for frame in container.decode(video=0)])


@pytest.mark.parametrize('name', ENCODINGS)
def test_seeking_and_reading_on_give_the_frames_of_a_plain_decode(tmp_path, name):
    path = encode(tmp_path / name, panning(COUNT), **ENCODINGS[name])
    expected = decode_plainly(path)
    video = pickle.loads(pickle.dumps(open_video(path)))
    assert video.num_frames == len(expected) == (COUNT - 5 if name == 'trimmed.mp4' else COUNT)
    np.testing.assert_array_equal(list(video.frames()), expected)
    ticks = UNEVEN - UNEVEN[0] if name.startswith('uneven') else np.arange(len(expected))
    np.testing.assert_allclose(video.times[:-1], ticks / 25, atol=1e-6)
    assert video.damage is None
    for number in range(video.num_frames):
        np.testing.assert_array_equal(video.read([number])[0], expected[number], str(number))
    for picks in np.random.default_rng(0).integers(0, len(expected), (5, 4)):
        np.testing.assert_array_equal(video.read(picks), expected[picks])


@pytest.mark.parametrize('name', ['b-frames.mp4', 'open-gop.mp4', 'uneven.mkv', 'b-frames.ts'])
def test_common_files_are_counted_and_read_without_a_full_decode(tmp_path, monkeypatch, name):
    monkeypatch.setattr(VideoFile, '_decode_all', None)
    video = open_video(encode(tmp_path / name, panning(COUNT), **ENCODINGS[name]))
    assert len(video.read(range(video.num_frames))) == COUNT


@pytest.mark.parametrize(
    ('name', 'count', 'size'),
    [
        ('handheld_720p.mp4', 280, (1280, 720)),
        ('shaky.avi', 210, (320, 180)),
        ('uneven_timestamps.avi', 164, (320, 240)),
        ('video_0.mov', 3, (568, 320)),
        ('video_90.mov', 3, (320, 568)),
        ('video_180.mov', 3, (568, 320)),
    ],
)
def test_real_files(shared, name, count, size):
    video = open_video(shared / 'data/videos' / name)
    assert (video.num_frames, (video.width, video.height)) == (count, size)
    picks = sorted({0, 1, 2, count // 3, count * 4 // 7, count * 4 // 7 + 1})
    in_turn = [
        frame for number, frame in zip(range(picks[-1] + 1), video.frames()) if number in picks
    ]
    assert np.array_equal(video.read(picks), in_turn)


@pytest.mark.parametrize('name', ['video_90.mov', 'video_180.mov'])
def test_real_phone_videos_are_turned_as_opencv_turns_them(shared, name):
    path = shared / 'data/videos' / name
    capture = cv2.VideoCapture(str(path))
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Not the default in every version.
    expected = capture.read()[1][..., ::-1]
    assert cv2.absdiff(open_video(path).read([0])[0], expected).mean() < 3


def test_odd_grey_video_with_an_awkward_name(tmp_path, monkeypatch):
    grey = panning(4, 51, 37)[..., :1].repeat(3, -1)
    encode(tmp_path / 'é [1]: a!.mkv', grey, 'ffv1', pix_fmt='gray')
    monkeypatch.chdir(tmp_path)
    np.testing.assert_allclose(open_video('é [1]: a!.mkv').read(range(4)), grey, atol=1)


def test_folder_is_read_in_natural_order(tmp_path):
    names = ['frame1.png', 'Frame2.JPG', 'frame10.jpg', 'frame11.png']
    folder = tmp_path / 'é [1]!'
    folder.mkdir()
    for level, name in enumerate(names):
        cv2.imwrite(str(folder / name), np.full((5, 7), 50 * level, np.uint8))
    (folder / '._frame1.png').write_bytes(b'left by macOS')
    (folder / 'notes.txt').write_text('no frame')
    video = open_video(folder)
    assert (video.num_frames, video.width, video.height, video.fps) == (4, 7, 5, None)
    assert [frame[0, 0].tolist() for frame in video.frames()] == [
        [n] * 3 for n in (0, 50, 100, 150)
    ]


def test_folder_keeps_colours_and_names_a_bad_frame(tmp_path):
    frames = panning(3)
    video = open_video(write_frames(tmp_path / 'v', frames))
    np.testing.assert_array_equal(video.read([2, 0, 2]), frames[[2, 0, 2]])
    (tmp_path / 'v/00002.png').write_bytes(b'')
    cv2.imwrite(str(tmp_path / 'v/00003.png'), frames[0, :9])
    for number, message in [(1, '00002.png: cannot be read'), (2, '00003.png: is 64 x 9')]:
        with pytest.raises(InputError, match=message):
            video.read([number])


@pytest.mark.parametrize('number', [-1, 3])
def test_no_frame_is_invented(tmp_path, number):
    with pytest.raises(InputError, match=f'has 3 frames, so no frame {number}'):
        open_video(encode(tmp_path / 'v.mp4', panning(3))).read([0, number])


def test_file_cut_short_counts_only_the_frames_left(tmp_path):
    path = tmp_path / 'v.mp4'
    write_video(path, panning(COUNT, step=(7, 5)), 25)
    path.write_bytes(path.read_bytes()[:-400])
    video = open_video(path)
    assert 0 < video.num_frames < COUNT
    np.testing.assert_array_equal(list(video.frames()), video.read(range(video.num_frames)))


@pytest.mark.parametrize('name', ['b-frames.mp4', 'uneven.avi', 'uneven.mkv', 'b-frames.ts'])
def test_damaged_files_are_read_whole_or_named(tmp_path, name):
    path = encode(tmp_path / name, panning(COUNT), **ENCODINGS[name])
    whole = path.read_bytes()
    rng = np.random.default_rng(0)
    for trial in range(30):
        data = bytearray(whole[: rng.integers(len(whole))] if trial % 3 == 0 else whole)
        at = rng.integers(len(whole))
        data[at : at + 40] = rng.bytes(40)
        path.write_bytes(data)
        try:
            video = open_video(path)
            assert sum(1 for _ in video.frames()) == video.num_frames
            assert video.read([video.num_frames - 1]).shape == (1, video.height, video.width, 3)
        except InputError as error:
            assert name in str(error)


@pytest.mark.parametrize('content', [None, b'', b'no video at all'])
def test_what_is_no_video_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / 'v.mp4').write_bytes(content)
    with pytest.raises(InputError, match=r'v\.mp4: '):
        open_video(tmp_path / 'v.mp4')


def test_written_video_suits_browsers_and_keeps_colours(tmp_path):
    frames = np.full((3, 37, 51, 3), (200, 40, 90), np.uint8)
    write_video(tmp_path / 'v.mp4', frames, 30000 / 1001)
    data = (tmp_path / 'v.mp4').read_bytes()
    assert data.index(b'moov') < data.index(b'mdat')
    with av.open(str(tmp_path / 'v.mp4')) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ('h264', 'yuv420p', 52, 38)
    video = open_video(tmp_path / 'v.mp4')
    assert video.fps == pytest.approx(30000 / 1001)
    np.testing.assert_allclose(video.read(range(3))[:, :37, :51], frames, atol=3)


@pytest.mark.parametrize('frames', [[], [*panning(2), *panning(1, 32, 32)]])
def test_failed_writing_leaves_no_file(tmp_path, frames):
    with pytest.raises(InputError, match='frame'):
        write_video(tmp_path / 'v.mp4', frames, 25)
    assert not list(tmp_path.iterdir())


def test_videos_are_found_and_located_by_name(tmp_path):
    decomposed = unicodedata.normalize('NFD', 'é')
    for name in ['a/v10.mp4', 'a/v2.1.AVI', 'a/cover.jpg', 'b[1]/1.png', f'{decomposed}.mov']:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / 'a/v10').mkdir()
    (tmp_path / 'a/loop').symlink_to(tmp_path)
    found = find_videos([tmp_path])
    assert list(found) == ['a/v2.1', 'a/v10', 'b[1]', decomposed]
    assert locate_videos(tmp_path, [*found, 'a/v3', 'c/d']) == found
    assert locate_videos(tmp_path, ['é']) == {'é': found[decomposed]}
    assert list(find_videos([tmp_path / 'a/v10.mp4', tmp_path / 'b[1]'])) == ['v10', 'b[1]']
    (tmp_path / 'v10.avi').touch()
    with pytest.raises(InputError, match="both be named 'v10'"):
        find_videos([tmp_path / 'a/v10.mp4', tmp_path / 'v10.avi'])


def test_cache_is_filled_by_a_worker_and_serves_the_same_frames(tmp_path):
    plain = [open_video(encode(tmp_path / f'{n}.mp4', panning(20 + n, seed=n))) for n in range(2)]
    expected = [video.read([19, 0, 16]) for video in plain]
    assert cached(plain, max_bytes=1000) == plain
    videos = cached(plain, max_bytes=1e9)
    if not isinstance(videos[0], CachedVideo):
        pytest.skip('frames are cached on Linux only')
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(videos[1])).read([19, 0, 16]), expected[1]
    )
    worker = multiprocessing.get_context('fork').Process(
        target=lambda: [video.read([1, 17]) for video in videos]
    )
    worker.start()
    worker.join()
    for video, frames in zip(videos, expected):
        video.path.unlink()
        np.testing.assert_array_equal(video.read([19, 0, 16]), frames)


def test_a_video_with_a_tag_that_is_not_utf8_opens(tmp_path):
    path = tmp_path / 'v.mp4'
    encode(path, np.zeros((3, 32, 32, 3), np.uint8))
    assert b'VideoHandler' in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b'VideoHandler', b'Vid\xe9oHandler'))
    assert len(list(open_video(path).frames())) == 3
