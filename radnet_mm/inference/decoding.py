"""From every anchor's scores and tubelet to the few that frame detections and linking use."""

from dataclasses import dataclass
from typing import NamedTuple

from radnet_mm.inference.arrays import Array, Arrays
from radnet_mm.inference.nms import batched_tubelet_nms


@dataclass(frozen=True)
class DecodingSettings:
    """ACT's thresholds, and the choice of frames.

    Attributes:
        frame_detections: Whether to find and keep these, which only frame-mAP needs.
        score_threshold, max_per_class: Which tubelets of a class enter its NMS.
        nms_threshold, max_per_clip: That NMS, and how many of a clip's survivors give their boxes
            to their frames.
        frame_nms_threshold: NMS of those boxes, by frame and class.
        link_nms_threshold, max_to_link: NMS over all classes, and how many of its survivors the
            linker gets.
        sharp_reach: With a camera, a blurred frame gives way to a sharp one this many frames away.
    """

    frame_detections: bool = True
    score_threshold: float = 0.01
    max_per_class: int = 400
    nms_threshold: float = 0.45
    max_per_clip: int = 200
    frame_nms_threshold: float = 0.3
    link_nms_threshold: float = 0.7
    max_to_link: int = 300
    sharp_reach: int = 2


@dataclass(frozen=True)
class InferenceSettings(DecodingSettings):
    """A detector's `test_cfg`: `DecodingSettings`, and these.

    Attributes:
        precision: 'float32', 'bfloat16', or 'auto' for bfloat16 where the hardware has it.
        chunk_frames: Frames that pass through the network together; None suits the device.
    """

    precision: str = 'auto'
    chunk_frames: int | None = None


class ClipResults(NamedTuple):
    """The tubelets of S clips. Only the first `counts` of a clip's N or M rows are real."""

    boxes: Array  # (S, N, K, 4)
    scores: Array  # (S, N)
    labels: Array  # (S, N)
    counts: Array  # (S,)
    link_boxes: Array  # (S, M, K, 4)
    link_scores: Array  # (S, M, classes)
    link_counts: Array  # (S,)


def select_tubelets(
    arrays: Arrays, scores: Array, tubelets: Array, settings: DecodingSettings
) -> ClipResults:
    """Run both kinds of NMS on scores (S, A, classes) and tubelets (S, A, K, 4) in pixels."""
    clip, best = arrays.arange(len(scores))[:, None], arrays.xp.amax(scores, 2)[..., None]
    overall = batched_tubelet_nms(
        arrays, tubelets, best, settings.link_nms_threshold, settings.max_to_link
    )
    link_scores = arrays.contiguous(scores[clip, overall.rows])
    to_link = tubelets[clip, overall.rows], link_scores, overall.counts
    if not settings.frame_detections:
        nothing = arrays.xp.empty(0)
        return ClipResults(nothing, nothing, nothing, nothing, *to_link)
    by_class = batched_tubelet_nms(
        arrays,
        tubelets,
        scores,
        settings.nms_threshold,
        settings.max_per_clip,
        settings.score_threshold,
        settings.max_per_class,
    )
    boxes = tubelets[clip, by_class.rows]
    return ClipResults(boxes, by_class.scores, by_class.labels, by_class.counts, *to_link)
