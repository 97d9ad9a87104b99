"""`detect` and `RADNetInferencer` on files and on frames in memory."""

import csv
import json
import tracemalloc

import av
import cv2
import numpy as np
import pytest
import torch
from mmengine.registry import INFERENCERS, DefaultScope

from radnet_mm.apis import RADNetInferencer
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes
from radnet_mm.video import open_video, write_video
from radnet_mm.visualization.tubes import class_color
from tests.apis.bright_box import CLASSES, scene
from tests.apis.small import CONFIG, assert_same_tubes, options
from tests.footage import encode, white_box, white_extent
from tests.running import run_command

BOX = [16, 12, 32, 36]
SMALL_STREAM = ['backbone.base_channels=8', 'backbone.init_cfg=None']


def spans(tubes):
    return sorted((tube.start, tube.end) for tube in tubes)


@pytest.mark.parametrize(
    ('config', 'streams'),
    [
        ('radnet_r18_jhmdb.py', ['model']),
        ('radnet_r18_jhmdb_flow.py', ['model']),
        ('radnet_r18_jhmdb_two_stream.py', ['model.rgb', 'model.flow']),
    ],
)
def test_a_checkpoint_alone_gives_the_tubes_of_mim_test(trained, tmp_path, config, streams):
    small = [f'{stream}.{setting}' for stream in streams for setting in SMALL_STREAM]
    settings = options(
        trained, 'model.input_size=(96,96)', 'test_dataloader.dataset.indices=1', *small
    )
    run_command('train', config, '--work-dir', tmp_path, *settings)
    run_command('test', config, 'iter_2.pth', '--out', 'test.json', *settings, cwd=tmp_path)
    arguments = ['--checkpoint', 'iter_2.pth', '--out', 'own.json', '--frame-detections']
    run_command('detect', trained / 'videos/v0.mp4', *arguments, '--no-trim', cwd=tmp_path)
    tested, own = (read_tubes(tmp_path / name).videos['v0'] for name in ('test.json', 'own.json'))
    assert_same_tubes(tested.tubes, own.tubes)
    np.testing.assert_array_equal(tested.detections, own.detections)


def test_an_inferencer_works_under_another_scope_and_leaves_it(trained):
    with DefaultScope.overwrite_default_scope('mmdet'):
        settings = dict(type='radnet_mm.RADNetInferencer', weights=trained / 'iter_2.pth')
        result = INFERENCERS.build(settings)(trained / 'videos/v1.mp4')
        assert DefaultScope.get_current_instance().scope_name == 'mmdet'
    (video,) = json.loads(json.dumps(result))['predictions']
    assert (video['video_name'], video['num_frames'], video['fps']) == ('v1', 11, 25)
    assert {tube['label'] for tube in video['tubes']} == {'walk', 'run'}


def test_a_config_may_stand_for_the_description(trained):
    video, weights = trained / 'videos/v1.mp4', trained / 'iter_2.pth'
    alone = RADNetInferencer(weights).detect(video)
    assert_same_tubes(alone.tubes, RADNetInferencer(CONFIG, weights).detect(video).tubes)
    fewer = RADNetInferencer(
        CONFIG, weights, cfg_options={'model.linker.min_score': alone.tubes[1].score}
    )
    assert len(fewer.detect(video).tubes) == 2 < len(alone.tubes)


def test_tubes_are_trimmed_to_the_action(bright, bright_checkpoint):
    frames = scene(200, (30, 70), (120, 160))
    found = bright.detect(frames, classes=['shine'])
    assert spans(found.tubes) == [(30, 70), (120, 160)]
    assert found.tubes[0].boxes[5].tolist() == BOX
    whole = RADNetInferencer(bright_checkpoint, trim=False).detect(frames, classes='shine')
    assert spans(whole.tubes) == [(0, 200)]


def test_classes_and_threshold_choose_tubes(bright):
    frames = scene(40, (0, 40))
    assert [tube.label for tube in bright.detect(frames).tubes] == [0, 1]
    assert [tube.label for tube in bright.detect(frames, pred_score_thr=0.5).tubes] == [0]
    assert [tube.label for tube in bright.detect(frames, classes=['=faint']).tubes] == [1]
    with pytest.raises(InputError, match=r"no class 'shone'.*'shine'"):
        bright.detect(frames, classes=['shone'])


