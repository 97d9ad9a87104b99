"""Reading weights from a path, a URL or Hugging Face, without running any code in them."""

import hashlib
import re
import tarfile
import urllib.request
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn
from tqdm import tqdm

from radnet_mm.errors import InputError
from radnet_mm.files import atomic_file

HUB_PREFIX = 'hf://'
HUB_ADDRESS = re.compile(r'(?P<repository>[^/@]+/[^/@]+)(@(?P<revision>[^/]+))?(/(?P<file>.+))?')
_DEFAULT_HUB_FILE = 'model.safetensors'


def read_checkpoint(source: str | Path, map_location: Any = 'cpu') -> dict[str, Any]:
    """Read a PyTorch or safetensors file, and refuse one that holds anything but data.

    Args:
        source: A path, an `http(s)://` URL or `hf://OWNER/REPOSITORY[@REVISION][/FILE]`.
        map_location: Where a PyTorch file's tensors go, as in `torch.load`.
    """
    path = local_copy(str(source))
    if not path.is_file():
        raise InputError(f'{source}: no such checkpoint')
    try:
        if path.suffix == '.safetensors':
            return _read_safetensors(path)
        # Before 2.6, PyTorch unpickles its oldest format freely even when told not to.
        if not zipfile.is_zipfile(path) and tarfile.is_tarfile(path):
            raise ValueError('it is a tar archive')
        checkpoint = torch.load(path, map_location=map_location, weights_only=True)
        if not isinstance(checkpoint, dict):
            raise ValueError(f'it holds a {type(checkpoint).__name__}')
    except Exception as error:  # A damaged pickle can raise nearly anything.
        named = re.search(r'(?:GLOBAL|Unsupported class) (\S+)', str(error))
        cause = f'loading it would run {named[1]}' if named else str(error).partition('\n')[0][:120]
        raise InputError(f'{source} is damaged or is not a safe checkpoint: {cause}') from error
    return checkpoint


def weights_of(checkpoint: Mapping[str, Any]) -> dict[str, torch.Tensor]:
    """The state dict of a checkpoint, which may be nothing else."""
    return checkpoint.get('state_dict', checkpoint)


def load_exactly(model: nn.Module, checkpoint: Mapping[str, Any], source: str | Path) -> None:
    """Load weights that must fit the model; MMEngine would only warn, and score random ones."""
    try:
        model.load_state_dict(weights_of(checkpoint))
    except RuntimeError as error:
        faults = [line.strip()[:200] for line in str(error).splitlines()[1:4]]
        raise InputError(
            f'{source} does not fit the model; use the config and options that it was trained '
            'with.\n  ' + '\n  '.join(faults)
        ) from error


def _read_safetensors(path: Path) -> dict[str, Any]:
    """A file from `publish` has its description in the metadata."""
    with safetensors.safe_open(path, 'pt') as file:
        meta = file.metadata() or {}
    weights = safetensors.torch.load_file(path)
    return {'meta': meta, 'state_dict': weights} if 'radnet_mm' in meta else weights


def local_copy(source: str) -> Path:
    try:
        if source.startswith(HUB_PREFIX):
            return _download_from_hub(source.removeprefix(HUB_PREFIX))
        if source.startswith(('http://', 'https://')):
            return _download_url(source)
    except Exception as error:  # The hub's client has had three HTTP libraries, and their errors.
        cause = str(error).strip().partition('\n')[0]
        raise InputError(f'cannot download {source}: {cause}') from error
    return Path(source).expanduser()


def hub_file_address(source: str) -> str:
    """An `hf://` address, with the file that it means if it names none."""
    parts = HUB_ADDRESS.fullmatch(source.removeprefix(HUB_PREFIX))
    return f'{source}/{_DEFAULT_HUB_FILE}' if parts and not parts['file'] else source


def _download_from_hub(address: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    parts = HUB_ADDRESS.fullmatch(address)
    if parts is None:
        raise ValueError('write hf://OWNER/REPOSITORY or hf://OWNER/REPOSITORY/FILE')
    file = (parts['repository'], parts['file'] or _DEFAULT_HUB_FILE)
    # Asking the hub whether a cached file is current would delay every start.
    cached = try_to_load_from_cache(*file, revision=parts['revision'])
    if isinstance(cached, str):
        return Path(cached)
    return Path(hf_hub_download(*file, revision=parts['revision']))


def _download_url(url: str) -> Path:
    digest = hashlib.sha256(url.encode()).hexdigest()[:8]
    name = Path(url.partition('?')[0]).name
    path = Path(torch.hub.get_dir(), 'checkpoints', f'{digest}-{name}')
    if not path.exists():
        with atomic_file(path) as partial, tqdm(unit='B', unit_scale=True, disable=None) as bar:

            def show(blocks: int, block_bytes: int, total_bytes: int) -> None:
                bar.total = max(total_bytes, 0)
                bar.update(blocks * block_bytes - bar.n)

            # Unlike torch.hub, this notices a download that is cut short.
            urllib.request.urlretrieve(url, partial, show)
    return path
