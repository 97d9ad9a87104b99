from dataclasses import replace

import numpy as np
import pytest

from radnet_mm.evaluation.functional.operating_points import ThresholdCurve
from radnet_mm.evaluation.functional.tube_results import evaluate_tubes
from radnet_mm.structures import TubeSet, VideoTubes
from reference import scoring as plain
from tests.tube_samples import FAR_BOX, random_pair, still


def lenient(right, wrong):
    """The threshold for a video of each right score, and false tubes in videos of no action."""
    truth = {f'r{n}': VideoTubes(5, [still(0, 5)]) for n in range(len(right))}
    found = {f'r{n}': VideoTubes(5, [still(0, 5, score=score)]) for n, score in enumerate(right)}
    for n, score in enumerate(wrong):
        truth[f'w{n}'] = VideoTubes(5)
        found[f'w{n}'] = VideoTubes(5, [still(0, 5, FAR_BOX, score=score)])
    matches = evaluate_tubes(TubeSet(['run'], truth), TubeSet(['run'], found)).matches
    return ThresholdCurve(video.tubes for video in matches.values()).lenient_threshold()


@pytest.mark.parametrize('protocol', ['act', 'multisports'])
@pytest.mark.parametrize('seed', range(12))
def test_operating_points_equal_the_plain_form(seed, protocol):
    annotations, results = random_pair(seed)
    points = {
        threshold: plain.precision_recall_f1(annotations, results, threshold, protocol)
        for threshold in [0.3, *np.arange(9) / 8]
    }
    for stored, given, used in ((None, None, 0.3), (0.5, None, 0.5), (0.5, 0, 0)):
        results = replace(results, threshold=stored)
        scores = evaluate_tubes(annotations, results, protocol=protocol, threshold=given).scores
        assert scores.at_threshold == pytest.approx((used, *points[used]))
    assert scores.at_best[1:] == pytest.approx(points[scores.at_best.threshold])
    assert scores.at_best.f1 == pytest.approx(max(f1 for _, _, f1 in points.values()))


def test_the_fitted_threshold_is_at_the_low_end_of_the_plateau():
    # F1 peaks at 0.9, and is still 96% of that at 0.2.
    assert lenient([*[0.9] * 10, 0.2], [0.3, 0.2] + [0.05] * 10) == 0.1
    # False tubes alone do not draw it far below the right ones.
    assert lenient([0.9] * 10, [0.02]) == lenient([0.9] * 10, []) == 0.3
    assert lenient([], [0.9]) is None
