"""A pretrained network that is read from its own files, and is in no state dict."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from radnet_mm.errors import InputError, one_of, some_names
from radnet_mm.frozen import Pin, fetch
from radnet_mm.hardware import PRECISIONS, precision_dtype
from radnet_mm.models.scratch import Scratch
from radnet_mm.ops.cuda.replay import Network, Replays


class FrozenNetwork(nn.Module):
    """Loads on first use, for the device that this module is on. It is run without autocast.

    Args:
        address: Where its files are; see `radnet_mm.frozen`. A checkpoint records their hashes.
        precision: 'float32', 'bfloat16', or 'auto' for bfloat16 where the hardware has it.

    Attributes:
        pin: The very files that it must read, if it came from a checkpoint.
        is_portable: Whether it must keep to layers that ONNX has.
    """

    _place: Tensor
    is_portable = False

    def __init__(self, address: str, precision: str = 'auto') -> None:
        super().__init__()
        self.address, self.precision = address, one_of(PRECISIONS, precision, 'precision')
        self.register_buffer('_place', torch.empty(0), persistent=False)
        self.pin: Pin | None = None
        self._loaded: dict[torch.device, Any] = Scratch()
        self._replays: dict[torch.device, Replays] = Scratch()

    def load(self, path: Path) -> Any:
        """Return the network in these files, on `device` and ready to run."""
        raise NotImplementedError

    @property
    def source(self) -> str:
        """The address that will be read."""
        return self.pin.source if self.pin else self.address

    @property
    def device(self) -> torch.device:
        return self._place.device

    @property
    def dtype(self) -> torch.dtype:
        return precision_dtype(self.precision, self.device)

    @property
    def is_loaded(self) -> bool:
        return self.device in self._loaded

    @property
    def network(self) -> Any:
        if not self.is_loaded:
            self._loaded.clear()
            self._replays.clear()
            with self.running(), torch.random.fork_rng(devices=[]):
                path = self.pin.locate() if self.pin else fetch(self.address)[0]
                self._loaded[self.device] = self.load(path)
        return self._loaded[self.device]

    @contextmanager
    def running(self) -> Iterator[None]:
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            yield

    def replayed(self, work: Network, inputs: Tensor) -> Sequence[Tensor]:
        """Do this network's `work`, always the same. On a GPU it becomes a CUDA graph."""
        with self.running():
            return self._replays.setdefault(self.device, Replays())(work, inputs)

    def from_pretrained(self, kind: Any, folder: Path) -> Any:
        """A model of `transformers`, with all its weights, and with no code from its folder."""
        from transformers import AutoConfig

        with self.reading():
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            config.use_pretrained_backbone = False  # The folder has those weights too.
            model, report = kind.from_pretrained(
                folder, config=config, use_safetensors=True, output_loading_info=True
            )
        if missing := sorted(report['missing_keys']):
            raise InputError(f'{self.address} lacks the weights {some_names(missing)}')
        return model.float().to(self.device).eval().requires_grad_(False)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Keep `transformers` quiet, and turn its refusals into one line."""
        from transformers.utils import logging

        level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        except Exception as error:  # A damaged or foreign model can raise nearly anything.
            cause = str(error).strip().partition('\n')[0][:200]
            raise InputError(
                f'{self.address} is no model for {type(self).__name__}: {cause}'
            ) from error
        finally:
            logging.set_verbosity(level)
            if had_bars:
                logging.enable_progress_bar()


def compute_in(layer: nn.Module, dtype: torch.dtype) -> None:
    """Make a layer work in `dtype`, between neighbours that stay in float32."""
    if dtype != torch.float32:
        layer.to(dtype)
        layer.register_forward_pre_hook(lambda _, inputs: (inputs[0].to(dtype), *inputs[1:]))
        layer.register_forward_hook(lambda _, inputs, output: output.float())


def detach_from_file(model: nn.Module) -> None:
    """Copy what was not converted. While any tensor maps the file, all of it stays in memory."""
    for tensor in (*model.parameters(), *model.buffers()):
        if tensor.dtype != torch.bfloat16:
            tensor.data = tensor.data.clone()
