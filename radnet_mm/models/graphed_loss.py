"""A training step's forward and backward pass as one CUDA graph.

At the paper's batch size, launching a step's kernels from Python takes several times longer than
running them.
"""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.logging import print_log
from torch import Tensor, nn

from radnet_mm.models.scratch import Scratch
from radnet_mm.ops.precision import compute_dtype

LossFunction = Callable[..., dict[str, Tensor]]


class _CannotCaptureError(Exception):
    """The step does something that a graph cannot repeat."""


class GraphedLoss:
    """Captures a model's loss once for each shape of input, and replays it.

    A step that cannot be captured, as with `with_cp=True` or `class_weight`, runs as it is.
    """

    def __init__(self) -> None:
        self._captures: dict[tuple, _Capture | None] = Scratch()

    @staticmethod
    def suits(model: nn.Module, inputs: Tensor) -> bool:
        """Say whether this step can be replayed."""
        if not (inputs.is_cuda and model.training and torch.is_grad_enabled()):
            return False
        if torch.are_deterministic_algorithms_enabled():  # Their sorting waits for the host.
            return False
        # float16 needs its loss scaled before the backward pass; compiled parts and synchronised
        # norms do work of their own on the host.
        return compute_dtype(next(model.parameters())) != torch.float16 and not any(
            isinstance(part, nn.SyncBatchNorm) or getattr(part, '_compiled_call_impl', None)
            for part in model.modules()
        )

    def __call__(self, model: nn.Module, loss: LossFunction, *inputs: Tensor) -> dict[str, Tensor]:
        """Return `loss(*inputs)`, whose terms may be added up but not weighted differently."""
        everything = list(model.parameters())
        trained = [parameter for parameter in everything if parameter.requires_grad]
        key = (
            compute_dtype(everything[0]),
            *(tensor.shape for tensor in inputs),
            *(parameter.data_ptr() for parameter in trained),
        )
        if key not in self._captures:
            try:
                self._captures[key] = _Capture(model, loss, inputs)
            except _CannotCaptureError as error:
                self._captures[key] = None
                print_log(f'Training without a CUDA graph: {error}', 'current', logging.WARNING)
        if (capture := self._captures[key]) is None:
            return loss(*inputs)
        for slot, tensor in zip(capture.inputs, inputs, strict=True):
            slot.copy_(tensor)
        return dict(zip(capture.losses, _Replay.apply(capture, *trained), strict=True))


class _Capture:
    def __init__(self, model: nn.Module, loss: LossFunction, inputs: Sequence[Tensor]) -> None:
        self.inputs = [tensor.clone() for tensor in inputs]
        # Stand-ins share the parameters' memory, but not the autograd nodes that distributed
        # training has tied to the default stream.
        stand_ins = {
            f'model.{name}': parameter.detach().requires_grad_()
            for name, parameter in model.named_parameters()
            if parameter.requires_grad
        }
        dtype = compute_dtype(next(model.parameters()))

        def step() -> tuple[dict[str, Tensor], Sequence[Tensor]]:
            with torch.autocast(
                'cuda', torch.bfloat16, dtype != torch.float32, cache_enabled=False
            ):
                losses = torch.func.functional_call(
                    _Call(model, loss), stand_ins, tuple(self.inputs)
                )
            with torch.autocast('cuda', enabled=False):
                total = torch.stack(list(losses.values())).sum()
                gradients = torch.autograd.grad(
                    total, list(stand_ins.values()), allow_unused=True, materialize_grads=True
                )
            return {name: value.detach() for name, value in losses.items()}, gradients

        statistics = [buffer.clone() for buffer in model.buffers()]
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(stream):
                step()  # The first also compiles kernels and tunes cuDNN, which waits.
                # A capture that fails leaves CUDA unusable, so faults must show before it.
                with _refusing_to_wait():
                    step()
        except RuntimeError as error:
            raise _CannotCaptureError(str(error).partition('\n')[0]) from error
        finally:
            torch.cuda.current_stream().wait_stream(stream)
            for buffer, before in zip(model.buffers(), statistics, strict=True):
                buffer.copy_(before)
        self.graph = torch.cuda.CUDAGraph()
        # The data loader's thread goes on pinning memory meanwhile.
        with torch.cuda.graph(self.graph, stream=stream, capture_error_mode='thread_local'):
            self.losses, self.gradients = step()


@contextmanager
def _refusing_to_wait() -> Iterator[None]:
    """Make any operation that waits for the GPU raise a RuntimeError."""
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings():
        warnings.filterwarnings('ignore', 'Synchronization debug mode is a prototype')
        torch.cuda.set_sync_debug_mode('error')
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode(before)


class _Call(nn.Module):
    """Lets `functional_call` run a function that uses the model."""

    def __init__(self, model: nn.Module, function: LossFunction) -> None:
        super().__init__()
        self.model, self.forward = model, function


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, capture: _Capture, *parameters: Tensor) -> tuple[Tensor, ...]:
        capture.graph.replay()
        ctx.gradients = capture.gradients
        return tuple(value.clone() for value in capture.losses.values())

    @staticmethod
    def backward(ctx: Any, *weights: Tensor) -> tuple[Tensor | None, ...]:
        # The product is also a copy, which the next replay cannot overwrite.
        return None, *torch._foreach_mul(ctx.gradients, weights[0])
