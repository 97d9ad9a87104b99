"""Ranking camera motion: its speed against a plain loop, and how well it follows added shake."""

import contextlib
import io
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks._timing import best_seconds, row
from radnet_mm.commands import main
from radnet_mm.formats import read_tubes
from radnet_mm.formats.ranks import read_ranks
from radnet_mm.motion.rank import measure_camera_motion
from radnet_mm.motion.shake import STRENGTHS, ShakenVideo, seed_of
from radnet_mm.video import locate_videos, open_video
from radnet_mm.video.parallel import for_each_video
from reference.camera_motion import plain_rank


def _speed(work: str, paths: list[Path], target: float | None) -> dict:
    frames = sum(open_video(path).num_frames for path in paths)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        # A new output each time, since a rerun would reuse the finished videos.
        outputs = (f'{folder}/{number}.csv' for number in count())
        ours = best_seconds(
            lambda: main(['camera_motion', *map(str, paths), '--out', next(outputs)])
        )
        ranks = read_ranks(f'{folder}/0.csv')
    plain: list[float] = []
    theirs = best_seconds(lambda: plain.extend(map(plain_rank, paths)), repeats=1, warm_up=False)
    detail = f'{frames / ours:,.0f} frames a second, plain {frames / theirs:.0f}'
    if len(paths) > 1:
        agreement = spearmanr(plain, [ranks[path.stem] for path in paths])[0]
        detail += f'; Spearman correlation of their ranks {agreement:.2f}'
    return row(work, theirs / ours, 'x plain', target, detail=detail)


def _following_shake(folder: Path) -> dict:
    annotations = read_tubes(folder / 'JHMDB-GT.pkl')
    paths = locate_videos(folder / 'videos', annotations.splits['train1'][::13])
    strengths = list(STRENGTHS.values())

    def ranks_of(name: str, steady) -> list[tuple[float, float]]:
        videos = [ShakenVideo(steady, strength, seed_of(name, 0)) for strength in strengths]
        truth = annotations.videos[name]
        motions = [measure_camera_motion(video, video.shake.tubes(truth)) for video in videos]
        return [(motion.rank, replace(motion, keep_repeats=True).rank) for motion in motions]

    ranks = np.array(list(for_each_video(ranks_of, paths, 2, 'Shaking')[0].values()))
    within = np.mean([spearmanr(strengths, clip)[0] for clip in ranks[..., 0]])
    pooled = [spearmanr(strengths * len(ranks), ranks[..., kind].ravel())[0] for kind in (0, 1)]
    still = ranks[['_nm_' in name for name in paths], :, 0]  # HMDB's tag for no camera motion.
    pooled.append(spearmanr(strengths * len(still), still.ravel())[0])
    medians = ', '.join(f'{rank:.2f}' for rank in np.median(ranks[..., 0], axis=0))
    detail = (
        f'mean over {len(ranks)} JHMDB clips, actors masked; over all clips at once '
        f'{pooled[0]:.3f} ({pooled[1]:.3f} with --keep-repeats; {pooled[2]:.3f} over the '
        f'{len(still)} with a still camera); median ranks {medians}'
    )
    return row('Rank against the strength of added shake', within, 'Spearman', 0.9, detail=detail)


def measure(shared: Path) -> list[dict]:
    clips = sorted((shared / 'data/jhmdb/videos').glob('*/*.mp4'))[::40]
    return [
        _speed(f'Ranking {len(clips)} JHMDB clips', clips, 10),
        _speed('Ranking one video', [shared / 'data/videos/shaky.avi'], 10),
        _following_shake(shared / 'data/jhmdb'),
    ]
