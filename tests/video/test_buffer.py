import numpy as np
import pytest

from radnet_mm.video.buffer import FrameBuffer


@pytest.mark.parametrize(
    'size, held, error', [((321, 241), (321, 241), 0), ((1921, 1001), (1920, 1000), 2)]
)
def test_frames_come_back_in_order_and_in_their_colours(size, held, error):
    buffer, colours = FrameBuffer(*size, 30), np.uint8([[9, 9, 9], [200, 30, 90], [20, 180, 250]])
    for colour in colours:
        buffer.push(np.tile(colour, (size[1], size[0], 1)))
    buffer.drop_before(1)
    video = buffer.until(3)
    assert (video.width, video.height, video.num_frames) == (*held, 2)
    for frames in video.read([0, 1]), np.stack(list(video.frames())):
        assert frames.shape == (2, held[1], held[0], 3)
        np.testing.assert_allclose(1.0 * frames[:, 100, 100], colours[1:], atol=error)
