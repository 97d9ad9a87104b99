"""The Numba settings that all kernels share."""

import numba

# NumPy's error model drops the check before each division, which would stop vectorisation.
kernel = numba.njit(cache=True, nogil=True, error_model='numpy')
