"""How large an input may be. Readers refuse a file as soon as it passes a limit."""

from radnet_mm.errors import InputError

MAX_TUBE_FILE_BYTES = 8 << 30
MAX_LABEL_FILE_BYTES = 512 << 20
# Detections hold their frame in a float32, which is exact up to 2 ** 24.
MAX_FRAMES = 10_000_000
MAX_PIXELS = 1_000_000
MAX_FPS = 1_000_000
MAX_CLASSES = 10_000
MAX_BOXES = 10_000_000
MAX_TUBES = 1_000_000
MAX_BOXES_A_FRAME = 1_000
MAX_ID = 2**53
MAX_XML_DEPTH = 32
MAX_XML_ELEMENTS = 1_000_000


class LimitError(InputError):
    """A whole file is too large, so skipping one record of it would not help."""


class Budget:
    """Counts the tubes and boxes that one label file expands to.

    Keyframes and a pickle's shared references let a few bytes stand for any number of boxes, so
    the file's size alone bounds neither time nor memory.
    """

    def __init__(self) -> None:
        self._tubes = 0
        self._boxes = 0

    def spend(self, boxes: int, tubes: int = 1) -> None:
        self._tubes += tubes
        self._boxes += boxes
        self.foresee(0)

    def foresee(self, tubes: int) -> None:
        """Refuse now if this many more tubes will not fit."""
        if self._boxes > MAX_BOXES or self._tubes + tubes > MAX_TUBES:
            raise LimitError(
                f'the file passes the limit of {MAX_BOXES:,} boxes or {MAX_TUBES:,} tubes; '
                'check its frame numbers, or split it'
            )
