"""The config keys and calls that the text and tables of release 0.1.0's docs name."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from radnet_mm.apis import RADNetInferencer
from radnet_mm.engine import VideoRunner
from radnet_mm.engine.checkpoint import load_model
from radnet_mm.engine.config import load_config
from radnet_mm.video import open_video
from tests.release.models import ACCURATE, COMPACT, DAPS, VIDEO
from tests.release.project import STORED
from tests.running import run_command, run_function


def under(prefix, settings):
    return [f'{prefix}.{setting}' for setting in settings.split()]


DETECTOR = [
    *under('data', 'train_split=train1 test_split=test1 held_out=0.3 skip_missing=True'),
    *under('data', 'modality=rgb flow=None test_shake=mild'),
    *under('train_dataloader.dataset', 'background_share=0.1 cache_gb=0'),
    *under('model', 'clip_len=3 frame_interval=2 cuda_graphs=False'),
    *under('model.frame_neck.0', 'num_stages=1 num_blocks=1 pool=True'),
    *under('model.neck', '0.refine=False 1.mode=mean 0.next_merge=mean 2.mode=concat'),
    *under('model.head', 'loss_cls.use_sigmoid=True negative_ratio=None min_negatives=4'),
    'model.head.anchor_sizes=(0.3,0.5,0.7,0.9,1)',
    *under('model.test_cfg', 'score_threshold=0.02 max_per_class=9 nms_threshold=0.4'),
    *under('model.test_cfg', 'max_per_clip=9 frame_nms_threshold=0.4 link_nms_threshold=0.6'),
    *under('model.test_cfg', 'max_to_link=9 chunk_frames=4'),
    *under('model.linker', 'nms_threshold=0.4 top_k=5 min_overlap=0.3 max_gap=3 min_score=0.02'),
    *under('model.linker', 'min_length=5 trim=True trim_threshold=0.2 trim_cost=0.4'),
    *under('default_hooks.checkpoint', 'save_best=frame_mAP@0.5 rule=greater'),
    'optim_wrapper.accumulative_counts=2',
    'test_evaluator.protocol=multisports',
    'test_evaluator.annotated_frames_only=True',
]
SECOND_STAGE = [
    *under('model.recognizer', 'labels=None weight=0.5 actor_iou=0.4 min_presence=0.1'),
    *under('model.recognizer', 'context=1.2 max_frames=16 penalty=0.1 max_examples=4'),
    *under('model.recognizer.refiner', 'interval=2 max_examples=8 steps=2'),
]
PROPOSER = [
    *under('data', 'seconds_per_row=0.04 fps=25'),
    *under('model.head', 'assignment=overlap regress=False num_anchors=2'),
    'model.head.anchors=[(0.3,0.5),(0.7,0.5)]',
    *under('model.test_cfg', 'nms_threshold=0.6 soft_sigma=0.5'),
    'train_dataloader.dataset.bin_edges=[0]',
]


@pytest.fixture(autouse=True)
def among_the_stored_files(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize(
    ('recipe', 'settings'),
    [(COMPACT, DETECTOR), (ACCURATE, SECOND_STAGE), (DAPS, PROPOSER)],
    ids=['detector', 'second stage', 'proposer'],
)
def test_the_keys_train_and_test(recipe, settings):
    arguments = [*recipe.arguments(*settings, 'train_cfg.max_iters=2'), '--work-dir', 'run']
    run_command('train', *arguments, cwd=Path.cwd())
    run_command('test', *arguments, '--checkpoint', 'run/iter_2.pth', cwd=Path.cwd())


def train_from_python():
    options = {'work_dir': 'run', 'train_cfg.max_iters': 1, 'train_dataloader.batch_size': 2}
    VideoRunner.from_cfg(load_config('my_actions.py', options)).train()


def test_training_from_python():
    run_function(train_from_python, cwd=Path.cwd())
    assert load_model('run/iter_1.pth')[1].classes == ['red', 'blue']


def test_the_inferencers_calls():
    inferencer = RADNetInferencer(model='saved_by_a_run.py', weights='compact.pth')
    video = open_video(VIDEO)
    assert (video.num_frames, video.width, video.height, video.fps) == (25, 80, 60, 25)
    frames = np.stack(list(video.frames()))
    found = inferencer.detect(VIDEO)
    best = max(found.tubes, key=lambda tube: tube.score)
    assert inferencer.classes[best.label] == 'blue'
    assert best.boxes.shape == (best.end - best.start, 4)

    for given in (frames, list(frames)):
        (prediction,) = inferencer(given, fps=25)['predictions']
        assert prediction['tubes'][0]['score'] == pytest.approx(best.score, abs=1e-3)
    result = inferencer(VIDEO, return_datasamples=True, out_dir='outputs')
    assert result['predictions'][0].pred_tubes.tubes and Path(result['visualization'][0]).is_file()
    inferencer.render(VIDEO, found, 'drawn.mp4')
    assert open_video('drawn.mp4').num_frames == 25

    live = inferencer.live(frames[:8])
    ended = list(live)
    live.stop()
    assert live.dropped == 0 and len(live.finish().tubes) == len(ended)


def test_the_detector_alone_of_a_model_with_a_second_stage():
    alone = RADNetInferencer(weights='fast.pth', cfg_options={'model.recognizer.weight': 0})
    scores = [
        max(tube.score for tube in each.detect(VIDEO).tubes)
        for each in (alone, RADNetInferencer(weights='compact.pth'))
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)
