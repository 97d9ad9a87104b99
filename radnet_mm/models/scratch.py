"""What a model derives from its own tensors."""


class Scratch(dict):
    """A dict that is empty in a copy or pickle of its owner, whose tensors are other ones."""

    def __reduce__(self) -> tuple:
        return Scratch, ()
