"""Links tubelets into tubes, online, by the rules of ACT (Kalogeiton et al., 2017)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from radnet_mm.errors import InputError
from radnet_mm.geometry.linking.candidates import pick_candidates
from radnet_mm.geometry.linking.kernels import LINK, Rules, advance, new_sums, peek
from radnet_mm.structures import CameraPath, Tube

# Dense input for this many start frames at most is built at once.
_CHUNK = 256
_ACT_TOP_K = 10


@dataclass(frozen=True)
class LinkSettings:
    """How tubelets become tubes. With `top_k=10`, the defaults are ACT's.

    Attributes:
        nms_threshold, top_k: Each start frame offers a class its `top_k` best tubelets after NMS.
            With None it offers the best ten, and all others that score `min_score`.
        min_overlap: A link takes the best free candidate that overlaps its end by this much.
        max_gap: A link ends once its last tubelet started this many frames ago.
        min_score, min_length: What a tube must reach. A shorter video lowers `min_length`.
        trim: Whether to keep only the parts of a link where the action is, each as its own tube.
        trim_threshold: A frame that scores above this speaks for action, below it for background.
        trim_cost: What a change between the two costs, in summed score. Higher ignores more dips.
        trim_fraction: For a weak link the threshold is lower: this fraction of its best score.
    """

    nms_threshold: float = 0.3
    top_k: int | None = None
    min_overlap: float = 0.2
    max_gap: int = 5
    min_score: float = 0.01
    min_length: int = 15
    trim: bool = False
    trim_threshold: float = 0.1
    trim_cost: float = 1.0
    trim_fraction: float = 0.2

    def __post_init__(self) -> None:
        for name, least in (('top_k', 1), ('max_gap', 1), ('min_length', 1), ('trim_cost', 0)):
            if getattr(self, name) is not None and getattr(self, name) < least:
                raise InputError(
                    f"The linker's {name} is {getattr(self, name)}; use {least} or more"
                )

    def is_idle(self, score: float, best: float) -> bool:
        """Whether trimming takes `score` for background, in a link that has scored `best`."""
        return self.trim and score < min(self.trim_threshold, self.trim_fraction * best)

    def start(
        self,
        num_classes: int,
        span: int,
        fps: float | None = None,
        camera: CameraPath | None = None,
    ) -> 'OnlineLinker':
        """A linker for one video whose tubelets cover `span` consecutive frames.

        Every linker is told the video's rate and its camera's path. Links end at its cuts.
        """
        return OnlineLinker(self, num_classes, span, camera)

    def link_detections(
        self, detections: np.ndarray, num_classes: int, num_frames: int
    ) -> list[Tube]:
        """Link one video's (D, 7) rows of frame, class, score, x1, y1, x2, y2."""
        detections = detections[np.argsort(detections[:, 0], kind='stable')]
        frames, labels = detections[:, 0].astype(np.int64), detections[:, 1].astype(np.int64)
        bounds = np.searchsorted(frames, np.arange(num_frames + 1))
        linker = self.start(num_classes, span=1)
        tubes = []
        for first in range(0, num_frames, _CHUNK):
            counts = np.diff(bounds[first : first + _CHUNK + 1])
            rows = np.arange(bounds[first], bounds[first + len(counts)])
            steps, places = frames[rows] - first, rows - bounds[frames[rows]]
            boxes = np.zeros((len(counts), counts.max(), 1, 4), np.float32)
            scores = np.full((len(counts), counts.max(), num_classes), -np.inf, np.float32)
            boxes[steps, places, 0] = detections[rows, 3:]
            scores[steps, places, labels[rows]] = detections[rows, 2]
            tubes += linker.push(boxes, scores, counts)
        return tubes + linker.finish(num_frames)


