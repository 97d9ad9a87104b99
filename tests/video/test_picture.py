"""Frames look as a player shows them."""

from fractions import Fraction
from itertools import product

import av
import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.video import open_video
from radnet_mm.visualization.tubes import render_video
from tests.footage import panning


def store(path, frame, prepare, codec='libx264'):
    with av.open(str(path), 'w') as container:
        stream = container.add_stream(codec, rate=25, options={} if codec == 'png' else {'qp': '0'})
        coder = stream.codec_context
        coder.width, coder.height, coder.pix_fmt = frame.width, frame.height, frame.format.name
        prepare(stream)
        container.mux(stream.encode(frame) + stream.encode(None))
    return open_video(path)


def flat_colour(path, levels, **tags):
    def tag(stream):
        for key, value in tags.items():
            setattr(stream.codec_context, key, value)

    planes = np.uint8(levels)[:, None, None] * np.ones((32, 32), np.uint8)
    return store(path, av.VideoFrame.from_ndarray(planes, format='yuv444p'), tag)


@pytest.mark.parametrize(('turn', 'mirror'), list(product([0, 90, 180, -90], [False, True])))
def test_all_eight_display_matrices(tmp_path, turn, mirror):
    (image,) = panning(1)
    frame = av.VideoFrame.from_ndarray(image, format='rgb24')
    video = store(
        tmp_path / 'v.mov', frame, lambda s: s.set_display_rotation(turn, hflip=mirror), 'png'
    )
    shown = np.rot90(image, turn // 90)[:, :: -1 if mirror else 1]
    assert (video.height, video.width) == shown.shape[:2]
    np.testing.assert_array_equal([*video.frames(), *video.read([0])], [shown] * 2)


def test_hdr_white_is_white(tmp_path):
    tags = dict(color_trc=16, color_primaries=9, colorspace=9, color_range=1)
    video = flat_colour(tmp_path / 'v.mp4', [143, 128, 128], **tags)  # 203 nits in PQ.
    assert video.read([0]).min() > 245
    assert next(video.frames()).min() > 245


def test_ycgco_is_read_and_other_colours_are_named(tmp_path):
    video = flat_colour(tmp_path / 'v.mp4', [100, 100, 180], colorspace=8, color_range=2)
    np.testing.assert_allclose(video.read([0])[0, 9, 9], [180, 72, 76], atol=2)
    with pytest.raises(InputError, match=r'ictcp\.mp4: .*colours'):
        flat_colour(tmp_path / 'ictcp.mp4', [100, 100, 180], colorspace=14).read([0])


@pytest.mark.parametrize(('turn', 'shape'), [(0, Fraction(8, 3)), (90, Fraction(3, 8))])
def test_drawn_video_keeps_the_shape_of_wide_pixels(tmp_path, turn, shape):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(turn)

    frame = av.VideoFrame.from_ndarray(panning(1)[0], format='rgb24').reformat(format='yuv420p')
    render_video(tmp_path / 'drawn.mp4', store(tmp_path / 'v.mp4', frame, widen), [], [])
    with av.open(str(tmp_path / 'drawn.mp4')) as container:
        assert container.streams.video[0].display_aspect_ratio == shape
