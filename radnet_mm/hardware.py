"""The devices and the precisions that PyTorch can use here."""

import torch

from radnet_mm.errors import InputError

PRECISIONS = ('auto', 'float32', 'bfloat16')


def has_fast_bfloat16(device: torch.device | str) -> bool:
    """Whether the device has bfloat16 instructions. Emulation is slower than float32."""
    device = torch.device(device)
    if device.type == 'cuda':
        return torch.cuda.get_device_capability(device) >= (8, 0)
    # PyTorch offers this test only privately, and only since 2.5.
    has_instructions = getattr(torch.cpu, '_is_avx512_bf16_supported', lambda: False)
    return device.type == 'cpu' and has_instructions()


def precision_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The type that one of `PRECISIONS` means here: 'auto' is bfloat16 where that is fast."""
    if precision == 'auto':
        return torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
    return getattr(torch, precision)


def autocast_for(device: torch.device, precision: str = 'auto') -> torch.autocast:
    """The context that computes in this precision."""
    if precision_dtype(precision, device) == torch.bfloat16:
        return torch.autocast(device.type, torch.bfloat16)
    return torch.autocast(device.type, enabled=False)


def checked_device(device: str | None) -> str:
    """The device that a user named, if it works; by default a GPU where there is one."""
    if device is None:
        return 'cuda' if torch.cuda.is_available() else 'cpu'
    try:
        torch.empty(0, device=device)
    except (AssertionError, RuntimeError) as error:
        cause = str(error).partition('\n')[0][:100]
        raise InputError(f'cannot use the device {device!r}: {cause}') from error
    return device
