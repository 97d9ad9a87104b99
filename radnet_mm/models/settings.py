"""Checks on the values that configs give to modules."""

from collections.abc import Collection

from radnet_mm.errors import InputError


def one_of(choices: Collection[str], value: str, setting: str) -> str:
    """Return `value`, or name the choices if it is none of them."""
    if value not in choices:
        raise InputError(f'{setting} is {value!r}; set it to one of: {", ".join(choices)}.')
    return value
