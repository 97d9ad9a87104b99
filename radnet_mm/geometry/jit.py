"""The Numba settings that all kernels share."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any], reorder: bool = False) -> Any:
    """Compile on first use, and keep the result on disk. `reorder` lets sums be vectorised."""
    # NumPy's error model drops the check before each division, which would stop vectorisation.
    options = {'nogil': True, 'error_model': 'numpy'}
    options['fastmath'] = {'reassoc', 'contract', 'nsz'} if reorder else False
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # No folder is writable, as in a read-only container.
        return numba.njit(function, **options)
