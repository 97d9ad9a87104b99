"""`detect` with no checkpoint, and the recipe that fits only the stages."""

import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest
import torch

from radnet_mm.apis import RADNetInferencer
from radnet_mm.engine.checkpoint import load_model, read_description
from radnet_mm.errors import InputError
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.structures import Tube, TubeSet, VideoTubes
from radnet_mm.video import write_video
from radnet_mm.video.in_memory import FramesInMemory
from tests.apis.small import assert_same_tubes
from tests.models.test_streaming import assert_same_tubes as assert_near_tubes
from tests.pretrained import acted, tiny_options
from tests.running import run_command

CLASSES = ['walk', 'sit', 'wave']
STORY = np.repeat(CLASSES, [100, 120, 110]).tolist()


@pytest.fixture(scope='module')
def fitted(tmp_path_factory, xclip):
    """A folder with a checkpoint that was fitted to six short videos, and the video `story`."""
    folder, videos = tmp_path_factory.mktemp('people'), {}
    shutil.copytree(xclip, folder / 'xclip')
    for number in range(6):
        people = [[CLASSES[number % 3]] * 20, ['idle'] * 20][:: 1 if number < 3 else -1]
        frames, boxes = acted(*people)
        write_video(folder / f'videos/v{number}.mp4', frames, 30)
        videos[f'v{number}'] = VideoTubes(20, [Tube(number % 3, 0, boxes[number // 3])])
    write_video(folder / 'story.mp4', acted(STORY, ['idle'] * len(STORY))[0], 30)
    splits = dict(train1=list(videos), test1=['v0', 'v4', 'v2'])
    write_tube_file(TubeSet(CLASSES, videos, splits), folder / 'labels.json')
    said = run_command('new_config', 'labels.json', '--videos=videos', '--out=own.py', cwd=folder)
    assert 'minute' in said
    options = tiny_options(folder / 'xclip', 'FittedClassifier')
    run_command('train', 'own.py', '--work-dir=.', *options, cwd=folder)
    return folder


def follower(xclip, **options):
    detector = {'model.detector': dict(_delete_=True, type='BrightDetector', address=str(xclip))}
    return RADNetInferencer(cfg_options=detector | options, show_progress=False)


def test_who_walks_sits_and_waves_has_three_tubes_and_who_idles_has_none(fitted):
    said = run_command('detect', 'story.mp4', '--checkpoint=iter_1.pth', cwd=fitted)
    found = read_tubes(fitted / 'tubes.json')
    shown = [tube for tube in found.videos['story'].tubes if tube.score >= found.threshold]
    shown.sort(key=lambda tube: tube.start)
    assert [found.classes[tube.label] for tube in shown] == CLASSES
    assert len({tube.actor for tube in shown}) == 1
    spans = [(tube.start, tube.end) for tube in shown]
    np.testing.assert_allclose(spans, [(0, 100), (100, 220), (220, 330)], atol=32)  # A clip's step.
    assert 'story: 1 person' in said
    assert said.index('walk (') < said.index('sit (') < said.index('wave (')


def test_live_tells_each_change_of_action_and_shows_the_idle_person_too(fitted):
    frames = acted(STORY, ['idle'] * len(STORY))[0]
    live = RADNetInferencer(weights=fitted / 'iter_1.pth').live(frames, fps=30)
    told, seen = [], {}
    for step in live.steps():
        told += [(event.kind, event.label, step.frame) for event in step.events]
        seen[step.frame] = live.current()
    assert [each[:2] for each in told] == [(k, name) for name in CLASSES for k in ('start', 'end')]
    assert told[0][2] < 100 and told[2][2] < 240
    acting, idle = sorted(seen[99], key=lambda person: person.box[0])
    assert (list(acting.actions), idle.actions) == (['walk'], {}) and acting.frame >= 92


def test_following_people_live_needs_no_classifier(xclip):
    live = follower(xclip).live(acted(['walk'] * 60 + [None] * 90)[0], fps=30)
    told = [(event.kind, step.frame) for step in live.steps() for event in step.events]
    (start, started), (end, ended) = told
    assert (start, end) == ('start', 'end') and started < 30 and ended < 110


def test_boxes_get_room_and_a_glimpse_scores_less(xclip):
    frames, (staying, _) = acted(['walk'] * 90, ['walk'] * 14 + [None] * 76)
    video = FramesInMemory(frames, 30)
    tight, roomy = (
        max(follower(xclip, **{'model.room': room}).detect(video).tubes, key=lambda t: t.score)
        for room in ((0, 0), (0.1, 0.025))
    )
    np.testing.assert_allclose(tight.boxes, staying, atol=1.5)
    np.testing.assert_allclose(roomy.boxes - tight.boxes, [[-3, -3, 3, 3]] * 90, atol=1e-3)
    brief, long = sorted(tube.score for tube in follower(xclip).detect(video).tubes)
    assert brief < 0.85 < 0.94 < long


def test_mim_test_scores_it_as_the_inferencer_runs_it(fitted):
    options = tiny_options(fitted / 'xclip', 'FittedClassifier')
    said = run_command('test', 'own.py', 'iter_1.pth', '--out=tested.json', *options, cwd=fitted)
    assert 'frame_mAP@0.5: 100' in said
    again = RADNetInferencer(weights=fitted / 'iter_1.pth').detect(fitted / 'videos/v4.mp4')
    assert_near_tubes(read_tubes(fitted / 'tested.json').videos['v4'].tubes, again.tubes)
    assert 'give a checkpoint' in run_command('test', 'own.py', *options, cwd=fitted, status=1)


def test_a_checkpoint_records_its_frozen_networks_and_publish_bundles_them(
    fitted, tmp_path, monkeypatch
):
    monkeypatch.setenv('TORCH_HOME', str(tmp_path))
    checkpoint, folder = fitted / 'iter_1.pth', fitted / 'xclip'
    assert {key.split('.')[2] for key in torch.load(checkpoint)['state_dict']} == {
        *('action', 'acting', 'text_weight', 'fitted_to')
    }
    (record,) = read_description(checkpoint).frozen
    assert record['address'] == str(folder)
    assert len(record['files']['model.safetensors']) == 64
    wanted = RADNetInferencer(weights=checkpoint).detect(fitted / 'videos/v1.mp4')
    run_command('publish', checkpoint, '--out', tmp_path / 'shared.safetensors')

    settings = folder / 'config.json'
    original = settings.read_text()
    try:
        settings.write_text(original + ' ')
        with pytest.raises(InputError, match=r'config\.json is not the file'):
            RADNetInferencer(weights=checkpoint).detect(fitted / 'videos/v1.mp4')
        settings.unlink()
        published = RADNetInferencer(weights=tmp_path / 'shared.safetensors')
        assert_same_tubes(published.detect(fitted / 'videos/v1.mp4').tubes, wanted.tubes)
    finally:
        settings.write_text(original)

    edited = torch.load(checkpoint)
    replace(read_description(checkpoint), frozen=[]).write_into(edited)
    torch.save(edited, 'edited.pth')
    with pytest.raises(InputError, match='but not its hash'):
        load_model('edited.pth')


def test_actors_that_the_detector_does_not_know_are_refused(fitted, tmp_path):
    options = [*tiny_options(fitted / 'xclip', 'FittedClassifier'), 'model.detector.least=999']
    said = run_command('train', fitted / 'own.py', *options, status=1)
    assert 'found none of 6 labelled actors' in said


def test_phrases_need_no_checkpoint_in_detect_or_in_mim_test(fitted, xclip, tmp_path):
    data = f'data.ann_file={fitted}/labels.json', f'data.videos={fitted}/videos'
    options = [*tiny_options(xclip), 'model.linker.min_score=0']
    run_command('test', 'people_text_jhmdb.py', '--out=tested.json', *options, *data, cwd=tmp_path)
    run_command('detect', fitted / 'videos/v2.mp4', '--actions', *CLASSES, *options, cwd=tmp_path)
    tested, found = read_tubes('tested.json'), read_tubes('tubes.json')
    assert tested.classes == found.classes == CLASSES
    assert_same_tubes(tested.videos['v2'].tubes, found.videos['v2'].tubes)


@pytest.mark.parametrize('fps, count', [(30, 1), (30, 3), (30, 200), (10, 50), (120, 400)])
def test_people_are_followed_from_some_frames(xclip, fps, count):
    frames, boxes = acted(['walk'] * count, ['sit'] * count)
    inferencer = follower(xclip)
    tubes = inferencer.detect(FramesInMemory(frames, fps)).tubes
    assert inferencer.classes == ['person']
    assert len({tube.actor for tube in tubes}) == len(tubes) == 2
    for tube, truth in zip(sorted(tubes, key=lambda tube: tube.boxes[0, 0]), boxes):
        np.testing.assert_allclose(tube.boxes, truth, atol=2.5)
    assert len(inferencer.model.detector.shown) <= 2 + 10 * count / fps
    assert inferencer.detect(FramesInMemory(0 * frames, fps)).tubes == []


@pytest.mark.parametrize('fps', [30, 60])
def test_given_tracks_are_kept_and_given_detections_are_followed(fitted, fps):
    story = np.repeat(STORY, fps // 30)
    frames, (boxes, idle) = acted(story, ['idle'] * len(story))
    video, inferencer = FramesInMemory(frames, fps), RADNetInferencer(weights=fitted / 'iter_1.pth')
    tracks = VideoTubes(len(frames), [Tube(0, 0, boxes, actor=42), Tube(0, 0, idle, actor=5)])
    rows = [(frame, 0, 0.4, *boxes[frame]) for frame in range(1, len(frames), 5)]
    detections = VideoTubes(len(frames), detections=np.array(rows))
    for given, actor, least in (tracks, 42, 0.3), (detections, 0, 0.15):
        tubes = inferencer.detect(video, pred_score_thr=least, boxes=given).tubes
        assert {tube.actor for tube in tubes} == {actor}
        assert {tube.label for tube in tubes} == {0, 1, 2}
        for tube in tubes:
            np.testing.assert_allclose(tube.boxes, boxes[tube.start : tube.end], atol=2)
    assert not inferencer.model.detector.shown
    with pytest.raises(InputError, match='has 9 frames, but its boxes reach frame'):
        inferencer.detect(FramesInMemory(frames[:9], fps), boxes=detections)


def test_a_mot_file_needs_no_network_at_all(fitted, tmp_path):
    rows = [
        f'{frame},{who},{10 * who},30,24,60,1,-1,-1,-1' for frame in range(1, 21) for who in (3, 8)
    ]
    (tmp_path / 'mine.txt').write_text('\n'.join(rows))
    run_command('detect', fitted / 'videos/v0.mp4', '--boxes=mine.txt', cwd=tmp_path)
    tubes = read_tubes('tubes.json').videos['v0'].tubes
    assert sorted((t.actor, t.start, t.end, t.boxes[0, 0]) for t in tubes) == [
        (3, 0, 20, 30),
        (8, 0, 20, 80),
    ]


def test_offline_one_message_says_what_to_fetch_and_where_to_put_it(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_CACHE', str(tmp_path / 'cache'))
    monkeypatch.setattr('huggingface_hub.constants.HF_HUB_OFFLINE', True)
    with pytest.raises(InputError) as raised:
        RADNetInferencer(actions=['wave'])
    for part in (
        'hf download facebook/detr-resnet-50',
        'hf download microsoft/xclip',
        'cache here',
    ):
        assert part in str(raised.value)


def test_the_real_networks(shared):
    try:
        inferencer = RADNetInferencer(actions=['riding a bike', 'swimming'], show_progress=False)
    except InputError as error:
        pytest.skip(str(error).partition('\n')[0])
    from radnet_mm.video import open_video

    name = 'Biking/v_Biking_g01_c01'
    frames = open_video(shared / f'data/ucf24/videos/{name}.avi').read(range(24))
    best, *others = inferencer.detect(FramesInMemory(frames, 30)).tubes
    assert (best.label, best.start, best.end) == (0, 0, 24)
    assert best.score > 0.5 > max((tube.score for tube in others), default=0)
    (truth,) = read_tubes(shared / 'data/ucf24/pyannot.pkl').videos[name].tubes
    x1, y1, x2, y2 = truth.boxes[12]
    x, y = best.boxes[12].reshape(2, 2).mean(0)
    assert x1 < x < x2 and y1 < y < y2


def test_a_long_video_holds_a_bounded_number_of_frames(fitted):
    frames, _ = acted(['walk'] * 126, ['sit'] * 126)
    pipeline = load_model(fitted / 'iter_1.pth')[0].stream(160, 120, 30)
    alive, most = weakref.WeakValueDictionary(), 0
    for number in range(1200):
        alive[number] = frame = frames[number % len(frames)].copy()
        for shown in pipeline.watch([frame]):
            pipeline.push(shown[None])
        most = max(most, len(alive))
    assert most < 170
    assert {(t.start, t.end) for t in pipeline.finish().tubes if t.score > 0.3} == {(0, 1200)}
