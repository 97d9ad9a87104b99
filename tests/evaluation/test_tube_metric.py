import json
from dataclasses import replace

import numpy as np
import pytest
from mmengine.evaluator import Evaluator
from mmengine.structures import BaseDataElement

from radnet_mm.commands import main
from radnet_mm.errors import InputError
from radnet_mm.formats import write_tube_file
from radnet_mm.registry import METRICS, TASK_UTILS
from radnet_mm.structures import TubeSet, VideoTubes
from tests.tube_samples import BOX, one_video, random_pair, still


def evaluate(annotations, results, names=None, **options):
    evaluator = Evaluator(METRICS.build(dict(type='TubeMetric', **options)))
    evaluator.dataset_meta = {'classes': annotations.classes}
    names = names or list(results.videos)
    for name in names:
        fields = dict(gt_tubes=annotations.videos[name], pred_tubes=results.videos[name])
        evaluator.process([BaseDataElement(metainfo={'video_name': name}, **fields)])
    return evaluator.evaluate(len(names))


@pytest.mark.parametrize('seed', range(12))
def test_score_gives_exactly_the_numbers_of_the_metric(tmp_path, seed):
    annotations, results = random_pair(seed, num_videos=5)
    # Some of the videos, re-encoded at another size and a little short.
    videos = {
        name: replace(results.videos[name].resized(340, 256), num_frames=1)
        for name in ('v3', 'v0', 'v1')
    }
    protocol, annotated = ['act', 'multisports'][seed // 6], seed % 3 == 0
    outfile, report = tmp_path / 'out' / 'results.json', tmp_path / 'report.json'
    expected = evaluate(
        annotations,
        TubeSet(results.classes, videos),
        protocol=protocol,
        annotated_frames_only=annotated,
        outfile=str(outfile),
    )
    assert list(outfile.parent.iterdir()) == [outfile]
    write_tube_file(annotations, tmp_path / 'truth.json')
    arguments = [tmp_path / 'truth.json', outfile, '--out', report, '--protocol', protocol]
    arguments += ['--videos-in-results'] + ['--annotated-frames-only'] * annotated
    assert main(['score', *map(str, arguments)]) == 0
    assert json.loads(report.read_text())['metrics'] == expected
    assert any(expected.values())


def test_the_metric_scores_each_bin_of_camera_motion(tmp_path):
    annotations = TubeSet(['run'], dict.fromkeys('ab', VideoTubes(5, [still(0, 5)])))
    results = TubeSet(['run'], dict(a=VideoTubes(5, [still(0, 5, score=1)]), b=VideoTubes(5)))
    ranks, plot = tmp_path / 'ranks.csv', tmp_path / 'motion.png'
    ranks.write_text('video,rank\na,0.1\nb,2\n')
    found = evaluate(annotations, results, ranks=str(ranks), motion_bins=2, motion_plot=str(plot))
    assert [found[f'motion_bin{number}/video_mAP@0.5'] for number in (1, 2)] == [100, 0]
    assert plot.read_bytes().startswith(b'\x89PNG')


def test_the_registered_linker_feeds_the_metric():
    linker = TASK_UTILS.build(dict(type='TubeLinker', min_length=4))
    tubes = linker.link_detections(np.float32([[n, 0, 0.9, *BOX] for n in range(5)]), 1, 20)
    assert evaluate(one_video(still(0, 5)), one_video(*tubes))['video_mAP@0.75'] == 100


def test_mistakes_in_a_config_are_named():
    truth = one_video(still(0, 5))
    with pytest.raises(InputError, match="'act' or 'multisports'"):
        evaluate(truth, one_video(), protocol='voc')
    with pytest.raises(InputError, match="twice: 'clip'"):
        evaluate(truth, one_video(), names=['clip', 'clip'])


def test_a_dump_is_scored_with_no_data_set_as_eval_metric_does():
    annotations, results = random_pair(4)
    dumped = [
        dict(video_name=name, gt_tubes=annotations.videos[name], pred_tubes=video)
        for name, video in results.videos.items()
    ]
    evaluator = Evaluator(dict(type='radnet_mm.TubeMetric'))
    assert evaluator.offline_evaluate(dumped) == evaluate(annotations, results)
