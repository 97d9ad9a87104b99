import numpy as np
import pytest

from radnet_mm.commands import main
from radnet_mm.datasets import TubeDataset
from radnet_mm.datasets.transforms import DecodeClip, PackClip, ShakeClip, StreamVideo
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.formats.camera_paths import write_camera_path
from radnet_mm.formats.shakes import read_shake
from radnet_mm.motion.recorded import RecordedShake
from radnet_mm.motion.shake import Shake
from radnet_mm.structures import CameraPath
from radnet_mm.video import write_video
from tests.footage import texture, white_extent
from tests.motion.test_shake import white_disc


def swaying(reach=20, pan=0, size=(640, 480), count=101):
    """A camera that sways sideways every ten frames as it pans."""
    matrices = np.tile(np.eye(3), (count, 1, 1))
    matrices[1:, 0, 2] = pan + np.diff(reach * np.sin(np.arange(count) * np.pi / 5))
    return CameraPath(matrices, size=size)


@pytest.mark.parametrize(('size', 'reach'), [((640, 360), 10), ((1280, 720), 5), (None, 10)])
def test_shake_is_scaled_to_the_frame_and_a_pan_is_left_out(size, reach):
    shake = Shake(RecordedShake.of(swaying(pan=30, size=size)), 3, 320, 240)
    matrices = shake.matrices(np.arange(1000))
    assert matrices[:, 0, 2].std() == pytest.approx(reach / np.sqrt(2), rel=0.03)
    assert np.abs(np.diff(matrices[:, 0, 2])).max() < 0.63 * reach  # No jump where it turns round.
    np.testing.assert_allclose(matrices[:, :, :2], np.tile(np.eye(3, 2), (1000, 1, 1)), atol=1e-9)


def test_a_video_lends_its_shake(tmp_path):
    real, times = Shake('medium', 1, 320, 240), np.arange(40)
    write_video(tmp_path / 'v.mp4', [real.frame(texture(320, 240, grain=10), t) for t in times], 25)
    x, y, roll, zoom = read_shake(tmp_path / 'v.mp4').poses
    poses = real.matrices(times)
    turns = np.log(poses[:, 0, 0] + 1j * poses[:, 1, 0])
    truth = [*(poses[:, :2] @ [160, 120, 1]).T / 320, turns.imag, turns.real]
    for found, true in zip((x, y, roll, zoom), truth):
        assert np.diff(found - true).std() < 0.2 * np.diff(true).std()


def test_recorded_shake_blurs():
    picture = texture(320, 240, grain=3)
    fast, still = (Shake(RecordedShake.of(swaying(reach)), 0, 320, 240) for reach in (60, 0))
    assert (still.frame(picture, 4) == picture).all()
    edges = [np.diff(fast.frame(picture, t).astype(int), axis=1).std() for t in range(10)]
    assert min(edges) < np.diff(picture.astype(int), axis=1).std() / 2


def test_training_testing_and_the_command_replay_a_file(tmp_path):
    data, file = white_disc(tmp_path), str(tmp_path / 'sway.txt')
    write_camera_path(swaying(60), file)
    sample = TubeDataset(**data, pipeline=[StreamVideo(shake=file)], test_mode=True)[0]
    (frames,), (tube,) = sample['inputs'].chunks(99), sample['data_samples'].gt_tubes.tubes
    assert tube.boxes[:, 0].std() > 8 and tube.boxes[:, 1].std() < 1e-3
    np.testing.assert_allclose([white_extent(frame) for frame in frames], tube.boxes, atol=2)

    out = tmp_path / 'shaken'
    command = [
        'shake',
        f'{tmp_path}/videos/a',
        '--annotations',
        data['ann_file'],
        '--out',
        str(out),
    ]
    for scale in (1, 0.5):  # A file that has changed is not taken for finished work.
        write_camera_path(swaying(60 * scale), file)
        assert main([*command, '--strength', file]) == 0
        (written,) = read_tubes(out / 'annotations.json').videos['a/disc'].tubes
        np.testing.assert_allclose(
            np.diff(written.boxes, axis=0), scale * np.diff(tube.boxes, axis=0), atol=0.03
        )

    np.random.seed(0)
    pipeline = [ShakeClip([file, 'strong'], prob=1), DecodeClip(), PackClip()]
    dataset = TubeDataset(**data, pipeline=pipeline, frame_interval=3)
    tubelets = [dataset[2]['data_samples'].gt_instances.tubelets[0].numpy() for _ in range(20)]
    moves = np.abs(np.diff(tubelets, axis=1))[:, 0]
    assert np.median(moves[:, 0]) > 3 and 0.2 < (moves[:, 1] < 1e-3).mean() < 0.8


def test_what_is_no_shake(tmp_path):
    (tmp_path / 'gaps.txt').write_text('0 gap\n1 gap\n')
    for shake, message in (
        ('wild', 'mild, medium, strong.*camera path or video'),
        (tmp_path / 'gaps.txt', r'gaps\.txt: .* not known'),
    ):
        with pytest.raises(InputError, match=message):
            read_shake(shake)
