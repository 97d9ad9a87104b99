"""Training batches that depend only on the seed and their number, so a run can start anywhere."""

import itertools
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from mmengine.dist import get_rank
from torch.utils.data import DataLoader, Dataset

import radnet_mm.registry  # noqa: F401  A spawned worker needs the repairs too.


def training_batches(
    loader: DataLoader, numbers: range, seed: int, worker_settings: dict[str, Any]
) -> Iterator[Any]:
    """Yield the batches with these numbers, counted from 0, without loading the earlier ones.

    Args:
        loader: Supplies the data set, the order of samples and the collation.
        worker_settings: Arguments of `DataLoader`, such as `num_workers`.
    """
    jobs = itertools.islice(enumerate(_endless_indices(loader)), numbers.start, numbers.stop)
    yield from DataLoader(
        _SeededBatches(loader, seed),
        batch_size=None,
        sampler=jobs,
        collate_fn=_unchanged,
        worker_init_fn=loader.worker_init_fn,
        generator=torch.Generator(),
        **worker_settings,
    )


def _endless_indices(loader: DataLoader) -> Iterator[list[int]]:
    batch_sampler: Any = loader.batch_sampler
    sampler = getattr(batch_sampler, 'sampler', batch_sampler)
    for epoch in itertools.count():
        if hasattr(sampler, 'set_epoch'):
            sampler.set_epoch(epoch)
        yield from batch_sampler


class _SeededBatches(Dataset):
    def __init__(self, loader: DataLoader, seed: int) -> None:
        self._dataset = loader.dataset
        self._collate = loader.collate_fn
        self._entropy = (seed, get_rank())

    def __getitem__(self, job: tuple[int, list[int]]) -> Any:
        number, indices = job
        state = np.random.SeedSequence((*self._entropy, number)).generate_state(3).tolist()
        random.seed(state[0])
        np.random.seed(state[1])
        torch.default_generator.manual_seed(state[2])
        return self._collate([self._dataset[index] for index in indices])


def _unchanged(batch: Any) -> Any:
    return batch


def leaf_datasets(dataset: Any) -> Iterator[Any]:
    """The data sets inside any of MMEngine's wrappers."""
    inner = getattr(dataset, 'datasets', None) or [getattr(dataset, 'dataset', None)]
    if inner[0] is None:
        yield dataset
    else:
        for each in inner:
            yield from leaf_datasets(each)
