"""Opening a file or a stream with PyAV."""

from typing import Any

import av
from av.container import InputContainer

# Before 19, a tag that is not UTF-8 would stop the whole video from opening.
_ANY_TAGS: dict[str, Any] = (
    {'metadata_errors': 'ignore'} if int(av.__version__.partition('.')[0]) < 19 else {}
)


def open_container(name: str, **settings: Any) -> InputContainer:
    return av.open(name, 'r', **settings, **_ANY_TAGS)
