"""Configs as JSON. It has only lists, but MM modules often insist on tuples."""

from typing import Any

_MARK = '__tuple__'


def mark_tuples(value: Any) -> Any:
    """Copy a value with each tuple as `{"__tuple__": [...]}`."""
    if isinstance(value, dict):
        return {key: mark_tuples(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [mark_tuples(item) for item in value]
        return items if isinstance(value, list) else {_MARK: items}
    return value


def restore_tuples(value: Any) -> Any:
    """Undo `mark_tuples`."""
    if isinstance(value, dict) and _MARK in value:
        return tuple(restore_tuples(value[_MARK]))
    if isinstance(value, dict):
        return {key: restore_tuples(item) for key, item in value.items()}
    return [restore_tuples(item) for item in value] if isinstance(value, list) else value
