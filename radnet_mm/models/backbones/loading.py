"""What the users of a pretrained backbone share."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from torch import Tensor, nn

from radnet_mm.errors import InputError, some_names
from radnet_mm.weights import read_checkpoint, weights_of


def load_all(
    backbone: nn.Module, source: str, prefix: str = 'backbone.', new_plugins: bool = False
) -> None:
    """Load a backbone's weights, and refuse those of a shallower, deeper or other network.

    The file may hold whole parts besides, such as a head, a text tower or later stages.

    Args:
        prefix: What may stand before the backbone's names, after any `module.`.
        new_plugins: Whether its blocks may have layers that the file lacks, to be trained.
    """
    stored = {
        name.removeprefix('module.').removeprefix(prefix): weight
        for name, weight in weights_of(read_checkpoint(source)).items()
    }
    try:
        missing, unused = backbone.load_state_dict(stored, strict=False)
    except RuntimeError as error:
        raise InputError(f'{source}: {str(error).splitlines()[1].strip()}') from error

    # Old files have no step counts.
    missing = [name for name in missing if not name.endswith('num_batches_tracked')]
    if new_plugins:
        absent = _absent_parts(missing, stored)
        missing = [name for name in missing if not re.search(r'\.\d+\..*\D\.$', absent[name])]
    if missing:
        raise InputError(f'{source} lacks the weights {some_names(missing)}')

    if spare := getattr(backbone, 'leaves_out', None):
        unused = [name for name in unused if not re.match(spare, name)]
    # A numbered block, a part of one, or one tensor of a layer: all change what later layers see.
    parts = sorted(set(_absent_parts(unused, backbone.state_dict()).values()))
    if extra := [part.rstrip('.') for part in parts if re.search(r'\b\d+\.|\..*[^.]$', part)]:
        raise InputError(
            f'{source} is of a larger network: the backbone lacks {some_names(extra)}. '
            "Use the file's own depth and layers in the config, or another file."
        )


def _absent_parts(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """For each name, its outermost module (`layer1.2.`) that no known name has; or else itself."""
    modules = {module for name in known for module in _modules_of(name)}
    return {
        name: next((each for each in _modules_of(name) if each not in modules), name)
        for name in names
    }


def _modules_of(name: str) -> list[str]:
    return [name[: dot.end()] for dot in re.finditer(r'\.', name)]


def tensors_in(outputs: Any) -> Iterator[Tensor]:
    """A backbone gives one tensor, or several: levels, or SlowFast's pathways."""
    if isinstance(outputs, Tensor):
        yield outputs
    else:
        for each in outputs:
            yield from tensors_in(each)
