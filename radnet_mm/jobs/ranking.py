"""Ranking many videos by how much their camera shakes."""

from collections.abc import Mapping
from pathlib import Path

from radnet_mm.formats.rank_table import write_ranks
from radnet_mm.motion.rank import CameraMotion, measure_camera_motion
from radnet_mm.structures import TubeSet
from radnet_mm.video import VideoSource, open_video
from radnet_mm.video.batch import Batch, Job


def rank_videos(
    batch: Batch,
    out: Path,
    annotations: TubeSet | None = None,
    min_score: float = 0.3,
    stabilisation: bool = False,
    keep_repeats: bool = False,
    curve: Path | None = None,
) -> dict[str, float]:
    """Write the CSV of ranks, and return them. See `measure_camera_motion` for the options.

    `curve` gets a plot of the flow over time, for a batch of one video.
    """
    actors = annotations.videos if annotations else {}
    ranks = {}

    def measure(name: str, video: VideoSource) -> CameraMotion:
        masks = actors.get(name)
        return measure_camera_motion(video, masks, min_score, stabilisation, batch.threads)

    def row(name: str, measured: CameraMotion) -> dict:
        motion = measured if keep_repeats else measured.without_repeats()
        ranks[name] = motion.rank
        if curve:
            from radnet_mm.visualization.motion_ranks import plot_flow_curve

            fps = open_video(batch.paths[name]).fps if motion is measured else None
            plot_flow_curve(name, motion, fps, curve)
        return {
            'video': name,
            'rank': motion.rank,
            'mean_flow': motion.mean_flow,
            **({'stabilisation_rank': motion.stabilisation_rank} if stabilisation else {}),
            'frames': motion.num_frames,
            'repeats': int(measured.repeats.sum()),
            'masked': 'yes' if name in actors else 'no',
        }

    def write(motions: Mapping[str, CameraMotion]) -> None:
        write_ranks([row(*each) for each in motions.items()], out)

    settings = ('rank', min_score, stabilisation)
    batch.run(Job('Ranking', measure, settings, actors.get, CameraMotion, out=out, write=write))
    return ranks