@pytest.mark.parametrize('fps', [30, 50, 120])
def test_an_action_keeps_its_time_at_any_frame_rate(detect, tmp_path, fps):
    write_video(tmp_path / 'a.mp4', scene(3 * fps, (fps, 2 * fps)), fps)
    assert 'shine, 1.00 to 2.00 s' in detect('a.mp4', '--csv', 'found.csv', '--frame-detections')
    video = read_tubes(tmp_path / 'found.json').videos['a']
    assert (video.num_frames, video.fps) == (3 * fps, fps)
    assert spans(video.tubes[:1]) == [(fps, 2 * fps)]
    sure = video.detections[video.detections[:, 2] > 0.5]
    assert sure[:, 0].tolist() == list(range(fps, 2 * fps))
    with (tmp_path / 'found.csv').open(encoding='utf-8') as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == sum(len(tube.boxes) for tube in video.tubes)
    first = {key: rows[0][key] for key in ('label', 'end_time', 'frame', 'time', 'y2')}
    assert first == dict(label='shine', end_time='2.000', frame=str(fps), time='1.000', y2='36.0')
    assert rows[-1]['label'] == "'=faint"


def test_fast_video_is_sampled_and_its_boxes_interpolated(bright, bright_checkpoint):
    frames, boxes = white_box(31)
    frames[1::2] = 0  # Only a model that skips these sees one steady action.
    (tube,) = bright.detect(frames, 'shine', fps=50).tubes
    np.testing.assert_allclose(tube.boxes, boxes, atol=1e-3)
    every = RADNetInferencer(bright_checkpoint, match_fps=False)
    assert not every.detect(frames, 'shine', 0.1, fps=50).tubes


def test_proposals_say_where_to_look(detect, tmp_path):
    write_video(tmp_path / 'a.mp4', scene(200, (25, 50), (125, 150)), 25)
    proposals = [dict(segment=[1, 2], score=0.1), dict(segment=[5, 6], score=0.9)]
    (tmp_path / 'parts.json').write_text(json.dumps({'results': {'a': proposals}}))
    detect('a.mp4', '--proposals', 'parts.json', '--top-proposals', 1, '--classes', 'shine')
    assert spans(read_tubes(tmp_path / 'found.json').videos['a'].tubes) == [(125, 150)]


def test_tiny_and_empty_videos_give_a_valid_file(trained, detect, tmp_path):
    for name, frames in dict(one=scene(1, (0, 1)), two=scene(2, (0, 2)), dark=scene(30)).items():
        write_video(tmp_path / 'in' / f'{name}.mp4', frames, 25)
    detect('in', '--render', 'drawn')
    videos = read_tubes(tmp_path / 'found.json').videos
    assert spans(videos['one'].tubes[:1]) == [(0, 1)]
    assert all(tube.score < 0.03 for tube in videos['dark'].tubes)
    assert open_video(tmp_path / 'drawn/one.mp4').num_frames == 1
    # This model's clip spans more frames than these videos have.
    result = RADNetInferencer(trained / 'iter_2.pth')([tmp_path / 'in/one.mp4', scene(2)])
    for video in result['predictions']:
        assert all(tube['end'] <= video['num_frames'] for tube in video['tubes'])


def test_memory_does_not_grow_with_the_frames(bright_checkpoint, tmp_path):
    bright = RADNetInferencer(bright_checkpoint, cfg_options={'model.test_cfg.chunk_frames': 100})
    peaks = []
    for count in (200, 200, 20_000):  # The first run also loads what later ones reuse.
        path = tmp_path / f'{count}.mp4'
        action, dark = scene(40, (0, 40)), scene(1)[0]
        write_video(path, (action[n] if n < 40 else dark for n in range(count)), 25)
        video = open_video(path)
        assert video.num_frames == count
        tracemalloc.start()
        found = bright.detect(video)
        bright.render(video, found, tmp_path / 'drawn.mp4')
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert spans(found.tubes) == [(0, 40)] * 2
    # The frames are 184 MB, and their frame detections would be over 1 MB.
    assert peaks[2] < peaks[1] + 200_000


def test_a_sideways_video_is_boxed_and_drawn_upright(detect, tmp_path):
    upright = scene(20, (0, 20), size=(192, 256))
    encode(tmp_path / 'phone.mov', [np.rot90(frame, -1).copy() for frame in upright], turn=90)
    detect('phone.mov', '--render', 'drawn')
    video = read_tubes(tmp_path / 'found.json').videos['phone']
    assert (video.width, video.height) == (192, 256)
    np.testing.assert_allclose(video.tubes[0].boxes[9], white_extent(upright[9]), atol=1)
    picture = open_video(tmp_path / 'drawn/phone.mp4').read([9])[0]
    assert picture.shape == (256, 192, 3)
    # The caption's plate sits on the box's top left corner.
    plate = np.median(picture[52:62, 50:100].reshape(-1, 3), axis=0)
    np.testing.assert_allclose(plate, class_color(0), atol=45)
    with av.open(str(tmp_path / 'drawn/phone.mp4')) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ('h264', 'yuv420p')


