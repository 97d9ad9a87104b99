"""Loads pickles of builtin containers and NumPy arrays, and nothing else.

A pickle never reaches NumPy's own constructors, which trust their arguments. It gets stand-ins
that admit only arrays of numbers or text.
"""

import io
import pickle
import re
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from radnet_mm.errors import InputError


class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        if not isinstance(code, str) or not re.fullmatch(r'[biufSU]\d{1,6}', code):
            raise InputError('the pickle holds an array of something other than numbers or text')
        self.value = np.dtype(code)

    def __setstate__(self, state: tuple) -> None:
        self.value = self.value.newbyteorder('>' if state[1] == '>' else '<')


class _Array(np.ndarray):
    def __setstate__(self, state: Any) -> None:
        shape, dtype, is_fortran, data = state[-4:]
        # A failed __setstate__ can leave an array half built, so the shape is tried first.
        values = _from_buffer(data, dtype, shape, 'C')
        checked: Any = (1, values.shape, dtype.value, bool(is_fortran), values.tobytes())
        super().__setstate__(checked)


def _from_buffer(data: bytes | str, dtype: _Dtype, shape: Any, order: Any) -> np.ndarray:
    # Python 2 wrote bytes as strings.
    raw = data.encode('latin-1') if isinstance(data, str) else data
    return np.frombuffer(raw, dtype.value).reshape(shape, order=order)


_STAND_INS: dict[str, Callable[..., object]] = {
    'numpy.dtype': lambda *args: _Dtype(*args),
    'numpy.ndarray': lambda _: _Array(0),
    'numpy.core.multiarray._reconstruct': lambda *_: _Array(0),
    'numpy.core.multiarray.scalar': lambda dtype, data: _from_buffer(data, dtype, 1, 'C').item(),
    'numpy.core.numeric._frombuffer': _from_buffer,
    # Protocols below 3 spell bytes as a call; arrays accept the text as it is.
    '_codecs.encode': lambda text, _: text,
    'builtins.bytes': lambda: b'',
    'builtins.list': lambda: [],
    'builtins.dict': lambda: {},
    'builtins.set': lambda items: items,
    'collections.OrderedDict': lambda: {},
    'collections.defaultdict': lambda *_: {},
}


def _with_flat_keys(opcode: bytes, keys: slice) -> Callable[[Any], None]:
    """Hashing a tuple that nests shared tuples can take for ever, or overflow the stack."""
    load = pickle._Unpickler.dispatch[opcode[0]]

    def checked_load(unpickler: Any) -> None:
        if any(isinstance(key, tuple) for key in unpickler.stack[keys]):
            raise InputError('the pickle uses a tuple as a key; annotations use names and numbers')
        load(unpickler)

    return checked_load


def _load_state(unpickler: Any) -> None:
    state = unpickler.stack.pop()
    if not isinstance(unpickler.stack[-1], (_Array, _Dtype)):
        raise InputError('the pickle sets attributes on something that is not an array')
    unpickler.stack[-1].__setstate__(state)


def _load_bytearray(unpickler: Any) -> None:
    """The stock loader allocates whatever length the file claims."""
    (length,) = struct.unpack('<Q', unpickler.read(8))
    unpickler.append(unpickler.read(length))


# The C unpickler sizes its memo by numbers in the file, and its opcodes cannot be replaced.
class _Unpickler(pickle._Unpickler):
    dispatch = {  # noqa: RUF012
        **pickle._Unpickler.dispatch,
        pickle.BUILD[0]: _load_state,
        pickle.BYTEARRAY8[0]: _load_bytearray,
        pickle.SETITEM[0]: _with_flat_keys(pickle.SETITEM, slice(-2, -1)),
        pickle.SETITEMS[0]: _with_flat_keys(pickle.SETITEMS, slice(0, None, 2)),
        pickle.DICT[0]: _with_flat_keys(pickle.DICT, slice(0, None, 2)),
        pickle.ADDITEMS[0]: _with_flat_keys(pickle.ADDITEMS, slice(None)),
        pickle.FROZENSET[0]: _with_flat_keys(pickle.FROZENSET, slice(None)),
    }

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace('numpy._core', 'numpy.core').replace('__builtin__', 'builtins')
        if f'{module}.{name}' not in _STAND_INS:
            raise InputError(
                f'the pickle names {module[:80]}.{name[:80]}, which was not run; '
                'only builtin containers and NumPy arrays are loaded'
            )
        return _STAND_INS[f'{module}.{name}']


def load_pickle(content: bytes) -> Any:
    """Load a pickle from Python 2 or 3. NumPy scalars become Python's own."""
    try:
        return _Unpickler(io.BytesIO(content), encoding='latin-1').load()
    except InputError:
        raise
    except Exception as error:  # Damage can surface as any exception at all.
        raise InputError(f'this is not a whole pickle ({type(error).__name__})') from None


def entry(record: object, key: str, kind: type | tuple[type, ...] = object) -> Any:
    """`record[key]` of a loaded pickle, which must be of type `kind`."""
    if not isinstance(record, dict) or key not in record:
        raise InputError(f'the entry {key!r} is missing')
    if not isinstance(record[key], kind):
        raise InputError(f'the entry {key!r} has the wrong type, {type(record[key]).__name__}')
    return record[key]


def number_table(value: object, columns: int, meaning: str) -> np.ndarray:
    """The first `columns` of a loaded array, as float64 so that sums cannot wrap."""
    if isinstance(value, np.ndarray) and value.dtype.kind in 'iuf':
        if value.size == 0:
            return np.empty((0, columns))
        if value.ndim == 2 and value.shape[1] >= columns:
            with np.errstate(invalid='ignore', over='ignore'):
                return np.array(value[:, :columns], np.float64)
    raise InputError(f'boxes must be a NumPy array with rows of {meaning}')
