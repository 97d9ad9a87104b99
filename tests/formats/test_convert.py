import pickle
from pathlib import Path

import pytest
from mmaction.evaluation.functional.multisports_utils import frameAP

from radnet_mm.commands import main
from radnet_mm.errors import InputError
from radnet_mm.evaluation.functional.tube_results import evaluate_tubes
from radnet_mm.formats import read_labels, read_tubes, write_labels, write_tube_file
from radnet_mm.formats.act import write_act
from radnet_mm.structures import TubeSet, VideoTubes
from tests.formats.label_samples import MOT, convert, cvat, cvat_box, cvat_track, refusal, write
from tests.tube_samples import BOX, FAR_BOX, assert_same_videos, outline, still


def test_files_merge_by_the_names_of_classes_and_videos(caplog):
    first = write('1.xml', cvat(cvat_track(cvat_box(1), label='sit'), cvat_track(cvat_box(2))))
    second = write('2.xml', cvat(cvat_track(cvat_box(2)), cvat_track(cvat_box(9), label='Sit')))
    labels = convert(first, second, write('other.txt', MOT), '--drop-classes', 'class 1')
    assert labels.classes == ['sit', 'run', 'Sit', 'class 2']
    assert outline(labels.videos['clip'].tubes) == [(0, 1, 2), (1, 2, 3), (2, 9, 10)]
    assert outline(labels.videos['other'].tubes) == [(3, 1, 2)]
    assert "spelled alike stay separate ('sit'; 'Sit')" in caplog.text


def test_labels_survive_the_act_pickle(capsys):
    path = write('walk.txt', MOT)
    assert 'frame size' in refusal(capsys, path, '--out', 'GT.pkl')
    assert main(['convert', str(path), '--out', 'GT.pkl', '--size', '320', '240']) == 0
    assert_same_videos(convert('GT.pkl'), convert(path, '--size', 320, 240))


@pytest.mark.parametrize('has_detections', [False, True])
def test_a_multisports_submission_scores_the_same_in_mmaction(has_detections):
    truth = {
        'b': VideoTubes(9, [still(2, 6, label=1)], 320, 240),
        'a': VideoTubes(9, [still(0, 3, FAR_BOX)], 320, 240),
    }
    annotations = TubeSet(['run', 'ski'], truth, {'test1': ['b', 'a']})
    write_act(annotations, 'GT.pkl')
    rows = still(0, 1, [3, 0, 0.7, *BOX]).boxes if has_detections else None
    found = {
        'a': VideoTubes(9, [still(1, 5, FAR_BOX, label=1, score=0.5)]),
        'b': VideoTubes(9, [still(2, 5, score=0.75)], detections=rows),
    }
    results = TubeSet(['ski', 'run'], found)
    write_tube_file(results, 'results.json')
    options = '--out submission --to multisports --annotations GT.pkl'
    assert main(['convert', 'results.json', *options.split()]) == 0
    frames, tubes, content = (
        pickle.loads(Path(name).read_bytes())
        for name in ('submission/frame_detections.pkl', 'submission/video_detections.pkl', 'GT.pkl')
    )
    ours = evaluate_tubes(annotations, results, protocol='multisports').scores.metrics
    assert frameAP(content, frames, 0.5, print_info=False) == pytest.approx(ours['frame_mAP@0.5'])
    assert ours['frame_mAP@0.5'] > 0
    ((name, score, boxes),) = tubes[1]
    assert (name, score, boxes.tolist()) == ('b', 0.75, [[frame, *BOX] for frame in (3, 4, 5)])


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('lost.xml', 'lost.xml: No such file'),
        ('a.txt --out a.txt', 'already an input'),
        ('a.txt --out labels', 'give --to'),
        ('a.txt --to multisports', 'needs --annotations'),
        ('a.txt a.txt --name x', 'one input'),
        ('a.txt --drop-classes car', "no class 'car'"),
        ('a.txt --videos nowhere', 'nowhere'),
        ('.', 'found neither'),
    ],
)
def test_a_mistake_gets_one_message(capsys, arguments, message):
    write('a.txt', MOT)
    assert message in refusal(capsys, *arguments.split())


@pytest.mark.parametrize(('name', 'text'), [('a.xml', cvat()), ('a.json', '[{"data": {}}]')])
def test_reading_other_labels_directly_points_to_convert(name, text):
    with pytest.raises(InputError, match='radnet-mm convert'):
        read_tubes(write(name, text))


@pytest.mark.parametrize(
    ('name', 'text', 'words'),
    [
        ('a.json', '{"project": {"vid_list": ["1"]}, "metadata": {}}', 'VIA3, which is not'),
        ('a.csv', 'filename,region_shape_attributes\na.jpg,{}', 'VIA2, which is not'),
        ('a.json', '{"images": [], "annotations": []}', 'COCO JSON, which is not'),
        ('a.xml', '<annotation><object/></annotation>', 'Pascal VOC, which is not'),
        ('a.txt', 'video_1 2.0 8.0 1 0.9', 'THUMOS14'),
        ('a.json', '{"mine": 1}', 'no other is supported'),
    ],
)
def test_other_formats_are_named_and_not_sent_back_to_convert(capsys, name, text, words):
    message = refusal(capsys, write(name, text)).removeprefix('radnet-mm convert')
    assert words in message
    assert 'convert' not in message


def test_python_reads_and_writes_any_format(caplog):
    labels = read_labels(write('walk.txt', MOT + 'oops'), size=(320, 240))
    assert 'Skipped walk.txt: line 4' in caplog.text
    assert labels.splits == {}
    write_labels(labels, 'walk.xml')
    assert_same_videos(read_labels('walk.xml'), labels)


def test_a_folder_of_cvat_files_can_be_written_again():
    write('walk.txt', MOT)
    for _ in range(2):
        assert main(['convert', 'walk.txt', '--to', 'cvat', '--out', 'cvat']) == 0
