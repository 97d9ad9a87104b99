import json
import pickle
import shutil
from itertools import islice

import cv2
import numpy as np
import pytest
from mmaction.datasets import Resize

from radnet_mm.commands import main
from radnet_mm.datasets import TubeDataset
from radnet_mm.datasets.transforms import DecodeClip, PackClip, ShakeClip, StreamVideo, WarpClip
from radnet_mm.errors import InputError
from radnet_mm.structures import Tube, VideoTubes
from radnet_mm.video import FrameFolder, open_video, stored_flow
from radnet_mm.video.flow import METHODS, FlowMeter, encode_flow
from tests.footage import panning, texture, write_annotations, write_frames


def data_set(folder, frames):
    write_frames(folder / 'videos/a/v', frames)
    boxes = np.tile(np.float32([20, 20, 70, 60]), (len(frames), 1))
    return write_annotations(folder, {'a/v': VideoTubes(len(frames), [Tube(0, 0, boxes)])})


def speeding_up(count):
    """Frames in which the picture moves right by t / 2 pixels, rounded up, after frame t."""
    steps = (np.arange(count) + 1) // 2
    return [np.roll(texture(128, 96), at, axis=1) for at in np.cumsum(steps) - steps]


def extract(folder, *options):
    return main(['extract_flow', str(folder / 'videos'), '--out', str(folder / 'flow'), *options])


def with_stored(data, folder):
    return data | dict(data_prefix=data['data_prefix'] | dict(flow=str(folder / 'flow')))


def training(modality, flip_ratio=0, **options):
    warp = WarpClip((64, 48), flip_ratio, max_zoom_out=1, min_ious=())
    return [DecodeClip(modality, **options), warp, PackClip()]


def motion(channels):
    """The typical motion in pixels of (C, ...) flow channels, for each but the last two axes."""
    return (np.median(np.asarray(channels), axis=(-2, -1)) - 128) / 16


def test_encoding_is_symmetric_and_saturates():
    image = encode_flow(np.float32([[[3, -2], [-50, 50], [0.04, -0.02]]]))
    assert image[0, :, :2].tolist() == [[176, 96], [1, 255], [129, 128]]


@pytest.mark.parametrize('method', METHODS)
def test_methods_measure_a_known_shift(method):
    flow = FlowMeter(method)(*panning(2, 128, 96, step=(3, -2)))
    np.testing.assert_allclose(motion(flow.transpose(2, 0, 1))[:2], [3, -2], atol=0.3)


@pytest.mark.parametrize('size', [(8, 8), (400, 12), (12, 400), (33, 900)])
def test_any_frame_size_is_measured(size):
    assert np.abs(FlowMeter()(*panning(2, *size, step=(0, 0))).astype(int) - 128).max() <= 1


def test_large_video_is_measured_in_pixels_of_the_reduced_frame():
    flow = FlowMeter()(*panning(2, 640, 480, step=(6, 4)))
    assert flow.shape == (240, 320, 3)
    np.testing.assert_allclose(motion(flow.transpose(2, 0, 1))[:2], [3, 2], atol=0.1)


@pytest.mark.parametrize('storage', ['none', 'ours', 'act'])
def test_mirroring_negates_horizontal_flow_on_every_frame(tmp_path, storage):
    data = data_set(tmp_path, panning(8, 128, 96, step=(3, 2)))
    if storage == 'ours':
        assert extract(tmp_path) == 0
    elif storage == 'act':
        write_frames(tmp_path / 'flow/a/v', np.full((8, 48, 64, 3), (176, 160, 186), np.uint8))
    data = data if storage == 'none' else with_stored(data, tmp_path)
    for flip_ratio, expected in [(0, [3, 2]), (1, [-3, 2])]:
        inputs = TubeDataset(**data, pipeline=training('flow', flip_ratio), clip_len=3)[1]['inputs']
        assert inputs.shape == (10, 3, 48, 64)
        np.testing.assert_allclose(motion(inputs).T.reshape(15, 2), [expected] * 15, atol=0.13)


def test_zoomed_out_canvas_has_no_motion(tmp_path):
    np.random.seed(1)
    warp = WarpClip(64, max_zoom_out=9, zoom_out_ratio=1, min_ious=())
    data = data_set(tmp_path, panning(3, 128, 96))
    inputs = TubeDataset(**data, pipeline=[DecodeClip('flow'), warp, PackClip()])[0]['inputs']
    assert not motion(inputs).any()
    assert inputs.max() > 140


