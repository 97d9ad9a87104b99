"""What the users of an MMAction2 recogniser's backbone share."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, nn

from radnet_mm.errors import InputError, some_names
from radnet_mm.weights import read_checkpoint, weights_of


def load_all(part: nn.Module, source: str, prefix: str = '') -> None:
    """Load every weight of `part` from a file that may hold more, and may put `prefix` first."""
    stored = weights_of(read_checkpoint(source))
    stored = {key.removeprefix(prefix): value for key, value in stored.items()}
    for theirs, ours in getattr(part, 'renames', {}).items():
        stored = {key.replace(theirs, ours): value for key, value in stored.items()}
    try:
        missing = part.load_state_dict(stored, strict=False).missing_keys
    except RuntimeError as error:
        raise InputError(f'{source}: {str(error).splitlines()[1].strip()}') from error
    # Old files have no step counts.
    if missing := [key for key in missing if not key.endswith('num_batches_tracked')]:
        raise InputError(f'{source} lacks the weights {some_names(missing)}')


def tensors_in(outputs: Any) -> Iterator[Tensor]:
    """A backbone gives one tensor, or several: levels, or SlowFast's pathways."""
    if isinstance(outputs, Tensor):
        yield outputs
    else:
        for each in outputs:
            yield from tensors_in(each)
