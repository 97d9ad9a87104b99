import json
from dataclasses import replace

import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.tube_results import evaluate_tubes
from radnet_mm.formats import read_tubes
from radnet_mm.structures import TubeSet, VideoTubes
from reference import scoring as plain
from tests.tube_samples import BOX, FAR_BOX, one_video, random_pair, still

PROTOCOLS = ['act', 'multisports']


def metrics(annotations, results, **options):
    return evaluate_tubes(annotations, results, **options).scores.metrics


@pytest.mark.parametrize('protocol', PROTOCOLS)
@pytest.mark.parametrize('folder', ['scoring', 'ucfsports'])
def test_the_published_evaluators_are_matched(shared, folder, protocol):
    root = shared / 'reference' / folder
    expected = json.loads((root / 'expected.json').read_text())
    files = read_tubes(root / 'annotations.json'), read_tubes(root / 'results.json')
    scores = evaluate_tubes(*files, protocol=protocol).scores
    found = {name: scores.metrics[name] for name in expected[protocol]}
    assert found == pytest.approx(expected[protocol], abs=0.01)
    if f'{protocol}_errors' in expected:
        assert scores.errors == pytest.approx(expected['act_errors'], abs=0.01)


@pytest.mark.parametrize('protocol', PROTOCOLS)
@pytest.mark.parametrize('seed', range(60))
def test_scores_equal_the_plain_form(seed, protocol):
    annotations, results = random_pair(seed)
    options = dict(protocol=protocol, annotated_frames_only=seed % 3 == 0)
    scores = evaluate_tubes(annotations, results, **options).scores
    expected = plain.score(annotations, results, **options)
    assert scores.per_class == {name: pytest.approx(values) for name, values in expected.items()}
    assert 'wave' in scores.left_out
    mean = np.mean([values['frame_AP@0.5'] for values in expected.values()])
    assert scores.metrics['frame_mAP@0.5'] == pytest.approx(mean)
    if protocol == 'act':
        assert mean + sum(scores.errors.values()) == pytest.approx(100)


@pytest.mark.parametrize(
    ('options', 'expected'),
    [({}, 30.44), ({'protocol': 'multisports'}, 50), ({'annotated_frames_only': True}, 100)],
)
def test_false_boxes_on_frames_without_truth_count(options, expected):
    rows = [[frame, 0, 0.8 if frame < 5 else 0.9, *BOX] for frame in range(10)]
    found = metrics(one_video(still(0, 5)), one_video(detections=rows), **options)
    assert found['frame_mAP@0.5'] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ('bottom', 'protocol', 'expected'),
    [(4.8, 'act', 100), (4.8, 'multisports', 0), (4.5, 'act', 100), (5, 'multisports', 100)],
)
def test_the_protocols_measure_sides_differently_and_the_threshold_hits(bottom, protocol, expected):
    truth = one_video(still(0, 4, (0, 0, 10, 10)))
    found = metrics(truth, one_video(still(0, 4, (0, 0, 10, bottom), score=1)), protocol=protocol)
    assert found['frame_mAP@0.5'] == found['video_mAP@0.5'] == expected


def test_a_tube_at_the_far_end_of_a_long_truth_still_hits_at_the_lowest_threshold():
    found = metrics(one_video(still(0, 100)), one_video(still(90, 100, score=1)))
    assert (found['video_mAP@0.1'], found['video_mAP@0.2']) == (100, 0)


@pytest.mark.parametrize('seed', range(6))
def test_the_order_of_videos_and_classes_does_not_matter(seed):
    def reverse(tube_set):
        videos = {
            name: video.relabelled(np.array([2, 1, 0]))
            for name, video in reversed(tube_set.videos.items())
        }
        return TubeSet(tube_set.classes[::-1], videos)

    annotations, results = random_pair(seed)
    expected = metrics(annotations, results)
    assert metrics(reverse(annotations), results) == expected
    assert metrics(annotations, reverse(results)) == expected


@pytest.mark.parametrize('protocol', PROTOCOLS)
@pytest.mark.parametrize('results', [TubeSet([], {}), one_video(), one_video(detections=[])])
def test_no_detections_score_zero(results, protocol):
    assert set(metrics(one_video(still(0, 5)), results, protocol=protocol).values()) == {0}


def test_tubes_stand_in_for_detections_only_if_no_video_has_any():
    truth, tube = VideoTubes(5, [still(0, 5)]), VideoTubes(5, [still(0, 5, score=0.9)])
    annotations = TubeSet(['run'], {'a': truth, 'b': truth})
    assert metrics(annotations, TubeSet(['run'], {'a': tube, 'b': tube}))['frame_mAP@0.5'] == 100
    one_box = replace(tube, detections=np.float32([[0, 0, 0.9, *BOX]]))
    found = metrics(annotations, TubeSet(['run'], {'a': tube, 'b': one_box}))
    assert found['frame_mAP@0.5'] == pytest.approx(10)


@pytest.mark.parametrize(
    ('frame', 'box', 'kind'),
    [
        (0, FAR_BOX, 'localisation'),
        (1, BOX, 'classification'),
        (1, FAR_BOX, 'other'),
        (2, BOX, 'time'),
    ],
)
def test_each_false_detection_gets_its_kind(frame, box, kind):
    truth = one_video(still(0, 1), still(1, 2, label=1), classes=['run', 'jump'])
    results = one_video(detections=[[frame, 0, 0.9, *box], [0, 0, 0.5, *BOX]])
    values = evaluate_tubes(truth, results).scores.per_class['run']
    assert (values['frame_AP@0.5'], values[kind], values['missed']) == (25, 75, 0)


def test_results_at_another_frame_size_are_scaled_without_being_changed():
    doubled = [2 * side for side in BOX]
    tube, rows = still(0, 1, doubled, score=1), [[0, 0, 1, *doubled]]
    results = one_video(tube, detections=rows, width=640, height=480)
    evaluation = evaluate_tubes(one_video(still(0, 1), width=320, height=240), results)
    assert set(evaluation.scores.metrics.values()) == {100}
    assert 'scaled' in evaluation.notes[0]
    assert results.videos['clip'].detections.tolist() == rows


def test_unknown_videos_and_classes_are_named():
    truth = one_video(still(0, 5))
    with pytest.raises(InputError, match=r"'clap'.*such as 'clip'"):
        metrics(truth, TubeSet(['run'], {'clap': VideoTubes(5)}))
    results = one_video(
        still(0, 5, score=0.9), still(0, 5, label=1, score=0.5), classes=['ski', 'run']
    )
    with pytest.raises(InputError, match="'ski'"):
        metrics(truth, results)
    assert set(metrics(truth, results, ignore_unknown_classes=True).values()) == {100}
