import json
from dataclasses import replace

import numpy as np
import pytest

from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.tube_results import evaluate_tubes
from radnet_mm.formats import read_tubes, write_tube_file
from radnet_mm.geometry.ignoring import ignore_classes
from radnet_mm.structures import IGNORED
from reference import scoring as plain
from tests.tube_samples import BOX, FAR_BOX, grid_boxes, one_video, outline, random_pair, still


@pytest.mark.parametrize('protocol', ['act', 'multisports'])
@pytest.mark.parametrize('seed', range(20))
def test_scores_with_ignored_people_equal_the_plain_form(seed, protocol):
    annotations, results = random_pair(seed)
    rng = np.random.default_rng(seed)
    for video in annotations.videos.values():
        starts = rng.integers(video.num_frames, size=3).tolist()
        video.ignored.extend(still(n, video.num_frames, grid_boxes(rng), IGNORED) for n in starts)
    scores = evaluate_tubes(annotations, results, protocol=protocol).scores
    counted = plain.without_ignored(annotations, results, protocol)
    expected = plain.score(annotations, counted, protocol)
    assert scores.per_class == {name: pytest.approx(values) for name, values in expected.items()}
    point = plain.precision_recall_f1(annotations, counted, 0.3, protocol)
    assert scores.at_threshold[1:] == pytest.approx(point)


def test_results_on_an_ignored_person_are_neither_right_nor_wrong():
    truth = one_video(still(0, 9), ignored=[still(0, 9, FAR_BOX, IGNORED)])
    on_ignored = [still(0, 9, FAR_BOX, score=0.9), still(0, 4, FAR_BOX, score=0.8)]
    scores = evaluate_tubes(truth, one_video(*on_ignored, still(0, 9, score=0.5))).scores
    assert set(scores.all_metrics.values()) == {100}
    for results in (one_video(*on_ignored), one_video()):
        assert set(evaluate_tubes(truth, results).scores.all_metrics.values()) == {0}


def test_a_wrong_action_is_not_excused_by_an_ignored_neighbour():
    beside = still(0, 9, np.add(BOX, 5), IGNORED)
    truth = one_video(
        still(0, 9, label=1), still(0, 9, FAR_BOX), ignored=[beside], classes=['run', 'jump']
    )
    results = one_video(still(0, 9, score=0.9), still(0, 9, FAR_BOX, score=0.5))
    assert evaluate_tubes(truth, results).scores.at_threshold.precision == 50


def test_a_class_becomes_ignored_only_where_no_other_labels_its_person(tmp_path):
    people = [replace(still(0, 20, np.add(BOX, 4)), actor=7), still(0, 20, FAR_BOX, score=0.4)]
    labels = one_video(*people, still(5, 12, label=1), classes=['person', 'run'])
    write_tube_file(ignore_classes(labels, ['person']), tmp_path / 'a.json')
    labels = read_tubes(tmp_path / 'a.json')
    video = labels.videos['clip']
    assert (labels.classes, outline(video.tubes)) == (['run'], [(0, 5, 12)])
    ignored = [(tube.start, tube.end, tube.actor) for tube in video.ignored]
    assert ignored == [(0, 5, 7), (12, 20, 7), (0, 20, None)]
    assert not labels.has_scores
    scaled = replace(video, width=1, height=1).resized(2, 2)
    assert scaled.ignored[2].boxes[0].tolist() == [2 * side for side in FAR_BOX]


def test_only_an_ignored_tube_may_lack_a_known_label(tmp_path):
    def read(**keys):
        video = dict(num_frames=1, tubes=[dict(start=0, boxes=[BOX], **keys)])
        content = dict(format='radnet-tubes', version=1, classes=['run'], videos=dict(a=video))
        (tmp_path / 'a.json').write_text(json.dumps(content))
        return read_tubes(tmp_path / 'a.json').videos['a']

    for label in ({}, dict(label='run'), dict(label='person')):
        video = read(ignore=True, **label)
        assert (len(video.tubes), len(video.ignored)) == (0, 1)
    with pytest.raises(InputError, match='no "label"'):
        read()
