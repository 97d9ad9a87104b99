import cv2
import numpy as np
import pytest

from radnet_mm.datasets.transforms import ColorJitterClip, WarpClip
from radnet_mm.datasets.transforms.color import color_matrix
from tests.footage import texture, white_box, white_extent


def clip(frames, tubelets):
    return dict(
        imgs=list(frames),
        img_shape=frames[0].shape[:2],
        gt_bboxes=np.array(tubelets, np.float32).reshape(-1, len(frames), 4),
        gt_labels=np.arange(len(tubelets)),
    )


@pytest.fixture(autouse=True)
def seed():
    np.random.seed(0)


def test_boxes_follow_the_pixels_through_any_warp():
    frames, boxes = white_box(3, 320, 240)
    warp = WarpClip((150, 100), fill=(0, 0, 0))
    flips, scales = [], []
    for _ in range(200):
        result = warp(clip(frames, [boxes]))
        for image, box in zip(result['imgs'], result['gt_bboxes'][0]):
            np.testing.assert_allclose(white_extent(image), box, atol=1)
        flips.append(result['flip'])
        scales.append(result['warp_matrix'][1, 1] * 240 / 100)
    assert 0.4 < np.mean(flips) < 0.6
    assert 0.24 < min(scales) < 0.35
    assert 2 < max(scales) < 3.4


def test_warp_equals_one_affine_resampling():
    image = texture(160, 120, grain=20)
    warp = WarpClip((90, 70), fill=(10, 20, 30))
    for _ in range(30):
        result = warp(clip([image], []))
        matrix = result['warp_matrix'][:2].copy()
        matrix[:, 2] += (np.diag(matrix) - 1) / 2  # OpenCV counts from the centre of a pixel.
        expected = cv2.warpAffine(image, matrix, (90, 70), borderValue=(10, 20, 30))
        assert (cv2.absdiff(result['imgs'][0], expected) > 3).mean() < 0.06
        assert (result['imgs'][0] != (10, 20, 30)).any()


def test_crop_keeps_exactly_the_tubelets_centred_inside_on_every_frame():
    tubelets = np.float32(
        [[[10, 10, 70, 70]] * 2, [[80, 0, 100, 20]] * 2, [[0, 40, 20, 60], [80, 40, 100, 60]]]
    )
    warp = WarpClip(100, max_zoom_out=1)
    seen = set()
    for _ in range(200):
        result = warp(clip(np.zeros((2, 100, 100, 3), np.uint8), tubelets))
        matrix = result['warp_matrix']
        centres = (tubelets[..., :2] + tubelets[..., 2:]) / 2 @ matrix[:2, :2] + matrix[:2, 2]
        depth = np.minimum(centres, 100 - centres).min(axis=(1, 2))
        kept = set(result['gt_labels'].tolist())
        assert set(np.flatnonzero(depth > 2)) <= kept <= set(np.flatnonzero(depth > -2))
        seen.add(len(kept))
    assert seen == {1, 2, 3}


def test_crop_reaches_the_least_overlap():
    box = [20, 20, 80, 80]
    warp = WarpClip(100, flip_ratio=0, max_zoom_out=1, min_ious=[0.6])
    crops = 0
    for _ in range(60):
        result = warp(clip(np.zeros((1, 100, 100, 3), np.uint8), [[box]]))
        zoom = np.diag(result['warp_matrix']).prod()
        if zoom > 1:
            x1, y1, x2, y2 = result['gt_bboxes'][0, 0]
            shared = (x2 - x1) * (y2 - y1)
            assert shared / (100 * 100 + 60 * 60 * zoom - shared) > 0.57
            crops += 1
    assert crops > 10


def test_colour_jitter_is_one_draw_and_leaves_its_input_alone():
    image = texture(32, 24)
    before = image.copy()
    first, second = ColorJitterClip(prob=1)(dict(imgs=[image, image]))['imgs']
    np.testing.assert_array_equal(first, second)
    np.testing.assert_array_equal(image, before)
    assert cv2.absdiff(first, image).mean() > 3


@pytest.mark.parametrize(
    ('change', 'expected'),
    [
        ((10, 1, 1, 0), [210, 110, 60]),
        ((0, 0.5, 1, 0), [100, 50, 25]),
        ((0, 1, 0, 0), [124.2] * 3),
        ((0, 1, 1, 180), [48.4, 148.4, 198.4]),
    ],
)
def test_colour_matrix(change, expected):
    np.testing.assert_allclose(color_matrix(*change) @ [200, 100, 50, 1], expected, atol=0.01)