def test_uneven_timestamps_keep_their_frame_numbers(bright, tmp_path):
    ticks = np.cumsum(np.random.default_rng(0).choice([1, 1, 3], 60))
    video = open_video(encode(tmp_path / 'uneven.mp4', scene(60, (20, 45)), ticks=ticks))
    assert spans(bright.detect(video, 'shine').tubes) == [(20, 45)]
    assert [frame.max() > 127 for frame in video.read([19, 20, 44, 45])] == [0, 1, 1, 0]


def test_odd_grey_and_oddly_named_input_is_read(detect, tmp_path):
    frames = scene(30, (10, 30), size=(65, 49))
    folder = tmp_path / 'in' / 'frames [é]!'
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames):
        (folder / f'frame{number}.jpg').write_bytes(cv2.imencode('.jpg', frame[..., 0])[1])
    encode(tmp_path / 'in' / 'grey [é] 1!.mkv', frames, 'ffv1', pix_fmt='gray')
    assert 'frames 10 to 30' in detect('in', '--render', 'drawn')
    videos = read_tubes(tmp_path / 'found.json').videos
    assert list(videos) == ['frames [é]!', 'grey [é] 1!']
    for name, video in videos.items():
        assert (video.width, spans(video.tubes[:1])) == (65, [(10, 30)])
        assert open_video(tmp_path / 'drawn' / f'{name}.mp4').num_frames == 30


def test_a_corrupt_video_is_named_and_the_others_are_kept(detect, tmp_path):
    for name in 'abc':
        write_video(tmp_path / f'{name}.mp4', scene(20, (0, 20)), 25)
    (tmp_path / 'b.mp4').write_bytes((tmp_path / 'b.mp4').read_bytes()[:300])
    output = detect('a.mp4', 'b.mp4', 'c.mp4', status=1)
    assert 'b.mp4: ' in output
    assert '1 of 3 videos failed' in output
    assert list(read_tubes(tmp_path / 'found.json').videos) == ['a', 'c']


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ([], 'either videos or --camera'),
        (['gone.mp4'], 'gone.mp4: no such video'),
        (['a.mp4', '--render', '.'], 'choose another name'),
        (['a.mp4', '--out', 'a.csv'], '--csv'),
        (['a.mp4', '--min-score', '30'], 'from 0 to 1'),
        (['a.mp4', '--fps', '0'], 'above 0'),
        (['a.mp4', '--device', 'gpu'], "device 'gpu'"),
        (['a.mp4', '--checkpoint', 'a.mp4'], 'not a safe checkpoint'),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(detect, tmp_path, arguments, message):
    write_video(tmp_path / 'a.mp4', scene(2), 25)
    assert message in detect(*arguments, status=1)
    assert [path.name for path in tmp_path.iterdir()] == ['a.mp4']


def test_a_config_in_a_checkpoint_is_never_run(trained, tmp_path):
    checkpoint = torch.load(trained / 'iter_2.pth', weights_only=True)
    code = f'open({str(tmp_path / "ran")!r}, "w")'
    checkpoint['meta']['cfg'] = checkpoint['message_hub']['runtime_info']['cfg'] = code
    torch.save(checkpoint, tmp_path / 'with_code.pth')
    assert RADNetInferencer(tmp_path / 'with_code.pth').classes == ['walk', 'run']
    assert not (tmp_path / 'ran').exists()


def test_frames_in_memory_and_an_output_folder(bright, tmp_path):
    frames = scene(20, (0, 20))
    result = bright([frames, list(frames[..., 0])], fps=20, out_dir=tmp_path, pred_score_thr=0.5)
    for video in result['predictions']:
        (tube,) = video['tubes']
        assert (tube['label'], tube['end_time'], tube['boxes'][0]) == ('shine', 1.0, BOX)
    stored = read_tubes(tmp_path / 'tubes.json')
    assert (stored.classes, list(stored.videos)) == (CLASSES, ['frames_0', 'frames_1'])
    assert [open_video(path).fps for path in result['visualization']] == [20, 20]
    (sample,) = bright(list(frames), return_datasamples=True)['predictions']
    assert spans(sample.pred_tubes.tubes) == [(0, 20)] * 2
    for bad in (frames / 255, frames[0], frames[:0], [frames[0], frames[0, :9]]):
        with pytest.raises(InputError):
            bright(bad)


def test_every_real_video_is_read(shared, bright):
    results = bright(shared / 'data/videos')['predictions']
    found = {each['video_name']: (each['num_frames'], each['width']) for each in results}
    sources = {path.stem: open_video(path) for path in (shared / 'data/videos').iterdir()}
    assert found == {name: (video.num_frames, video.width) for name, video in sources.items()}
    assert found['video_90'][1] != found['video_0'][1] == found['video_180'][1]
