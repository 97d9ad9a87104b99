"""Trials that share one frozen backbone, whose maps are computed once and stored."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.evaluator import Evaluator
from mmengine.optim import build_optim_wrapper
from mmengine.registry import DATASETS, MODELS, PARAM_SCHEDULERS, init_default_scope
from mmengine.runner import Runner

from radnet_mm.apis.experiment import Trial
from radnet_mm.engine import config
from radnet_mm.engine.batches import training_batches
from radnet_mm.engine.checkpoint import (
    Description,
    load_model,
    without_pretrained,
    write_checkpoint,
)
from radnet_mm.errors import InputError
from radnet_mm.files import atomic_output
from radnet_mm.hardware import keep_freed_memory
from radnet_mm.models import RADNet, inference_copy
from radnet_mm.models.batches import TubeletBatch
from radnet_mm.models.layout import Maps
from radnet_mm.registry import SCOPE

#: So many batches are augmented and stored. A longer run sees them again, in another order.
STORED_BATCHES = 400
_LOG_INTERVAL = 50


@dataclass(frozen=True, eq=False)
class FrozenTrunkTrial(Trial):
    """Trains only the necks and the head, on the backbone of the checkpoint `trunk`.

    Hooks do not run. The result is an ordinary checkpoint.
    """

    trunk: str

    def __post_init__(self) -> None:
        model = self.training['model']
        if (
            model['type'].rpartition('.')[2] != 'RADNet'
            or model.get('recognizer')
            or self.training.get('custom_hooks')
        ):
            raise InputError(f'{self.name}: --trunk needs a RADNet with no recogniser or hooks')

    @property
    def settings(self) -> dict[str, Any]:
        return {**super().settings, 'trunk': self.trunk}

    def complete(self, threads: int) -> None:
        keep_freed_memory()
        init_default_scope(SCOPE)
        super().complete(threads)

    def train(self, checkpoint: Path) -> None:
        cfg = Config(self.training)
        lazy = DATASETS.build({**cfg.train_dataloader.dataset, 'lazy_init': True})
        config.set_classes(cfg, lazy.metainfo['classes'])
        seed, steps = cfg.randomness.seed, cfg.train_cfg.max_iters
        torch.manual_seed(seed)
        settings = without_pretrained(cfg.model)
        model = MODELS.build(settings).to(get_device())
        model.init_weights()
        _adopt_backbone(model, self.trunk)
        optimizer = build_optim_wrapper(model, cfg.optim_wrapper)
        schedulers = [
            PARAM_SCHEDULERS.build(each, default_args=dict(optimizer=optimizer))
            for each in cfg.param_scheduler or ()
        ]

        files = self._stored_batches(model, min(steps, STORED_BATCHES))
        shuffle = np.random.default_rng(seed).permutation
        order = np.concatenate([shuffle(len(files)) for _ in range(0, steps, len(files))])
        recent = []
        for step, number in enumerate(order[:steps], start=1):
            maps, truth = torch.load(files[number], get_device(), weights_only=True)
            with optimizer.optim_context(model):
                features = model.frame_neck(tuple(level.float() for level in maps))
                losses = model.loss_by_features(features, TubeletBatch(*truth))
            optimizer.update_params(sum(losses.values()))
            for scheduler in schedulers:
                scheduler.step()
            recent.append(torch.stack(list(losses.values())).detach())
            if step % _LOG_INTERVAL == 0:
                means = zip(losses, torch.stack(recent).mean(0).tolist(), strict=True)
                print(f'[{step}/{steps}]', *(f'{name}: {mean:.3f}' for name, mean in means))
                recent.clear()

        pipeline = self.training['test_dataloader']['dataset']['pipeline']
        description = Description(settings, pipeline, lazy.metainfo)
        write_checkpoint(model.state_dict(), description, checkpoint)

    @torch.no_grad()
    def test(self, settings: dict[str, Any]) -> dict[str, float]:
        model, about = load_model(settings['load_from'], get_device())
        assert isinstance(model, RADNet)
        videos = settings['test_dataloader']['dataset']
        dataset = DATASETS.build({**videos, 'metainfo': about.metainfo})
        evaluator = Evaluator(settings['test_evaluator'])
        evaluator.dataset_meta = dataset.metainfo
        folder = self._store(model, {**videos, 'clip_len': None, 'frame_interval': None})
        backbone = _stored_backbone(model)
        for item in islice(dataset, len(dataset)):
            sample = item['data_samples']
            path = folder / f'{_digest(sample.video_name)}.pt'
            if not path.exists():
                chunks = map(torch.from_numpy, item['inputs'].chunks(model.chunk_frames))
                _save([backbone(frames.permute(3, 0, 1, 2)[None]) for frames in chunks], path)
            height, width = sample.ori_shape
            stream = model.stream(width, height, sample.fps)
            for maps in torch.load(path, get_device(), weights_only=True):
                stream.push_features(model.frame_neck(tuple(level.float() for level in maps)))
            sample.pred_tubes = stream.finish()
            evaluator.process([sample])
        return evaluator.evaluate(len(dataset))

    def _stored_batches(self, model: RADNet, count: int) -> list[Path]:
        """The first batches of seed 0, as maps and truth. Those not yet stored are made."""
        settings = {**self.training['train_dataloader'], 'num_workers': 0}
        folder = self._store(model, settings)
        files = [folder / f'{number}.pt' for number in range(count)]
        with FileLock(folder / 'lock'):
            done = next((number for number, path in enumerate(files) if not path.exists()), count)
            backbone = _stored_backbone(model)
            for path, batch in zip(files[done:], _batches(settings, range(done, count))):
                _save((backbone(batch['inputs']), tuple(batch['data_samples'])), path)
        return files

    def _store(self, model: RADNet, data: dict[str, Any]) -> Path:
        """The folder for the maps of this backbone on these data."""
        weights = hashlib.sha256()
        for tensor in model.backbone.state_dict().values():
            weights.update(tensor.cpu().numpy().tobytes())
        parts = [self.training['model'].get(key) for key in ('backbone', 'data_preprocessor')]
        folder = self.folder.parent.parent / 'trunk_maps'
        folder /= _digest([weights.hexdigest(), parts, data])
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _adopt_backbone(model: RADNet, source: str) -> None:
    trained, _ = load_model(source)
    if model.mixes_frames:
        raise InputError('--trunk needs a backbone that treats each frame alone')
    try:
        model.backbone.load_state_dict(trained.get_submodule('backbone').state_dict())
    except (AttributeError, RuntimeError) as error:
        raise InputError(f"{source} does not hold the config's backbone") from error
    model.backbone.requires_grad_(False)


def _stored_backbone(model: RADNet) -> Callable[[torch.Tensor], Maps]:
    """From (B, C, T, H, W) pixels to maps in half precision."""
    fast = inference_copy(model)
    return lambda pixels: tuple(
        level.half() for level in fast.backbone_maps(pixels.to(get_device()))
    )


def _batches(loader: dict[str, Any], numbers: range) -> Iterator[dict]:
    yield from training_batches(Runner.build_dataloader(loader, seed=0), numbers, 0, {})


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def _save(value: Any, path: Path) -> None:
    with atomic_output(path) as partial:
        torch.save(value, partial)
