"""Average recall and temporal mAP: by hand, against plain forms, and against published values."""

import json

import numpy as np
import pytest
from mmaction.evaluation.functional.eval_detection import compute_average_precision_detection

from radnet_mm.commands import main
from radnet_mm.evaluation.functional.segment_scores import (
    RECALL_GRIDS,
    average_recall,
    detection_aps,
)
from radnet_mm.formats.activitynet import read_results, write_results
from radnet_mm.formats.segment_readers import read_segments
from radnet_mm.geometry.segments import suppress_segments, window_starts
from radnet_mm.registry import METRICS
from radnet_mm.structures.segments import SegmentSet, VideoSegments
from reference import proposals as plain


def random_times(rng, count, span=60):
    starts = rng.integers(0, span, count)
    return np.stack([starts, starts + rng.integers(1, 20, count)], axis=1).astype(float)


def one(start, end, score=None):
    return VideoSegments(np.array([[start, end]]), None if score is None else np.array([score]))


@pytest.mark.parametrize(('grid', 'recall'), [('activitynet', 100), ('thumos', 100 * 10 / 11)])
def test_a_near_hit_passes_every_threshold_but_one(grid, recall):
    curve = average_recall({'a': one(0, 10)}, {'a': one(0, 9.7, 0.5)}, grid=grid)
    assert curve.metrics['AR@1'] == pytest.approx(recall)
    assert curve.metrics['AUC'] == pytest.approx(recall * 0.99)


def test_no_proposals_score_nothing():
    assert set(average_recall({'a': one(0, 10)}, {}).metrics.values()) == {0}


@pytest.mark.parametrize('seed', range(8))
def test_average_recall_matches_its_definition(seed):
    rng = np.random.default_rng(seed)
    truth = {name: random_times(rng, rng.integers(name == 'b', 5)) for name in 'abcd'}
    found = {name: random_times(rng, rng.integers(0, 80)) for name in 'bcde'}
    budget = int(rng.choice([3, 20, 100]))
    curve = average_recall(
        {name: VideoSegments(times) for name, times in truth.items()},
        {name: VideoSegments(t[::-1], np.arange(len(t), dtype=float)) for name, t in found.items()},
        budget,
    )
    expected = plain.average_recall(truth, found, budget, RECALL_GRIDS['activitynet'])
    assert curve.recall.mean(axis=0) == pytest.approx(expected)


@pytest.mark.parametrize('seed', range(4))
def test_detection_ap_matches_mmaction(seed):
    rng = np.random.default_rng(seed)

    def random_set(count, scored):
        videos = {
            name: VideoSegments(
                random_times(rng, count, 20) + rng.random((count, 2)) / 3,
                rng.random(count) if scored else None,
                np.arange(count) % 2,
            )
            for name in 'abc'
        }
        return SegmentSet(['y', 'x'] if scored else ['x', 'y'], videos)

    def rows(segments, label):
        return [
            {'video-id': name, 't-start': start, 't-end': end, 'score': score}
            for name, video in segments.videos.items()
            for own in [video.take(video.labels == segments.classes.index(label))]
            for (start, end), score in zip(
                own.times, own.times[:, 0] if own.scores is None else own.scores
            )
        ]

    truth, found, thresholds = random_set(6, False), random_set(30, True), np.array([0.3, 0.5, 0.7])
    for label, aps in detection_aps(truth, found, thresholds).items():
        theirs = compute_average_precision_detection(
            rows(truth, label), rows(found, label), thresholds
        )
        assert aps.min() > 0
        assert aps == pytest.approx(100 * theirs)


@pytest.mark.parametrize('sigma', [None, 0.5])
@pytest.mark.parametrize('threshold', [0.0, 0.5, 0.7, 1.0])
def test_suppression_matches_the_plain_form_with_ties(threshold, sigma):
    rng = np.random.default_rng(0)
    times, scores = random_times(rng, 400, 200), rng.integers(1, 30, 400) / 30
    kept, lowered = suppress_segments(times, scores, threshold, sigma)
    expected, expected_scores = plain.nms(times, scores, threshold, sigma)
    assert kept.tolist() == expected.tolist()
    assert lowered == pytest.approx(expected_scores)


@pytest.mark.parametrize(
    ('rows', 'starts'), [(3, [0]), (8, [0]), (9, [0, 1]), (16, [0, 4, 8]), (17, [0, 4, 8, 9])]
)
def test_the_last_window_ends_with_the_video(rows, starts):
    assert window_starts(rows, 8, 4).tolist() == starts


def test_score_reports_recall_and_detections(tmp_path, capsys):
    database = {
        'a': dict(subset='validation', annotations=[dict(segment=[0, 10], label='run')]),
        'b': dict(subset='training', annotations=[dict(segment=[0, 5], label='walk')]),
        'c': dict(subset='testing', annotations=[]),
    }
    (tmp_path / 'truth.json').write_text(json.dumps({'database': database}))
    found = VideoSegments(np.array([[0, 10], [0, 6.2]]), np.array([0.9, 0.5]), np.array([0, 1]))
    write_results(SegmentSet(['walk', 'run'], {'a': found}), tmp_path / 'found.json')
    files = [str(tmp_path / name) for name in ('truth.json', 'found.json', 'r.json', 'r.png')]
    assert (
        main(['score', *files[:2], '--out', files[2], '--plot', files[3], '--grid', 'thumos']) == 0
    )
    assert 'split validation, tIoU 0.5 to 1 in 11 steps' in capsys.readouterr().out
    metrics = json.loads((tmp_path / 'r.json').read_text())['metrics']
    assert (metrics['AR@1'], metrics['mAP@0.6'], metrics['mAP@0.7']) == (100, 100, 0)
    assert (tmp_path / 'r.png').read_bytes().startswith(b'\x89PNG')
    assert main(['score', *files[:2], '--split', 'training']) == 1
    assert 'has no video of split training' in capsys.readouterr().err


def test_published_values_through_score_and_the_metric(shared, tmp_path):
    truth, folder = shared / 'data/thumos14/test', shared / 'reference/proposals'
    expected = json.loads((folder / 'expected.json').read_text())
    budget = expected.pop('max_average_proposals')
    arguments = [truth, folder / 'results.json', '--max-average-proposals', budget]
    assert main(['score', *map(str, arguments), '--out', str(tmp_path / 'report.json')]) == 0
    reported = json.loads((tmp_path / 'report.json').read_text())['metrics']
    assert {key: reported[key] for key in expected} == pytest.approx(expected, abs=0.01)

    results = read_results(folder / 'results.json').videos
    metric = METRICS.build(dict(type='ProposalMetric', max_average_proposals=budget))
    videos = read_segments(truth).videos
    nothing = VideoSegments(np.empty((0, 2)), np.empty(0))
    for name, video in videos.items():
        found = results.get(name, nothing)
        metric.process(None, [dict(video_name=name, gt_segments=video, pred_segments=found)])
    assert metric.evaluate(len(videos)) == pytest.approx(reported)
