"""The error that commands show without a traceback."""


class InputError(ValueError):
    """A mistake in a user's file, config or arguments.

    The message names the file, the place in it and the fix.
    """
