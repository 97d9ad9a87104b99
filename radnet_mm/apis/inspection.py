"""What a config's model costs, and what it is shown in training."""

from pathlib import Path

import numpy as np
import torch
from mmengine.config import Config
from mmengine.registry import DefaultScope
from torch.utils.flop_counter import FlopCounterMode

from radnet_mm.engine.config import (
    annotated_classes,
    dataset_configs,
    nested_dicts,
    reporting_mistakes,
    resolve_references,
    set_classes,
)
from radnet_mm.engine.config.finder import untrained_finder
from radnet_mm.errors import InputError
from radnet_mm.files import check_outputs
from radnet_mm.models import RADNet
from radnet_mm.models.portable_copy import portable_copy
from radnet_mm.registry import DATASETS, SCOPE
from radnet_mm.visualization.clips import draw_clip, write_image


def count_flops(cfg: Config) -> tuple[int, int]:
    """Return a RADNet's parameters, and its multiply-adds for one clip with plain convolutions."""
    # `load_config` leaves the classes to the annotations, which this need not have.
    stated = [part.get('num_classes') for part in nested_dicts(Config.fromfile(cfg.filename).model)]
    settings = resolve_references(cfg).to_dict()
    model = untrained_finder(settings, next(filter(None, stated), 1), cfg.filename)
    streams = [part for part in model.modules() if isinstance(part, RADNet)]
    if not streams:
        raise InputError(f'{cfg.filename} has no RADNet; use `mim run mmaction get_flops`')
    channels = sum(stream.data_preprocessor.num_channels for stream in streams)
    plain, clip = portable_copy(model), (1, channels, model.clip_len, *model.input_size[::-1])
    with FlopCounterMode(display=False) as counter:
        plain(torch.zeros(clip))
    return sum(each.numel() for each in model.parameters()), counter.get_total_flops() // 2


def draw_training_clips(cfg: Config, folder: str | Path, count: int = 16) -> list[Path]:
    """Draw augmented clips from all over the training data with their boxes; return the files."""
    cfg = resolve_references(cfg)
    datasets = dataset_configs(cfg, 'train')
    if not datasets or not all(each['type'].endswith('TubeDataset') for each in datasets):
        raise InputError(f'{cfg.filename} does not train on a TubeDataset')
    paths = [Path(folder, f'clip_{number}.jpg') for number in range(count)]
    check_outputs(paths)
    with DefaultScope.overwrite_default_scope(SCOPE), reporting_mistakes(cfg.filename):
        set_classes(cfg, classes := annotated_classes(cfg, 'train'))
        dataset = DATASETS.build(cfg.train_dataloader.dataset)
        for path, index in zip(paths, np.linspace(0, len(dataset) - 1, count).astype(int)):
            write_image(path, draw_clip(dataset[int(index)], classes))
    return paths
