"""Training batches that depend only on the seed and their number, so a run can start anywhere."""

import io
import itertools
import pickle
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from mmengine.dist import get_rank
from torch.utils.data import DataLoader, Dataset, get_worker_info

_ALIGNMENT_BYTES = 64


def training_batches(
    loader: DataLoader, numbers: range, seed: int, worker_settings: dict[str, Any]
) -> Iterator[Any]:
    """Yield the batches with these numbers, counted from 0, without loading the earlier ones.

    Args:
        loader: Supplies the data set, the order of samples and the collation.
        worker_settings: Arguments of `DataLoader`, such as `num_workers`.
    """
    jobs = itertools.islice(enumerate(_endless_indices(loader)), numbers.start, numbers.stop)
    batches = DataLoader(
        _SeededBatches(loader, seed),
        batch_size=None,
        sampler=jobs,
        collate_fn=_pack_in_worker,
        worker_init_fn=loader.worker_init_fn,
        generator=torch.Generator(),
        **worker_settings,
    )
    for batch in batches:
        yield batch.unpack() if isinstance(batch, _PackedBatch) else batch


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


def _pack_in_worker(batch: Any) -> Any:
    return batch if get_worker_info() is None else _PackedBatch(batch)


class _PackedBatch:
    """A batch with all its tensors in one shared buffer.

    PyTorch hands over each tensor of a worker through a socket of its own, and a batch holds
    several for each sample. One buffer is also pinned at once, boxes and labels included.
    """

    def __init__(self, batch: Any) -> None:
        stream = io.BytesIO()
        packer = _Packer(stream)
        packer.dump(batch)
        self._structure = stream.getvalue()
        # As in `default_collate`: a buffer that starts in shared memory is not copied there later.
        storage = torch.UntypedStorage._new_shared(packer.size + _ALIGNMENT_BYTES)
        self._buffer = torch.empty(0, dtype=torch.uint8).set_(storage)
        for tensor, place in packer.tensors:
            _view(self._buffer, place).copy_(tensor)

    def pin_memory(self) -> '_PackedBatch':
        self._buffer = self._buffer.pin_memory()
        return self

    def unpack(self) -> Any:
        return _Unpacker(self._structure, self._buffer).load()


class _Packer(pickle.Pickler):
    """Pickles each tensor as its place in a buffer: byte offset, type, shape and strides."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, pickle.HIGHEST_PROTOCOL)
        self.tensors: list[tuple[torch.Tensor, tuple]] = []
        self.size = 0

    def persistent_id(self, value: Any) -> tuple | None:
        if type(value) is not torch.Tensor or value.layout != torch.strided:
            return None
        place = (self.size, value.dtype, tuple(value.shape), torch.empty_like(value).stride())
        self.tensors.append((value, place))
        self.size += -(-value.nbytes // _ALIGNMENT_BYTES) * _ALIGNMENT_BYTES
        return place


class _Unpacker(pickle.Unpickler):
    def __init__(self, structure: bytes, buffer: torch.Tensor) -> None:
        super().__init__(io.BytesIO(structure))
        self._buffer = buffer

    def persistent_load(self, place: tuple) -> torch.Tensor:
        return _view(self._buffer, place)


def _view(buffer: torch.Tensor, place: tuple) -> torch.Tensor:
    offset, dtype, shape, strides = place
    return buffer[offset:].view(dtype).as_strided(shape, strides)
