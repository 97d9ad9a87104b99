"""Who does what and when, in a few lines of text."""

from collections.abc import Sequence
from itertools import groupby

from radnet_mm.structures import Tube, VideoTubes

_MOST_TUBES = 12


def text_timeline(video: VideoTubes, classes: Sequence[str], min_score: float) -> list[str]:
    """A summary, then the longest and surest tubes from `min_score` on, by actor and time."""
    shown = [tube for tube in video.tubes if (tube.score or 0) >= min_score]
    if not shown:
        best = max(video.tubes, key=lambda tube: tube.score or 0, default=None)
        near = f'; the nearest is {classes[best.label]}, at {best.score:.2f}' if best else ''
        return [f'nothing found{near}']
    people = len({tube.actor for tube in shown})
    lines = [f'{people} {"person" if people == 1 else "people"}']
    chief = sorted(shown, key=lambda tube: -(tube.score or 0) * len(tube.boxes))[:_MOST_TUBES]
    chief.sort(key=lambda tube: (tube.actor or 0, tube.start, -(tube.score or 0)))
    for actor, tubes in groupby(chief, lambda tube: tube.actor):
        for index, tube in enumerate(tubes):
            who = '' if index else f'#{actor}'
            lines.append(f'{who:>6} {_when(video, tube)}  {classes[tube.label]} ({tube.score:.2f})')
    return lines + [f'  and {len(shown) - len(chief)} more'] * (len(shown) > len(chief))


def _when(video: VideoTubes, tube: Tube) -> str:
    start, end = video.seconds(tube.start), video.seconds(tube.end)
    return f' frames {tube.start} to {tube.end}' if end is None else f'{start:6.1f} to {end:5.1f} s'
