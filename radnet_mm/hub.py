"""The `hf://OWNER/REPOSITORY[@REVISION][/FILE]` checkpoint scheme, for Hugging Face."""

import re
from pathlib import Path
from typing import Any

from radnet_mm.errors import InputError

PREFIX = 'hf://'
_DEFAULT_FILE = 'model.safetensors'
_ADDRESS = re.compile(r'(?P<repository>[^/@]+/[^/@]+)(@(?P<revision>[^/]+))?(/(?P<file>.+))?')


def download(address: str) -> Path:
    """Return the cached copy of an `hf://` address, fetching it if there is none."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    parts = _ADDRESS.fullmatch(address.removeprefix(PREFIX))
    if parts is None:
        raise InputError(f'{address}: write hf://OWNER/REPOSITORY or hf://OWNER/REPOSITORY/FILE')
    file = (parts['repository'], parts['file'] or _DEFAULT_FILE)
    try:
        # Asking the hub whether a cached file is current would delay every start.
        cached = try_to_load_from_cache(*file, revision=parts['revision'])
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(*file, revision=parts['revision']))
    except (OSError, ValueError) as error:
        raise InputError(
            f'cannot download {address}: {error}\nCheck the name, or give the path of a copy.'
        ) from error


def load(address: str, map_location: Any = None) -> dict[str, Any]:
    """Read the weights at an `hf://` address on the CPU. This is MMEngine's loader signature."""
    from radnet_mm.engine.checkpoint import read_checkpoint

    return read_checkpoint(address)
