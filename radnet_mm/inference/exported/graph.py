"""One ONNX graph, as a function of arrays."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.process import usable_cores

# A tensor that lies in another file has an entry with this key. However protobuf spells the key's
# length, that ends in one of these two bytes.
_NAMES_A_FILE = (b'\x08location', b'\x00location')
_SETTINGS = {
    'session.load_model_format': 'ONNX',
    # The graphs take turns, so one's idle threads must not spin while another works.
    'session.force_spinning_stop': '1',
}
_ONLY_FATAL_MESSAGES = 4


class Graph:
    """Takes its inputs in order, or by name. Gives one array, or a tuple of several.

    Attributes:
        shapes: Of each input, with a name for a size that is free.
        optional: The names of the inputs that have a default.
        on_run: If set, it gets the inputs of each run, by name.
    """

    def __init__(self, content: bytes, source: object) -> None:
        try:
            import onnxruntime
        except ModuleNotFoundError as error:
            raise InputError(f'{source} needs ONNX Runtime: pip install onnxruntime') from error

        if b'location' in content and any(key in content for key in _NAMES_A_FILE):
            raise InputError(f'{source} keeps weights in other files, which an export never does')
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = _ONLY_FATAL_MESSAGES, _threads()
        for key, value in _SETTINGS.items():
            options.add_session_config_entry(key, value)
        self._source = source
        self._session = self._checked(
            onnxruntime.InferenceSession, content, options, ['CPUExecutionProvider']
        )
        self.shapes = {each.name: each.shape for each in self._session.get_inputs()}
        self.optional = [each.name for each in self._session.get_overridable_initializers()]
        self.on_run: Callable[[dict[str, np.ndarray]], None] | None = None

    def __call__(self, *arrays: np.ndarray, **named: np.ndarray) -> Any:
        inputs = dict(zip(self.shapes, map(np.ascontiguousarray, arrays)), **named)
        if self.on_run:
            self.on_run(inputs)
        outputs = self._checked(self._session.run, None, inputs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def outputs(self, *arrays: np.ndarray, **named: np.ndarray) -> tuple[np.ndarray, ...]:
        """As a call, but always a tuple."""
        found = self(*arrays, **named)
        return found if isinstance(found, tuple) else (found,)

    def _checked(self, function: Callable, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception as error:  # ONNX Runtime's errors have no common base.
            cause = ' '.join(str(error).split())[:300]
            raise InputError(f'{self._source}: ONNX Runtime cannot run it: {cause}') from error


def _threads() -> int:
    """As many as PyTorch would take. ONNX Runtime would count cores that we may not use."""
    asked = os.environ.get('OMP_NUM_THREADS', '')
    return int(asked) if asked.isdecimal() and int(asked) else usable_cores()
