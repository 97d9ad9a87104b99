"""When actions start and end, told from the tubes that are under way and those that have ended."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from radnet_mm.geometry.overlaps import mean_iou
from radnet_mm.structures import Tube

#: An action that has started goes on until its tube scores less than this part of the threshold.
LASTING_FRACTION = 0.5
# A linker holds on to a weak tube or a lost actor. The action is over after this many frames.
_PATIENCE_FRAMES = 48
_SAME_IOU = 0.5
# A tube whose action is over may still gain this many frames, and be no new action.
_SETTLING_FRAMES = 8


class Change(NamedTuple):
    """An action's start or end, with the number that both share, and its tube so far."""

    kind: Literal['start', 'end']
    number: int
    tube: Tube


@dataclass(eq=False)
class _Action:
    tube: Tube
    number: int | None = None  # While it is announced, and not over.
    told_to: int = 0  # The frames before this one belong to an action that is over.

    @property
    def untold(self) -> Tube:
        skipped = min(max(self.told_to - self.tube.start, 0), len(self.tube.boxes) - 1)
        return replace(self.tube, start=self.tube.start + skipped, boxes=self.tube.boxes[skipped:])


class ActionEvents:
    """Announces each tube as it reaches `threshold`. Every start is followed by exactly one end."""

    def __init__(self, threshold: float) -> None:
        self._threshold, self._count = threshold, 0
        self._actions: list[_Action] = []

    def push(self, ended: Sequence[Tube], under_way: Sequence[Tube], now: int) -> list[Change]:
        """Take the tubes that ended since the last call, and the others as of frame `now`."""
        changes, earlier, self._actions = [], self._actions, []
        for index, tube in enumerate([*ended, *under_way]):
            action = max(earlier, key=lambda each: _likeness(each.tube, tube), default=None)
            if action and _likeness(action.tube, tube) >= _SAME_IOU:
                earlier.remove(action)
                action.tube = tube
            else:
                action = _Action(tube)
            has_ended, score = index < len(ended), tube.score or 0
            is_stale = tube.end < now - _PATIENCE_FRAMES
            has_resumed = tube.end > action.told_to + _SETTLING_FRAMES and not is_stale
            is_new = action.number is None and (has_resumed or not action.told_to)
            if is_new and score >= self._threshold:
                action.number = self._count = self._count + 1
                changes.append(Change('start', self._count, action.untold))
            is_faint = score < LASTING_FRACTION * self._threshold
            if has_ended or is_faint or is_stale:
                changes += _end(action)
            if not has_ended and (action.number or action.told_to):
                self._actions.append(action)
        changes += [change for action in earlier for change in _end(action)]
        # What an actor stops doing comes before what it does next.
        return sorted(
            changes, key=lambda c: c.tube.start if c.kind == 'start' else c.tube.end - 0.5
        )


def _end(action: _Action) -> list[Change]:
    if action.number is None:
        return []
    change = Change('end', action.number, action.untold)
    action.number, action.told_to = None, action.tube.end
    return [change]


def _likeness(before: Tube, after: Tube) -> float:
    """From 0 to 1: whether `after` is a later view of the same tube."""
    last = min(before.end, after.end) - 1
    if (before.label, before.actor) != (after.label, after.actor):
        return 0.0
    if last < max(before.start, after.start):
        return 0.0
    return mean_iou(before.boxes, last - before.start, after.boxes, last - after.start, 1, 1.0)
