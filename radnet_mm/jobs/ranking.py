"""Ranking many videos by how much their camera shakes."""

from collections.abc import Mapping
from pathlib import Path

from radnet_mm.formats.rank_table import write_ranks
from radnet_mm.motion.rank import CameraMotion, measure_camera_motion
from radnet_mm.structures import TubeSet
from radnet_mm.video import VideoSource
from radnet_mm.video.batch import Batch, Job


def rank_videos(
    batch: Batch,
    out: Path,
    annotations: TubeSet | None = None,
    min_score: float = 0.3,
    stabilisation: bool = False,
    keep_repeats: bool = False,
) -> Mapping[str, CameraMotion]:
    """Write the CSV of ranks, and return each video's motion. See `measure_camera_motion`."""
    actors = annotations.videos if annotations else {}

    def measure(name: str, video: VideoSource) -> CameraMotion:
        options = min_score, stabilisation, batch.threads, keep_repeats
        return measure_camera_motion(video, actors.get(name), *options)

    def row(name: str, motion: CameraMotion) -> dict:
        return {
            'video': name,
            'rank': motion.rank,
            'mean_flow': motion.mean_flow,
            **({'stabilisation_rank': motion.stabilisation_rank} if stabilisation else {}),
            'frames': motion.num_frames,
            'repeats': int(motion.repeats.sum()),
            'masked': 'yes' if name in actors else 'no',
        }

    def write(motions: Mapping[str, CameraMotion]) -> None:
        write_ranks([row(*each) for each in motions.items()], out)

    settings = ('rank', min_score, stabilisation, keep_repeats)
    return batch.run(
        Job('Ranking', measure, settings, actors.get, CameraMotion, out=out, write=write)
    )
