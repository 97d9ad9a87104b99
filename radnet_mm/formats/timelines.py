"""Label Studio's JSON export of timeline labels, which have times but no boxes."""

from pathlib import Path

from radnet_mm.errors import InputError
from radnet_mm.formats.activitynet import MAX_SECONDS
from radnet_mm.formats.label_studio import read_tasks
from radnet_mm.formats.notes import note
from radnet_mm.formats.reading import located, record
from radnet_mm.formats.splits import by_split
from radnet_mm.formats.video_catalog import VideoCatalog
from radnet_mm.structures.segments import NamedSegment, SegmentSet


def read_timelines(path: Path, catalog: VideoCatalog, fps: float | None = None) -> SegmentSet:
    """Read `TimelineLabels`, and the `Labels` of an `Audio` track that plays with the video.

    Args:
        fps: The project's `frameRate`, which the export leaves out. By default, each video's own.
    """
    segments: dict[str, list[NamedSegment]] = {}
    with located(path):
        tasks, subsets = read_tasks(path, catalog)
        for name, (place, results) in tasks.items():
            segments[name] = []
            for result, value in results:
                spans = [] if value.start is None else [(value.start, value.end or 0)]
                if value.ranges:
                    rate = fps or _own_rate(name, catalog)
                    # Frames count from 1, and a range includes its last.
                    spans = [((each.start - 1) / rate, each.end / rate) for each in value.ranges]
                elif not spans:
                    note('Results that have no times were not read', f'{place}: {result.type}')
                with record(f'{place}: region {result.id!r}'):
                    if not all(0 <= start < end <= MAX_SECONDS for start, end in spans):
                        raise InputError('it must start from 0, and end later')
                    if spans and not value.actions:
                        raise InputError('it has no label; give it one in Label Studio')
                    segments[name] += [(*span, label) for span in spans for label in value.actions]
        return SegmentSet.of_named(segments, by_split(subsets))


def _own_rate(name: str, catalog: VideoCatalog) -> float:
    if not (rate := catalog.facts(name).fps):
        raise InputError(f"the rate of {name!r} is unknown; give the project's frameRate as --fps")
    note(
        "The project's frameRate was taken to be the video's own. If it was not, give it as --fps; "
        'a project that sets none has 24',
        f'{name!r}: {rate:.4g}',
    )
    return rate
