"""Temporal proposals for many videos, as files."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

from radnet_mm.apis import ProposalInferencer
from radnet_mm.apis.segment_labeler import Labeler
from radnet_mm.files import check_outputs, path_inside, valid_text
from radnet_mm.formats.activitynet import write_results
from radnet_mm.formats.features import Features, find_record
from radnet_mm.jobs.clips import count_strong, cut_clips
from radnet_mm.structures.segments import SegmentSet, VideoSegments
from radnet_mm.video import open_video
from radnet_mm.video.batch import Batch, Job


def propose_for_videos(
    batch: Batch,
    inferencer: ProposalInferencer,
    model_key: Any,
    out: Path,
    timeline: Path | None = None,
    features: Mapping[str, Features] | None = None,
    seconds_per_row: float | None = None,
    top: int | None = None,
    min_score: float = 0.0,
    labeler: Labeler | None = None,
    clips: Path | None = None,
    keep_strong: bool = False,
) -> Mapping[str, VideoSegments]:
    """Write the best `top` proposals of each video, draw them into `timeline`, and cut `clips`.

    Args:
        model_key: Data that changes whenever the inferencer or the labeler does.
        features: Those of the batch's inputs that are features, not videos.
        keep_strong: Whether to keep more than `top`, where more are strong enough for a clip.
    """
    stored = {valid_text(name): each for name, each in (features or {}).items()}
    # Asking for the rate loads the encoder, so a fault in it is not blamed on each video.
    fps = inferencer.fps if len(stored) < len(batch.paths) else 0
    classes = labeler.classes if labeler else []

    def propose(name: str, source: Any) -> VideoSegments:
        found = inferencer(source, seconds_per_row)
        found = found.take(slice(max(top or 0, count_strong(found)) if keep_strong else top))
        found = labeler(source, found, fps) if labeler else found
        assert found.scores is not None
        return found.take(found.scores >= min_score)

    def opened(name: str) -> Any:
        return stored[name] if name in stored else open_video(batch.paths[name])

    def record(name: str) -> Any:
        return find_record(stored[name].path) if name in stored else None

    def write(found: Mapping[str, VideoSegments]) -> None:
        write_results(SegmentSet(classes, cast(dict, found)), out)

    picture = partial(path_inside, timeline or '', suffix='.png')
    check_outputs(map(picture, batch.names if timeline else ()))
    job = partial(Job, open=opened, threaded=False)
    settings = ('propose', model_key, seconds_per_row, top, keep_strong, min_score, classes)
    found = batch.run(
        job('Proposing', propose, settings, record, VideoSegments, out=out, write=write)
    )
    if timeline:
        from radnet_mm.visualization.proposals import plot_timeline

        def draw(name: str, _: Any) -> None:
            plot_timeline(name, found[name], timeline, classes=classes)

        batch.run(job('Drawing', draw, settings, found.get, output=picture))
    if clips:
        cut_clips(batch, found, classes, clips, fps)
    return found
