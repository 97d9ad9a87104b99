"""The score from which a model's tubes are shown: fitting it, and keeping it in checkpoints."""

import copy
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import torch
from mmengine.config import Config
from mmengine.dataset import pseudo_collate
from mmengine.hooks import Hook
from mmengine.registry import DATASETS, DefaultScope
from mmengine.runner import Runner
from torch import Tensor, nn

from radnet_mm.engine.checkpoint import Description
from radnet_mm.engine.config import dataset_configs
from radnet_mm.engine.hooks.preparing import bare_model
from radnet_mm.evaluation.functional.operating_points import ThresholdCurve
from radnet_mm.evaluation.functional.protocols import get_protocol
from radnet_mm.evaluation.functional.tube_matching import match_video
from radnet_mm.registry import HOOKS, SCOPE
from radnet_mm.structures import VideoTubes
from radnet_mm.video.part import VideoPart

MAX_FRAMES = 3000
_WINDOW_FRAMES = 120
# Training on a clip costs at least six times as much as testing a frame, so this is under 5%.
_FRAMES_PER_TRAINED_CLIP = 0.25


@HOOKS.register_module()
class ThresholdHook(Hook):
    """Fits a threshold to each checkpoint of a tube detector, and hands it to the metrics.

    The fit tests a frame for every four clips trained on since the last one, and for the final
    checkpoint, in the whole run. With too few for that, the previous threshold stays.

    Args:
        max_frames: The most frames for one fit.
    """

    priority = 'BELOW_NORMAL'  # After `EMAHook` has put the averaged weights in the checkpoint.

    def __init__(self, max_frames: int = MAX_FRAMES) -> None:
        self.max_frames = max_frames
        self._threshold: float | None = None
        self._fitted_at = 0
        self._datasets: list[Any] = []

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        description = Description.read_from(checkpoint, runner.cfg.get('load_from'))
        self._threshold = description.metainfo.get('threshold') if description else None
        # On resuming, MMEngine would take it for a change of the data set.
        (checkpoint.get('meta', {}).get('dataset_meta') or {}).pop('threshold', None)

    def before_train(self, runner: Runner) -> None:
        self._fitted_at = runner.iter

    def before_val(self, runner: Runner) -> None:
        self._hand_to(runner.val_evaluator)

    def before_test(self, runner: Runner) -> None:
        self._hand_to(runner.test_evaluator)

    def _hand_to(self, evaluator: Any) -> None:
        evaluator.dataset_meta = {**(evaluator.dataset_meta or {}), 'threshold': self._threshold}

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        """Only rank 0 saves, so nothing here may wait for another process."""
        model = bare_model(runner)
        if not hasattr(model, 'linker'):
            return
        meta = checkpoint['meta']
        steps = meta['iter'] - self._fitted_at
        if steps and meta['iter'] >= runner.max_iters:
            steps = meta['iter']
        clips = steps * runner.cfg.train_dataloader.get('batch_size', 1)
        frames = min(int(clips * _FRAMES_PER_TRAINED_CLIP), self.max_frames)
        if frames >= 2 * _WINDOW_FRAMES:
            self._fitted_at = meta['iter']
            self._fit(runner, model, checkpoint['state_dict'], frames)
        if self._threshold is not None:
            meta['dataset_meta'] = {**meta.get('dataset_meta', {}), 'threshold': self._threshold}

    def _fit(self, runner: Runner, model: nn.Module, weights: dict, frames: int) -> None:
        try:
            with _same_random_state_afterwards():
                self._datasets = self._datasets or _fitting_datasets(runner.cfg)
                fitted = fit_threshold(model, _windows(self._datasets, frames), weights)
        except Exception as error:  # The weights are worth more than their threshold.
            runner.logger.warning(f'Saving without a new score threshold: {error!r}')
            return
        if fitted is not None:
            self._threshold = fitted
            runner.logger.info(f'Score threshold {fitted}, from up to {frames} frames')


