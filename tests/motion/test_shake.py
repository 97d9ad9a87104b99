import cv2
import numpy as np
import pytest

from radnet_mm.commands import main
from radnet_mm.datasets import TubeDataset
from radnet_mm.datasets.transforms import DecodeClip, PackClip, ShakeClip, StreamVideo, WarpClip
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.motion.shake import Shake
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import open_video
from tests.footage import box_video, texture, white_extent, write_annotations, write_frames


def white_disc(folder, count=12):
    """A still disc, whose box stays tight under any roll."""
    frame = cv2.circle(np.zeros((121, 161, 3), np.uint8), (80, 60), 14, (255, 255, 255), -1)
    write_frames(folder / 'videos/a/disc', [frame] * count)
    boxes = np.tile(white_extent(frame).astype(np.float32), (count, 1))
    return write_annotations(folder, {'a/disc': VideoTubes(count, [Tube(1, 0, boxes)])})


def test_named_strengths_scale_one_path():
    times = np.arange(4000)
    shifts = {
        name: (Shake(name, 3, 320, 240).matrices(times) @ [160, 120, 1])[:, :2] - [160, 120]
        for name in ('none', 'mild', 'strong')
    }
    np.testing.assert_allclose(shifts['none'], 0, atol=1e-9)
    np.testing.assert_allclose(shifts['mild'] * 4, shifts['strong'], atol=1e-9)
    np.testing.assert_allclose(shifts['strong'].std(axis=0), 0.08 * 240, rtol=0.05)


@pytest.mark.parametrize('strength', ['wild', -1, 5, 'nan'])
def test_unknown_strength(strength):
    with pytest.raises(InputError, match='mild, medium, strong'):
        Shake(strength, 0, 8, 8)


def test_blur_is_the_mean_over_the_exposure():
    image, shake = texture(320, 240, grain=4), Shake('strong', 1, 320, 240)

    def sharp(time):
        affine = shake.matrices(np.array([time]))[0, :2]
        affine[:, 2] += affine[:, :2] @ [0.5, 0.5] - 0.5
        return cv2.warpAffine(image, affine, (320, 240))[60:-60, 60:-60].astype(float)

    errors = []
    for number in range(8):
        exposed = np.mean([sharp(number + part) for part in np.linspace(-0.24, 0.24, 25)], axis=0)
        found = shake.frame(image, number)[60:-60, 60:-60]
        errors.append([np.abs(found - exposed).mean(), np.abs(sharp(number) - exposed).mean()])
    ours, unblurred = np.mean(errors, axis=0)
    assert ours < unblurred / 3


def test_tube_that_leaves_the_view_is_split():
    shake = Shake('strong', 0, 320, 240)
    boxes = np.tile(np.float32([0, 100, 6, 106]), (60, 1))
    tubes = shake.tubes(VideoTubes(70, [Tube(1, 10, boxes)])).tubes
    centres = (shake.matrices(np.arange(10, 70)) @ [3, 103, 1])[:, 0]
    kept = {frame for tube in tubes for frame in range(tube.start, tube.end)}
    assert len(tubes) > 1
    assert {*np.flatnonzero(centres > -2) + 10} <= kept <= {*np.flatnonzero(centres > -4) + 10}


def test_training_boxes_follow_the_pixels(tmp_path):
    np.random.seed(0)
    warp = WarpClip((200, 150), max_zoom_out=1.5, min_ious=(), fill=(0, 0, 0))
    pipeline = [ShakeClip('medium', prob=0.7), DecodeClip(), warp, PackClip()]
    dataset = TubeDataset(**white_disc(tmp_path), pipeline=pipeline, frame_interval=3)
    shaken = []
    for _ in range(30):
        sample = dataset[2]
        meta = sample['data_samples']
        (boxes,) = meta.gt_instances.tubelets.numpy()
        images = sample['inputs'].permute(1, 2, 3, 0).numpy()
        np.testing.assert_allclose([white_extent(image) for image in images], boxes, atol=2)
        shaken.append(not np.allclose(*boxes))
    assert 0.5 < np.mean(shaken) < 0.9
    with pytest.raises(InputError, match='before DecodeClip'):
        TubeDataset(**white_disc(tmp_path / 'b'), pipeline=[DecodeClip(), ShakeClip()])[0]


def test_test_condition_and_command_give_the_same_video(tmp_path):
    data = white_disc(tmp_path)
    dataset = TubeDataset(
        **data, pipeline=[StreamVideo(shake='strong', shake_seed=4)], test_mode=True
    )
    (frames,) = dataset[0]['inputs'].chunks(99)
    (tube,) = dataset[0]['data_samples'].gt_tubes.tubes
    assert tube.boxes.std(axis=0).min() > 3
    assert not dataset.videos['a/disc'].tubes[0].boxes.std(axis=0).any()
    np.testing.assert_allclose([white_extent(frame) for frame in frames], tube.boxes, atol=2)

    out = tmp_path / 'shaken'
    arguments = [
        tmp_path / 'videos/a',
        '--annotations',
        data['ann_file'],
        '--out',
        out,
        '--seed',
        4,
    ]
    assert main(['shake', *map(str, arguments)]) == 0
    copy, written = open_video(out / 'videos/a/disc.mp4'), read_tubes(out / 'annotations.json')
    truth = written.videos['a/disc']
    assert written.splits == {'train1': ['a/disc']}
    assert (truth.width, truth.height, truth.tubes[0].label) == (copy.width, copy.height, 1)
    np.testing.assert_allclose(truth.tubes[0].boxes, tube.boxes, atol=0.01)
    assert np.abs(copy.read(range(12))[:, :121, :161] - frames.astype(int)).mean() < 1


def test_command_never_replaces_its_input(tmp_path, capsys):
    box_video(tmp_path, 'v')
    before = (tmp_path / 'videos/v.mp4').read_bytes()
    for given in ('videos', 'videos/v.mp4'):
        assert main(['shake', str(tmp_path / given), '--out', str(tmp_path)]) == 1
        assert 'input' in capsys.readouterr().err
    assert (tmp_path / 'videos/v.mp4').read_bytes() == before
