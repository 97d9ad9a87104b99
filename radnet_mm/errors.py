"""The error that commands show without a traceback."""

from collections.abc import Collection, Sequence


class InputError(ValueError):
    """A mistake in a user's file, config or arguments.

    The message names the file, the place in it and the fix.
    """


def some_names(names: Sequence[str], most: int = 3) -> str:
    """The first few names for a message: `'a', 'b', 'c' and 4 more`."""
    shown = ', '.join(map(repr, names[:most]))
    return f'{shown} and {len(names) - most} more' if len(names) > most else shown


def one_of(choices: Collection[str], value: str, setting: str) -> str:
    """Return `value`, or name the choices if it is none of them."""
    if value not in choices:
        raise InputError(f'{setting} is {value!r}; set it to one of: {", ".join(choices)}.')
    return value