@pytest.mark.parametrize('is_stored', [False, True])
@pytest.mark.parametrize('count', [1, 2, 4, 9])
def test_stream_gives_each_frame_the_channels_that_training_does(tmp_path, count, is_stored):
    frames = speeding_up(count)
    data = data_set(tmp_path, frames)
    if is_stored:
        extract(tmp_path)
        data = with_stored(data, tmp_path)
    clips = TubeDataset(**data, pipeline=training('rgb+flow'), clip_len=1)
    expected = np.stack([clips[t]['inputs'][:, 0] for t in range(count)])
    assert expected.shape == (count, 13, 48, 64)
    np.testing.assert_array_equal(
        expected[-1, :3].transpose(1, 2, 0), cv2.resize(frames[-1], (64, 48))
    )
    shown = np.minimum(np.arange(count)[:, None] + np.arange(5), max(count - 2, 0))
    np.testing.assert_allclose(motion(expected[:, 3::2]), (shown + 1) // 2, atol=0.13)

    for modality, channels in [('rgb+flow', slice(13)), ('flow', slice(3, 13))]:
        pipeline = [StreamVideo([Resize((64, 48), keep_ratio=False)], modality)]
        stream = TubeDataset(**data, pipeline=pipeline, test_mode=True)[0]['inputs']
        streamed = np.concatenate(list(pickle.loads(pickle.dumps(stream)).chunks(4)))
        np.testing.assert_array_equal(streamed.transpose(0, 3, 1, 2), expected[:, channels])


def test_shaken_video_passes_over_stored_flow(tmp_path):
    np.random.seed(0)
    data = with_stored(data_set(tmp_path, panning(4, 128, 96, step=(0, 0))), tmp_path)
    extract(tmp_path)
    clip = TubeDataset(**data, pipeline=[ShakeClip('mild', 1), *training('flow')])[0]['inputs']
    video = TubeDataset(
        **data, pipeline=[StreamVideo(modality='flow', shake='mild')], test_mode=True
    )
    assert np.abs(motion(clip)).max() > 0.5
    assert np.abs(motion(next(video[0]['inputs'].chunks(1))[0].transpose(2, 0, 1))).max() > 0.5


def test_extraction_resumes_inside_a_video(tmp_path, monkeypatch, capsys):
    data_set(tmp_path, speeding_up(9))
    extract(tmp_path)
    folder = tmp_path / 'flow/a/v'
    whole = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert json.loads(whole['flow.json'])['method'] == 'dis_medium'
    assert len(whole) == 10
    shutil.rmtree(folder)

    def interrupted(video, frames=FrameFolder.frames):
        yield from islice(frames(video), 6)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(FrameFolder, 'frames', interrupted)
        assert extract(tmp_path, '--workers', '1') == 130
    assert not folder.exists()

    measured = []
    monkeypatch.setattr(stored_flow, 'FlowMeter', lambda m: measured.append(m) or FlowMeter(m))
    assert extract(tmp_path, '--workers', '3') == extract(tmp_path) == 0
    assert len(measured) == 4
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == whole
    assert sorted(path.name for path in folder.parent.iterdir()) == ['.radnet', 'v']
    assert '1 were there already' in capsys.readouterr().out


def test_unreadable_video_is_named_and_the_others_are_extracted(tmp_path, capsys):
    data_set(tmp_path, panning(3))
    (tmp_path / 'videos/a/bad.mp4').write_text('no video')
    assert extract(tmp_path) == 1
    assert 'bad.mp4: cannot be read' in capsys.readouterr().err
    assert open_video(tmp_path / 'flow/a/v').num_frames == 3


def test_wrong_or_missing_stored_flow_is_refused(tmp_path):
    data = with_stored(data_set(tmp_path, panning(5)), tmp_path)
    with pytest.raises(InputError, match=r'(?s)flow/a/v.*extract_flow'):
        TubeDataset(**data)
    extract(tmp_path, '--method', 'farneback')
    with pytest.raises(InputError, match="flow_method='farneback'"):
        TubeDataset(**data, pipeline=training('flow'))[0]
    assert extract(tmp_path) == 0
    TubeDataset(**data, pipeline=training('flow'))[0]
    for name in ('00004.jpg', '00005.jpg'):
        (tmp_path / 'flow/a/v' / name).unlink()
    with pytest.raises(InputError, match='3 images for 5 frames'):
        TubeDataset(**data)
    (tmp_path / 'flow/a/v/flow.json').write_text('{"format": "radnet-flow", "version": 2}')
    with pytest.raises(InputError, match='version 1'):
        TubeDataset(**data)


def test_flow_of_a_replaced_video_is_never_used(tmp_path):
    data = with_stored(data_set(tmp_path, panning(5, 128, 96, step=(3, 0))), tmp_path)
    extract(tmp_path)
    shutil.rmtree(tmp_path / 'videos')
    data_set(tmp_path, panning(5, 128, 96, step=(-2, 0)))
    for is_stored in (False, True):
        dataset = TubeDataset(**data, pipeline=training('flow'))
        assert (dataset.get_data_info(0)['flow'] is not None) == is_stored
        assert motion(dataset[0]['inputs'])[0, 0] == pytest.approx(-2, abs=0.13)
        assert extract(tmp_path) == 0


@pytest.mark.parametrize(('step', 'reused'), [(3, 1), (-2, 0)])
def test_flow_with_no_hash_of_its_video_is_kept_only_if_right(tmp_path, capsys, step, reused):
    data_set(tmp_path, panning(5, 128, 96, step=(3, 0)))
    extract(tmp_path)
    record = json.loads((tmp_path / 'flow/a/v/flow.json').read_text())
    del record['content']
    (tmp_path / 'flow/a/v/flow.json').write_text(json.dumps(record))
    for folder in ('flow/a/.radnet', 'videos'):
        shutil.rmtree(tmp_path / folder)
    data_set(tmp_path, panning(5, 128, 96, step=(step, 0)))
    capsys.readouterr()
    assert extract(tmp_path) == 0
    assert f'({reused} were there already)' in capsys.readouterr().out


def test_edited_flow_and_other_folders_are_not_deleted(tmp_path, capsys):
    data_set(tmp_path, panning(3))
    extract(tmp_path)
    notes = tmp_path / 'flow/a/v/notes.txt'
    notes.write_text('mine')
    assert extract(tmp_path, '--method', 'dis_fast') == 1
    assert 'changed since' in capsys.readouterr().err
    notes.with_name('flow.json').unlink()
    assert extract(tmp_path, '--overwrite') == 1
    assert notes.exists()