def threshold_for(model: nn.Module, cfg: Config, max_frames: int = MAX_FRAMES) -> float | None:
    """Fit to a config's held-out or else training videos. Its references must be resolved."""
    return fit_threshold(model, _windows(_fitting_datasets(cfg), max_frames))


@torch.no_grad()
def fit_threshold(
    model: nn.Module, videos: Iterable[dict], weights: Mapping[str, Tensor] | None = None
) -> float | None:
    """The score from which to show a model's trimmed tubes, or None if it finds no true one.

    Args:
        videos: What the test pipeline makes of annotated videos.
        weights: Values to use for those that training changes. The model itself stays as it is.
    """
    named = model.named_parameters(remove_duplicate=False)
    frozen = {name: each for name, each in named if not each.requires_grad}
    tested: Any = copy.deepcopy(model, {id(each): each for each in frozen.values()}).eval()
    trained = {name: each for name, each in (weights or {}).items() if name not in frozen}
    tested.load_state_dict(trained, strict=False)
    tested.linker = replace(tested.linker, trim=True)
    samples = chain.from_iterable(tested.test_step(pseudo_collate([each])) for each in videos)
    return ThresholdCurve(
        match_video(sample.gt_tubes, sample.pred_tubes, get_protocol('act')).tubes
        for sample in samples
    ).lenient_threshold()


def _fitting_datasets(cfg: Config) -> list[Any]:
    """Validation data count only under that name, since many configs validate on test videos."""
    settings = cfg.to_dict()
    train, val, test = (dataset_configs(settings, stage) for stage in ('train', 'val', 'test'))
    unseen = [dict(each, subset='held_out') for each in train if each.get('held_out')] or [
        each
        for each in val
        if str(each.get('split')).lower().startswith('val')
        and all(each['split'] != other.get('split') for other in test)
    ]
    # Synthetic shake is for experiments.
    pipeline = [{k: v for k, v in s.items() if k != 'shake'} for s in (test + val)[0]['pipeline']]
    with DefaultScope.overwrite_default_scope(SCOPE):
        return [
            DATASETS.build(copy.deepcopy(dict(each, test_mode=True, pipeline=pipeline)))
            for each in unseen or train
        ]


def _windows(datasets: list[Any], max_frames: int) -> Iterator[dict]:
    """Test samples of the frames around tubes of each class in turn. No frame comes twice."""
    tubes = [
        (dataset, info, tube)
        for dataset in datasets
        for info in map(dataset.get_data_info, range(len(dataset)))
        for tube in info['gt_tubes'].tubes
    ]
    by_class = defaultdict(list)
    for index in np.random.RandomState(0).permutation(len(tubes)):
        by_class[tubes[index][2].label].append(tubes[index])
    used: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for dataset, info, tube in filter(None, chain.from_iterable(zip_longest(*by_class.values()))):
        video, truth = info['video'], info['gt_tubes']
        labelled = min(video.num_frames, truth.num_frames)
        length = min(labelled, _WINDOW_FRAMES)
        start = min(max((tube.start + tube.end - length) // 2, 0), labelled - length)
        end = start + length
        if any(start < last and first < end for first, last in used[info['filename']]):
            continue
        if (max_frames := max_frames - length) < 0:
            return
        used[info['filename']].append((start, end))
        if length < video.num_frames:
            part = VideoPart(video, start, end)
            info = dict(info, video=part, flow=None, gt_tubes=_cut(truth, start, end))
        sample = dataset.pipeline(dict(info))
        if 'person_boxes' in sample['data_samples']:
            sample['data_samples'].person_boxes[:, 0] -= start
        yield sample


def _cut(truth: VideoTubes, start: int, end: int) -> VideoTubes:
    tubes = [
        replace(tube, start=first - start, boxes=tube.boxes[first - tube.start : end - tube.start])
        for tube in truth.everyone
        if (first := max(tube.start, start)) < min(tube.end, end)
    ]
    return VideoTubes(end - start, [], truth.width, truth.height, truth.fps).with_everyone(tubes)


@contextmanager
def _same_random_state_afterwards() -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(gpus):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
