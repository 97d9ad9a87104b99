"""What readers leave out or assume. It is gathered while they work, and told once at the end."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from radnet_mm.errors import InputError

logger = logging.getLogger(__name__)

_SHOWN_FAULTS, _SHOWN_PLACES = 100, 3


class Notes:
    """The remarks so far, each with the places that it is about.

    Attributes:
        place: Where the reader is: a file, then ever smaller parts of it.
        first_fault: That of the first record skipped since this was last cleared.
    """

    def __init__(self) -> None:
        self.place: list[str] = []
        self.first_fault: str | None = None
        self.faults: list[str] = []
        self.counts: Counter[str] = Counter()
        self.places: dict[str, list[str]] = defaultdict(list)

    def summary(self) -> str:
        lines = ['Left out or assumed:']
        for remark, count in self.counts.items():
            places = self.places[remark]
            more = [f'and {count - len(places):,} more'] * (count > len(places))
            lines.append(f'- {remark} ({"; ".join(places + more)})'.removesuffix(' ()'))
        return '\n'.join(lines)


current_notes: ContextVar[Notes | None] = ContextVar('notes', default=None)


@contextmanager
def taking_notes() -> Iterator[Notes]:
    """Let readers skip bad records. If the outermost block succeeds, it logs every note."""
    outer = current_notes.get()
    notes = outer or Notes()
    token = current_notes.set(notes)
    try:
        yield notes
    finally:
        current_notes.reset(token)
    if notes.counts and not outer:
        for fault in notes.faults:
            logger.warning('Skipped %s', fault)
        logger.warning('%s', notes.summary())


def note(remark: str, *subjects: str) -> None:
    """Say that something was left out or assumed here, or of each of `subjects` here."""
    with taking_notes() as notes:
        for subject in subjects or ['']:
            notes.counts[remark] += 1
            if len(notes.places[remark]) < _SHOWN_PLACES:
                notes.places[remark].append(': '.join(filter(None, [*notes.place, subject])))


def skip(fault: str) -> None:
    """Pass over a bad record. Where no notes are taken, as in scoring, it is an error."""
    notes = current_notes.get()
    if notes is None:
        raise InputError(fault)
    located_fault = ': '.join([*notes.place, fault])
    notes.first_fault = notes.first_fault or located_fault
    if len(notes.faults) < _SHOWN_FAULTS:
        notes.faults.append(located_fault)
    note('Bad records were skipped', fault.partition(': ')[0])