class OnlineLinker:
    """Links one video. It keeps only the live links, and returns each tube as it ends."""

    def __init__(
        self, settings: LinkSettings, num_classes: int, span: int, camera: CameraPath | None = None
    ) -> None:
        self._settings, self._camera = settings, camera
        self._rules = Rules(
            int(span),
            float(settings.min_overlap),
            int(settings.max_gap),
            float(settings.min_score),
            int(settings.min_length),
            bool(settings.trim),
            float(settings.trim_threshold),
            float(settings.trim_cost),
            float(settings.trim_fraction),
        )
        self._links = np.zeros(0, LINK)
        self._tails = np.empty((0, 4), np.float32)
        self._sums = new_sums()
        self._ranking = np.empty((num_classes, 0), np.int64)
        self._live = np.zeros(num_classes, np.int64)
        self._next_start = 0

    def push(self, boxes: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> list[Tube]:
        """Take the next S start frames, and return the tubes that ended.

        Args:
            boxes: (S, N, span, 4) x1, y1, x2, y2 in pixels.
            scores: (S, N, C). A tubelet is no candidate for a class whose score is -inf.
            counts: (S,), how many of each start frame's N rows are valid.
        """
        counts = np.ascontiguousarray(counts, np.int64)
        leading = (len(counts), boxes.shape[1])
        expected = (*leading, self._rules.span, 4), (*leading, len(self._live))
        if (boxes.shape, scores.shape) != expected or counts.max(initial=0) > boxes.shape[1]:
            raise ValueError(
                f'Expected boxes and scores of shapes {expected} and counts up to {leading[1]}; '
                f'got {boxes.shape}, {scores.shape} and {counts}'
            )
        first, tubes = self._next_start, []
        cuts = self._camera.steps(first, first + len(counts)).cuts if self._camera else ()
        for start, stop in pairwise([0, *np.flatnonzero(cuts).tolist(), len(counts)]):
            shot = boxes[start:stop], scores[start:stop], counts[start:stop]
            tubes += self._advance(self._rules, *shot, num_frames=-1)
            tubes += self.finish(first + stop) if stop < len(counts) else []
        return tubes

    def finish(self, num_frames: int) -> list[Tube]:
        """End all links, dropping frames from `num_frames` on. More start frames may follow."""
        rules = self._rules._replace(min_length=min(self._rules.min_length, int(num_frames)))
        boxes, scores = np.empty((0, 0, rules.span, 4)), np.empty((0, 0, len(self._live)))
        return self._advance(rules, boxes, scores, np.empty(0, np.int64), int(num_frames))

    def under_way(self, min_score: float) -> list[Tube]:
        """The tubes from `min_score` on that the live links would give if they ended here."""
        rules = self._rules._replace(min_score=float(min_score))
        found = peek(rules, self._links.copy(), self._sums, self._ranking, self._live)
        return [Tube(label, start, boxes, score) for label, start, score, boxes in found]

    def _advance(
        self,
        rules: Rules,
        boxes: np.ndarray,
        scores: np.ndarray,
        counts: np.ndarray,
        num_frames: int,
    ) -> list[Tube]:
        boxes = np.ascontiguousarray(boxes, np.float32).reshape(-1, 4)
        scores = np.ascontiguousarray(scores, np.float32)
        picked = self._candidates(boxes, scores, counts)
        # Every live link holds a candidate of one of the last `max_gap` start frames.
        self._make_room(picked.shape[2] * rules.max_gap)
        state = self._links, self._tails, self._sums, self._ranking, self._live
        ended = advance(rules, *state, self._next_start, boxes, scores, picked, num_frames)
        self._next_start += len(counts)
        return [Tube(label, start, boxes, score) for label, start, score, boxes in ended]

    def _candidates(self, boxes: np.ndarray, scores: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """(S, C, M) rows that each class may link, best first, padded with -1."""
        settings, rules = self._settings, self._rules
        always = int(settings.top_k or _ACT_TOP_K)
        most = always if settings.top_k else max(always, scores.shape[1])
        nms = rules.span, float(settings.nms_threshold), most, always, rules.min_score
        picked = pick_candidates(boxes, scores, counts, *nms)
        used = always + int((picked[:, :, always:].max((0, 1), initial=-1) >= 0).sum())
        return np.ascontiguousarray(picked[:, :, :used])

    def _make_room(self, links_per_class: int) -> None:
        num_classes, room = self._ranking.shape
        if (more := num_classes * (links_per_class - room)) > 0:
            slots = np.arange(len(self._links), len(self._links) + more, dtype=np.int64)
            self._ranking = np.hstack([self._ranking, slots.reshape(num_classes, -1)])
            self._links = np.concatenate([self._links, np.zeros(more, LINK)])
            self._tails = np.pad(self._tails, ((0, more * self._rules.span), (0, 0)))
